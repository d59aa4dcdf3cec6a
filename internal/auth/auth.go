// Package auth knows who users are and what they may do. Passwords are kept only as SCRAM-SHA-256 verifiers.
package auth

import (
	"maps"
	"slices"
	"strings"

	"skep/sql/sqlerr"
)

const (
	// Administrator is the name of the first user, who may do everything and cannot be dropped.
	Administrator = "skep"
	// Public stands for every user in a grant.
	Public = "public"
)

// Principal is a user who has logged in.
type Principal struct {
	Name  string
	Admin bool
	// Roles lists every role that the user is in, directly or not. Only Lookup fills it.
	Roles []string
}

// Is reports whether the principal is the named user, or is in the named role.
func (p Principal) Is(name string) bool {
	return name != "" && (name == p.Name || slices.Contains(p.Roles, name))
}

// Action is something that needs a privilege. Actions combine as bits, and the numbers are stored.
type Action uint16

// The actions that can be granted, then those of owners, then those of administrators.
const (
	Select Action = 1 << iota
	Insert
	Update
	Delete
	Create
	// History is reading earlier versions, and so the rows that have been deleted.
	History

	Define

	UseServerDisk
	RunProgram
	Administer
)

// Sets of actions.
const (
	// See is knowing that an object exists and how it is defined, which any grant on it allows.
	See      Action = 0
	OnTables        = Select | Insert | Update | Delete | History
	// Standard are those on tables that PostgreSQL's catalogs know.
	Standard  = OnTables &^ History
	OnSchemas = OnTables | Create
	ofOwners  = OnSchemas | Define
)

var actionNames = []string{"SELECT", "INSERT", "UPDATE", "DELETE", "CREATE", "HISTORY", "ownership", "an administrator", "an administrator", "an administrator"}

// Names lists the actions in a set.
func (a Action) Names() (names []string) {
	for i, name := range actionNames {
		if a&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// Grantable finds the action that GRANT has a keyword for, or returns zero.
func Grantable(keyword string) Action {
	if i := slices.Index(actionNames, strings.ToUpper(keyword)); i >= 0 {
		return 1 << i & OnSchemas
	}
	return 0
}

// Grants says what each user or role may do to one object. Treat it as immutable.
type Grants map[string]Action

// With returns a copy in which a grantee has the actions, or lacks them.
func (g Grants) With(grantee string, actions Action, granted bool) Grants {
	changed := Grants{}
	maps.Copy(changed, g)
	if changed[grantee] &^= actions; granted {
		changed[grantee] |= actions
	}
	maps.DeleteFunc(changed, func(_ string, held Action) bool { return held == 0 })
	return changed
}

// Object is what an action is done to. Owner is empty if no user owns it.
type Object struct {
	Name, Owner string
	// Grants are the object's own, and Inherited those of the schema that it is in.
	Grants, Inherited Grants
}

// Held gives all that a principal may do to an object.
func Held(who Principal, object Object) Action {
	switch {
	case who.Admin:
		return ^Action(0)
	case who.Is(object.Owner):
		return ofOwners
	}
	var held Action
	for _, name := range append([]string{who.Name, Public}, who.Roles...) {
		held |= object.Grants[name] | object.Inherited[name]&OnTables
	}
	return held
}

// Authorize is the one place where a request is allowed or refused.
func Authorize(who Principal, action Action, object Object) error {
	held := Held(who, object)
	if held != 0 && action&^held == 0 {
		return nil
	}
	needed := "a grant, such as SELECT"
	if action != See {
		needed = strings.Join((action &^ held).Names(), " and ")
	}
	return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for %s: it takes %s", object.Name, needed).
		WithDetail("The user is %s.", who.Name)
}
