package ast

// DefineRole is CREATE or ALTER of a USER or a ROLE. What it does not set is nil.
type DefineRole struct {
	At
	Name            string
	Create          bool
	Admin, CanLogIn *bool
	Password        *string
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
	// Kind is TableObject or SchemaObject. With AllTables, the Objects are schemas whose present tables are meant.
	Kind      ObjectKind
	AllTables bool
	Objects   []ObjectName
	Grantees  []string
}

func (*DefineRole) statement() {}
func (*DropRole) statement()   {}
func (*Grant) statement()      {}
