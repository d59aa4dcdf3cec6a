package auth

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"skep/internal/codec"
	"skep/internal/journal"
	"skep/sql/sqlerr"
)

// Role is a user, or a group of users that cannot log in. One name space holds both, as in PostgreSQL.
type Role struct {
	Name            string
	Admin, CanLogIn bool
	// MemberOf lists the roles that it is in directly.
	MemberOf []string
}

func (u user) role() Role { return Role{u.Name, u.Admin, !u.NoLogin, u.MemberOf} }

func decodeUser(data []byte) (user, error) {
	record, err := codec.Decode[user](data)
	if err == nil && record.Version != recordVersion {
		err = fmt.Errorf("user %s is stored in format %d, which this version of Skep does not read", record.Name, record.Version)
	}
	return record, err
}

func loadUser(state journal.Reader, name string) (record user, found bool, err error) {
	data, found := state.Get(userPrefix + name)
	if found {
		record, err = decodeUser(data)
	}
	return record, found && err == nil, err
}

func existingUser(state journal.Reader, name string) (user, error) {
	record, found, err := loadUser(state, name)
	if !found && err == nil {
		err = sqlerr.New(sqlerr.UndefinedObject, "role %q does not exist", name)
	}
	return record, err
}

// Lookup gives what a user or role now is, with all its memberships. Being an administrator is not inherited.
func Lookup(state journal.Reader, name string) (Principal, error) {
	if name == Administrator {
		return Principal{Name: name, Admin: true}, nil
	}
	record, err := existingUser(state, name)
	who := Principal{Name: name, Admin: record.Admin, Roles: record.MemberOf}
	for i := 0; i < len(who.Roles) && err == nil; i++ {
		record, err = existingUser(state, who.Roles[i])
		for _, role := range record.MemberOf {
			if !who.Is(role) {
				who.Roles = append(who.Roles, role)
			}
		}
	}
	return who, err
}

// Roles lists all users and roles by name.
func Roles(state journal.Reader) (roles []Role, _ error) {
	for _, data := range state.Scan(userPrefix) {
		record, err := decodeUser(data)
		if err != nil {
			return nil, err
		}
		roles = append(roles, record.role())
	}
	return roles, nil
}

// Change is what CREATE ROLE and ALTER ROLE set. What it leaves alone is nil.
type Change struct {
	Admin, CanLogIn *bool
	// Password is the password itself or PostgreSQL's SCRAM verifier of it. An empty one allows no login.
	Password *string
}

// A name is also a home folder and the part of HTTP's Basic login before the colon.
// roleName is compiled when needed, since that takes milliseconds, which every command would pay.
var roleName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN_][\pL\pN_.@-]{0,62}$`) })

// CreateRole adds a role that cannot log in unless the change says so.
func CreateRole(txn *journal.Txn, name string, change Change) error {
	if !roleName().MatchString(name) || name == Public || name == "hive" {
		return sqlerr.New(sqlerr.InvalidName, "%q cannot be the name of a user or role", name).
			WithHint("Use up to 63 letters, digits, dots, dashes, underscores and @. The names public and hive are kept.")
	}
	if _, taken := txn.Get(userPrefix + name); taken || name == Administrator {
		return sqlerr.New(sqlerr.DuplicateObject, "role %q already exists", name)
	}
	return change.store(txn, user{Version: recordVersion, Name: name, NoLogin: true})
}

// AlterRole changes a role.
func AlterRole(txn *journal.Txn, name string, change Change) error {
	record, err := existingUser(txn, name)
	if err != nil {
		return err
	}
	return change.store(txn, record)
}

func (c Change) store(txn *journal.Txn, record user) error {
	if c.Admin != nil {
		record.Admin = *c.Admin
	}
	if c.CanLogIn != nil {
		record.NoLogin = !*c.CanLogIn
	}
	if c.Password != nil {
		keys, err := keysOf(*c.Password)
		if err != nil {
			return err
		}
		record.Salt, record.Iterations, record.StoredKey, record.ServerKey = keys.Salt, keys.Iterations, keys.StoredKey, keys.ServerKey
	}
	if record.Name == Administrator && (!record.Admin || !record.mayLogIn()) {
		return sqlerr.New(sqlerr.InsufficientPrivilege, "%s must stay an administrator who can log in", Administrator)
	}
	txn.Put(userPrefix+record.Name, codec.Encode(record))
	return nil
}

var verifier = regexp.MustCompile(`^SCRAM-SHA-256\$([1-9]\d{3,5}):([^$:]+)\$([^$:]{44}):([^$:]{44})$`)

func keysOf(password string) (user, error) {
	parts := verifier.FindStringSubmatch(password)
	switch {
	case password == "":
		return user{}, nil
	case parts == nil:
		return newUser(Principal{}, password)
	}
	var decoded [3][]byte
	for i, part := range parts[2:] {
		var err error
		if decoded[i], err = base64.StdEncoding.DecodeString(part); err != nil {
			return user{}, sqlerr.New(sqlerr.InvalidParameterValue, "the SCRAM verifier is malformed")
		}
	}
	count, err := strconv.Atoi(parts[1])
	return user{Iterations: count, Salt: string(decoded[0]), StoredKey: decoded[1], ServerKey: decoded[2]}, err
}

// DropRole removes a role and the memberships in it. The caller has checked that nothing else names it.
func DropRole(txn *journal.Txn, name string) error {
	if name == Administrator {
		return sqlerr.New(sqlerr.InsufficientPrivilege, "%s cannot be dropped", Administrator)
	}
	roles, err := Roles(txn)
	for i := 0; i < len(roles) && err == nil; i++ {
		if slices.Contains(roles[i].MemberOf, name) {
			err = SetMembership(txn, name, roles[i].Name, false)
		}
	}
	txn.Delete(userPrefix + name)
	return err
}

// SetMembership puts a member into a role, or takes it out.
func SetMembership(txn *journal.Txn, role, member string, in bool) error {
	group, err := Lookup(txn, role)
	if err != nil {
		return err
	}
	if in && (group.Is(member) || role == Administrator) {
		return sqlerr.New(sqlerr.InvalidParameterValue, "%q cannot be made a member of %q", member, role)
	}
	record, err := existingUser(txn, member)
	if err != nil {
		return err
	}
	if record.MemberOf = slices.DeleteFunc(record.MemberOf, func(name string) bool { return name == role }); in {
		record.MemberOf = append(record.MemberOf, role)
	}
	return Change{}.store(txn, record)
}
