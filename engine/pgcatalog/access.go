package pgcatalog

import (
	"maps"
	"regexp"
	"slices"

	"skep/internal/auth"
	"skep/metastore"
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
			for _, privilege := range (auth.Held(who, objects[i]) & auth.Standard).Names() {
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
		grants := grantsOn(f.Object(table))
		for _, grantee := range slices.Sorted(maps.Keys(grants)) {
			for _, privilege := range (grants[grantee] & auth.Standard).Names() {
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

// grantsOn adds to a table's own grants its owner's rights, and the grants on its schema.
func grantsOn(table auth.Object) auth.Grants {
	grants := table.Grants.With(table.Owner, auth.Standard, true)
	for grantee, actions := range table.Inherited {
		grants[grantee] |= actions & auth.Standard
	}
	return grants
}

// tableACL is NULL for a table that only its owner may use, as in PostgreSQL.
func tableACL(table *metastore.Table, inherited auth.Grants) types.Value {
	if len(table.Grants)+len(inherited) == 0 {
		return types.NullValue
	}
	return acl(table.Owner, grantsOn(auth.Object{Owner: table.Owner, Grants: table.Grants, Inherited: inherited}), "")
}

// schemaACL shows the USAGE that everyone has, and who may create tables.
func schemaACL(schema *metastore.Schema) types.Value {
	grants := auth.Grants{auth.Public: 0, schema.Owner: auth.Create}
	for grantee, actions := range schema.Grants {
		if actions&auth.Create != 0 {
			grants[grantee] = auth.Create
		}
	}
	return acl(schema.Owner, grants, "U")
}

var aclLetters = []struct {
	action auth.Action
	letter string
}{{auth.Insert, "a"}, {auth.Select, "r"}, {auth.Update, "w"}, {auth.Delete, "d"}, {auth.Create, "C"}}

// acl spells grants as an array of PostgreSQL's aclitem, the owner's first. Each has the given letters too.
func acl(owner string, grants auth.Grants, always string) (list types.Value) {
	if len(grants) == 0 {
		return types.NullValue
	}
	for _, grantee := range slices.Sorted(maps.Keys(grants)) {
		letters, at := always, len(list.Items)
		for _, known := range aclLetters {
			if grants[grantee]&known.action != 0 {
				letters += known.letter
			}
		}
		if grantee == owner {
			at = 0
		}
		if letters != "" {
			list.Items = slices.Insert(list.Items, at, text(aclName(grantee)+"="+letters+"/"+aclName(owner)))
		}
	}
	list.Null = list.Items == nil
	return list
}

var plainName = regexp.MustCompile(`^\w+$`)

func aclName(role string) string {
	switch {
	case role == auth.Public:
		return ""
	case plainName.MatchString(role):
		return role
	}
	return `"` + role + `"`
}
