package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"skep/exec/files"
	"skep/exec/format/parquet"
	"skep/internal/auth"
	"skep/internal/journal"
	"skep/metastore"
	"skep/planner/catalog"
	"skep/sql/ast"
	"skep/sql/sqlerr"
)

func (x *execution) authorize(action auth.Action, object auth.Object) error {
	return auth.Authorize(x.acting, action, object)
}

func schemaObject(schema *metastore.Schema) auth.Object {
	return auth.Object{Name: "schema " + schema.Name, Owner: schema.Owner, Grants: schema.Grants}
}

func (x *execution) authorizeSchema(action auth.Action, schema *metastore.Schema) error {
	return x.authorize(action, schemaObject(schema))
}

func (x *execution) tableObject(table *metastore.Table) auth.Object {
	return tableObjectIn(x.store, table)
}

func tableObjectIn(store *metastore.Txn, table *metastore.Table) auth.Object {
	object := auth.Object{Name: "table " + table.Name, Owner: table.Owner, Grants: table.Grants}
	// A schema that cannot be read grants nothing.
	if schema, _ := store.Schema(table.Schema); schema != nil {
		object.Inherited = schema.Grants
	}
	return object
}

func (x *execution) authorizeTable(action auth.Action, table *metastore.Table) error {
	if x.acting.Admin || action == auth.See && readsSomeColumn(x.acting, table) {
		return nil
	}
	return x.authorize(action, x.tableObject(table))
}

func (x *execution) mustAdminister(what string) error {
	return x.authorize(auth.Administer, auth.Object{Name: what})
}

// actAs lends the statement another's rights until restore is called.
func (x *execution) actAs(who auth.Principal) (restore func()) {
	before := x.acting
	x.acting = who
	return func() { x.acting = before }
}

// ownerCatalog is what a view's query is bound in: with the rights of the view's owner, and without the session's
// temporary macros, through which a reader could borrow those rights.
type ownerCatalog struct {
	x     *execution
	owner auth.Principal
}

func (c ownerCatalog) Table(ctx context.Context, name, searchPath []string) (*catalog.Table, error) {
	defer c.x.actAs(c.owner)()
	return c.x.Table(ctx, name, searchPath)
}

func (c ownerCatalog) Macro(name string, arguments int) *catalog.Macro {
	defer c.x.actAs(c.owner)()
	return c.x.Macro(name, arguments)
}

func (c ownerCatalog) ListFiles(ctx context.Context, path string) ([]catalog.File, error) {
	defer c.x.actAs(c.owner)()
	return c.x.ListFiles(ctx, path)
}

func (c ownerCatalog) Open(ctx context.Context, file files.Ref) (files.Reader, error) {
	return c.x.Open(ctx, file)
}

func (c ownerCatalog) Summarize(ctx context.Context, file files.Ref) (*parquet.Summary, error) {
	return c.x.Summarize(ctx, file)
}

// neededToWrite is what a statement must hold on each table that it writes, before any overwriting.
func neededToWrite(statement ast.Statement) (needed auth.Action) {
	switch statement := statement.(type) {
	case *ast.Update:
		return auth.Update
	case *ast.Delete:
		return auth.Delete
	case *ast.Merge:
		for _, clause := range statement.Clauses {
			needed |= map[ast.MergeAction]auth.Action{ast.MergeUpdate: auth.Update, ast.MergeDelete: auth.Delete, ast.MergeInsert: auth.Insert}[clause.Action]
		}
		return cmp.Or(needed, auth.Update)
	}
	return auth.Insert
}

func (x *execution) defineRole(role *ast.DefineRole) (*Result, error) {
	change := auth.Change{Admin: role.Admin, CanLogIn: role.CanLogIn, Password: role.Password}
	command, apply := "ALTER ROLE", auth.AlterRole
	if role.Create {
		command, apply = "CREATE ROLE", auth.CreateRole
	}
	if ownPassword := !role.Create && role.Name == x.acting.Name && role.Admin == nil && role.CanLogIn == nil; !ownPassword {
		if err := x.mustAdminister("role " + role.Name); err != nil {
			return nil, err
		}
	}
	if err := x.store.Carry("role "+role.Name, func(txn *journal.Txn) error { return apply(txn, role.Name, change) }); err != nil {
		return nil, err
	}
	return done(command), nil
}

