package ast

import "strings"

// DefineRole is CREATE or ALTER of a USER or a ROLE. What it does not set is nil.
type DefineRole struct {
	At
	Name            string
	Create          bool
	Admin, CanLogIn *bool
	Password        *string
}

// Redacted spells the statement without its password.
func (r *DefineRole) Redacted() string {
	text := "ALTER"
	if r.Create {
		text = "CREATE"
	}
	text += ` ROLE "` + strings.ReplaceAll(r.Name, `"`, `""`) + `"` + roleOption("SUPERUSER", r.Admin) + roleOption("LOGIN", r.CanLogIn)
	if r.Password != nil {
		text += " PASSWORD <redacted>"
	}
	return text
}

func roleOption(keyword string, set *bool) string {
	switch {
	case set == nil:
		return ""
	case *set:
		return " " + keyword
	}
	return " NO" + keyword
}

// DropRole is DROP USER or DROP ROLE.
type DropRole struct {
	At
	Names    []string
	IfExists bool
}

// Grant is GRANT or REVOKE, of Roles or else of Privileges on Objects.
type Grant struct {
	At
	Revoke bool
	Roles  []string
	// Privileges are keywords in lower case, "all" among them.
	Privileges []string
	// Columns are those of SELECT (columns), which is not among the Privileges.
	Columns []string
	// Kind is TableObject or SchemaObject. With AllTables, the Objects are schemas whose present tables are meant.
	Kind      ObjectKind
	AllTables bool
	Objects   []ObjectName
	Grantees  []string
}

// AlterDefaultPrivileges applies Grant, which has no Objects, to the tables that Creators will make in Schemas.
type AlterDefaultPrivileges struct {
	At
	// Creators is nil for the current user, and Schemas for every schema.
	Creators, Schemas []string
	Grant             *Grant
}

func (*AlterDefaultPrivileges) statement() {}
func (*DefineRole) statement()             {}
func (*DropRole) statement()               {}
func (*Grant) statement()                  {}
