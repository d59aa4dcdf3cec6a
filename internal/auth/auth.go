// Package auth knows who users are and what they may do. Passwords are kept only as SCRAM-SHA-256 verifiers.
package auth

import "skep/sql/sqlerr"

// Administrator is the name of the user who may do everything.
const Administrator = "skep"

// Principal is a user who has logged in.
type Principal struct {
	Name  string
	Admin bool
}

// Action is something that needs a privilege.
type Action string

// The actions.
const (
	Read          Action = "read"
	Write         Action = "write"
	Define        Action = "change the definition of"
	UseServerDisk Action = "use the server's disk at"
	RunProgram    Action = "run the program"
)

// Object is what an action is done to. Owner is empty if no user owns it.
type Object struct{ Name, Owner string }

// Authorize is the one place where a request is allowed or refused.
func Authorize(who Principal, action Action, object Object) error {
	owns := object.Owner != "" && object.Owner == who.Name
	if who.Admin || owns && action != UseServerDisk && action != RunProgram {
		return nil
	}
	return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied: %s may not %s %s", who.Name, action, object.Name)
}