func (x *execution) dropRoles(drop *ast.DropRole) error {
	for _, name := range drop.Names {
		if err := x.mustAdminister("role " + name); err != nil {
			return err
		}
		if _, err := auth.Lookup(x.store.State(), name); drop.IfExists && sqlerr.HasCode(err, sqlerr.UndefinedObject) {
			x.notice(err.Error() + ", skipping")
			continue
		} else if err != nil {
			return err
		}
		if name == x.acting.Name {
			return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the current user cannot be dropped")
		}
		err := x.store.Carry("role "+name, func(txn *journal.Txn) error {
			// A later role of the same name must not find anything waiting for it.
			if mention, err := metastore.MentionOf(txn, name); mention != "" || err != nil {
				return cmp.Or(err, error(sqlerr.New(sqlerr.DependentObjectsExist, "role %q owns or has privileges on %s", name, mention).
					WithHint("Revoke its privileges, and drop what it owns or give that to another.")))
			}
			return cmp.Or(x.engine.refuseOwnerOfSchedules(txn, name), metastore.ForgetRole(txn, name), auth.DropRole(txn, name))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// requireRole fails, now or at the commit, unless a role exists.
func (x *execution) requireRole(name string) error {
	if name == auth.Administrator {
		return nil
	}
	return x.store.Carry("role "+name, func(txn *journal.Txn) error {
		_, err := auth.Lookup(txn, name)
		return err
	})
}

// newOwner checks a change of owner. It is for administrators, since views and external tables use their owner's rights.
func (x *execution) newOwner(name string) error {
	return cmp.Or(x.mustAdminister("a change of owner"), x.requireRole(name))
}

func (x *execution) grant(grant *ast.Grant) (*Result, error) {
	command := "GRANT"
	if grant.Revoke {
		command = "REVOKE"
	}
	var err error
	for _, grantee := range grant.Grantees {
		if grantee != auth.Public || grant.Roles != nil {
			err = cmp.Or(err, x.requireRole(grantee))
		}
		for _, role := range grant.Roles {
			setMembership := func(txn *journal.Txn) error { return auth.SetMembership(txn, role, grantee, !grant.Revoke) }
			err = cmp.Or(err, x.mustAdminister("role "+role), x.store.Carry("role "+role, setMembership))
		}
	}
	for i := 0; i < len(grant.Objects) && err == nil; i++ {
		err = x.grantOn(grant, grant.Objects[i])
	}
	return done(command), err
}

// regranted applies a GRANT or a REVOKE to an object that has the given privileges.
func regranted(grants auth.Grants, grant *ast.Grant, all auth.Action) (auth.Grants, error) {
	var actions auth.Action
	for _, keyword := range grant.Privileges {
		switch action := auth.Grantable(keyword) & all; {
		case keyword == "all":
			actions = all
		case keyword == "usage" && grant.Kind == ast.SchemaObject, keyword == "connect":
			// Every user has these.
			if grant.Revoke {
				return nil, sqlerr.Unsupported("revoking " + keyword)
			}
		case action == 0:
			return nil, sqlerr.Unsupported(fmt.Sprintf("the privilege %q here", keyword)).WithHint("The privileges are %v.", all.Names())
		default:
			actions |= action
		}
	}
	for _, grantee := range grant.Grantees {
		grants = grants.With(grantee, actions, !grant.Revoke)
	}
	return grants, nil
}

func (x *execution) grantOn(grant *ast.Grant, name ast.ObjectName) error {
	if grant.Kind == ast.TableObject && !grant.AllTables {
		table, err := x.relation(name, auth.Define)
		if err != nil {
			return err
		}
		return x.grantOnTable(grant, table)
	}
	if name.Last() == Database && !grant.Revoke && slices.Equal(grant.Privileges, []string{"connect"}) {
		return nil
	}
	schema, err := x.schemaNamed(name.Last())
	if err != nil {
		return err
	}
	if grant.AllTables {
		tables, err := x.store.Tables(schema.Name)
		for i := 0; i < len(tables) && err == nil; i++ {
			err = cmp.Or(x.authorizeTable(auth.Define, tables[i]), x.grantOnTable(grant, tables[i]))
		}
		return err
	}
	if err := x.authorizeSchema(auth.Define, schema); err != nil {
		return err
	}
	if schema.Grants, err = regranted(schema.Grants, grant, auth.OnSchemas); err != nil {
		return err
	}
	return x.store.PutSchema(schema)
}

func (x *execution) grantOnTable(grant *ast.Grant, old *metastore.Table) (err error) {
	table := old.Clone()
	if table.Grants, err = regranted(old.Grants, grant, auth.OnTables); err != nil {
		return err
	}
	if err := regrantColumns(table, grant); err != nil {
		return err
	}
	return x.store.AlterTable(old, table)
}
