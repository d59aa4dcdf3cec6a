package pgcatalog

import (
	"maps"
	"slices"

	"skep/internal/auth"
	"skep/sql/types"
)

func (f *Facts) roles() (rows []row, _ error) {
	roles, err := auth.Roles(f.Users)
	for _, role := range roles {
		rows = append(rows, row{roleOID(role.Name), text(role.Name), types.BoolValue(role.Admin), types.BoolValue(role.CanLogIn)})
	}
	return rows, err
}

func (f *Facts) eachRole(visit func(auth.Role, auth.Principal)) error {
	roles, err := auth.Roles(f.Users)
	for i := 0; i < len(roles) && err == nil; i++ {
		var who auth.Principal
		if who, err = auth.Lookup(f.Users, roles[i].Name); err == nil {
			visit(roles[i], who)
		}
	}
	return err
}

func (f *Facts) members() (rows []row, _ error) {
	err := f.eachRole(func(member auth.Role, who auth.Principal) {
		for _, role := range who.Roles {
			rows = append(rows, row{roleOID(role), roleOID(who.Name), types.BoolValue(slices.Contains(member.MemberOf, role))})
		}
	})
	return rows, err
}

// rights lists what each user who is not an administrator may do to each table, for whatever reason.
func (f *Facts) rights() (rows []row, _ error) {
	tables, err := f.Tables()
	if err != nil {
		return nil, err
	}
	objects := make([]auth.Object, len(tables))
	for i, table := range tables {
		objects[i] = f.Object(table)
	}
	err = f.eachRole(func(_ auth.Role, who auth.Principal) {
		for i := 0; i < len(tables) && !who.Admin; i++ {
			for _, privilege := range (auth.Held(who, objects[i]) & auth.OnTables).Names() {
				rows = append(rows, row{integer(tables[i].ID), roleOID(who.Name), text(privilege)})
			}
		}
	})
	return rows, err
}

// grants lists what has been granted on each table, or on its schema.
func (f *Facts) grants() (rows []row, _ error) {
	tables, err := f.Tables()
	for _, table := range tables {
		object := f.Object(table)
		grants := object.Grants.With(table.Owner, auth.OnTables, true)
		for grantee, actions := range object.Inherited {
			grants[grantee] |= actions & auth.OnTables
		}
		for _, grantee := range slices.Sorted(maps.Keys(grants)) {
			for _, privilege := range grants[grantee].Names() {
				rows = append(rows, row{integer(table.ID), text(grantee), text(privilege)})
			}
		}
	}
	return rows, err
}

// columnGrants lists the grants of SELECT on single columns.
func (f *Facts) columnGrants() (rows []row, _ error) {
	tables, err := f.Tables()
	for _, table := range tables {
		for i, column := range table.AllColumns() {
			for _, grantee := range slices.Sorted(maps.Keys(table.ColumnGrants[column.ID])) {
				rows = append(rows, row{integer(table.ID), integer(i + 1), text(column.Name), text(grantee), roleOID(grantee)})
			}
		}
	}
	return rows, err
}
