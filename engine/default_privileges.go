package engine

import (
	"cmp"
	"slices"

	"skep/internal/auth"
	"skep/metastore"
	"skep/sql/ast"
	"skep/sql/sqlerr"
)

func (x *execution) alterDefaultPrivileges(alter *ast.AlterDefaultPrivileges) error {
	for _, grantee := range alter.Grant.Grantees {
		if grantee == auth.Public {
			continue
		}
		if err := x.requireRole(grantee); err != nil {
			return err
		}
	}
	creators := alter.Creators
	if creators == nil {
		creators = []string{x.acting.Name}
	}
	for _, creator := range creators {
		err := cmp.Or(x.requireRole(creator), x.authorize(auth.Define, auth.Object{Name: "the default privileges of " + creator, Owner: creator}))
		if err == nil && alter.Schemas == nil {
			err = x.alterDefaultsEverywhere(creator, alter.Grant)
		}
		for i := 0; i < len(alter.Schemas) && err == nil; i++ {
			err = x.alterDefaultsIn(alter.Schemas[i], creator, alter.Grant)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (x *execution) alterDefaultsEverywhere(creator string, grant *ast.Grant) error {
	if grant.Revoke && slices.Contains(grant.Grantees, creator) {
		return sqlerr.Unsupported("revoking an owner's own privileges")
	}
	defaults, err := x.store.DefaultGrants()
	if err == nil {
		defaults, err = redefaulted(defaults, creator, grant)
	}
	if err != nil {
		return err
	}
	return x.store.PutDefaultGrants(defaults)
}

func (x *execution) alterDefaultsIn(schemaName, creator string, grant *ast.Grant) error {
	schema, err := x.schemaNamed(schemaName)
	if err != nil {
		return err
	}
	if schema.Defaults, err = redefaulted(schema.Defaults, creator, grant); err != nil {
		return err
	}
	return x.store.PutSchema(schema)
}

func redefaulted(defaults metastore.DefaultGrants, creator string, grant *ast.Grant) (metastore.DefaultGrants, error) {
	grants, err := regranted(defaults[creator], grant, auth.OnTables)
	return defaults.With(creator, grants.With(creator, auth.OnTables, false)), err
}

// grantDefaults gives a new table or view its owner's default grants: those for every schema, and those for its own.
func (x *execution) grantDefaults(table *metastore.Table, home *metastore.Schema) error {
	everywhere, err := x.store.DefaultGrants()
	if err != nil {
		return err
	}
	table.Grants = everywhere[table.Owner]
	for grantee, actions := range home.Defaults[table.Owner] {
		table.Grants = table.Grants.With(grantee, actions, true)
	}
	for grantee := range table.Grants {
		if grantee != auth.Public {
			err = cmp.Or(err, x.requireRole(grantee))
		}
	}
	return err
}
