package engine

import (
	"maps"
	"slices"
	"strconv"

	"skep/internal/auth"
	"skep/metastore"
	"skep/sql/ast"
)

// grantColumns are those of Hive's SHOW GRANT. Skep keeps no grant's time or grantor, and has no grants on partitions.
var grantColumns = []string{
	"database", "table", "partition", "column", "principal_name", "principal_type", "privilege", "grant_option", "grant_time", "grantor",
}

// grantList gathers the rows of SHOW GRANT.
type grantList struct {
	reader auth.Principal
	roles  map[string]auth.Role
	// subject is whose rights are asked for, or nil.
	subject *auth.Principal
	rows    [][]string
}

// showGrants lists every reason why someone may use an object: being an administrator, owning it, or a grant.
func (x *execution) showGrants(show *ast.ShowGrants) (*Result, error) {
	list, err := x.newGrantList(show.Principal)
	if err != nil {
		return nil, err
	}
	schemas, tables, err := x.grantScope(show)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(list.roles)) {
		// It is not inherited.
		if list.roles[name].Admin && (list.subject == nil || list.subject.Name == name) {
			list.add([3]string{}, "", name, "SUPERUSER")
		}
	}
	for _, schema := range schemas {
		place := [3]string{x.shownSchema(schema.Name)}
		if show.Kind != ast.TableObject {
			list.add(place, schema.Owner, schema.Owner, "OWNER")
			list.addGrants(place, schema.Owner, schema.Grants, auth.OnSchemas)
		}
		for _, table := range tables[schema.Name] {
			if show.Kind == ast.TableObject {
				list.addGrants(place, table.Owner, schema.Grants, auth.OnTables)
			}
			list.addTable(place[0], table, show.Columns)
		}
	}
	return textRows("SHOW", grantColumns, list.rows), nil
}

func (x *execution) newGrantList(principal string) (*grantList, error) {
	roles, err := auth.Roles(x.store.State())
	if err != nil {
		return nil, err
	}
	list := &grantList{reader: x.acting, roles: map[string]auth.Role{}}
	for _, role := range roles {
		list.roles[role.Name] = role
	}
	switch principal {
	case "":
	case auth.Public:
		list.subject = &auth.Principal{Name: auth.Public}
	default:
		subject, err := auth.Lookup(x.store.State(), principal)
		list.subject = &subject
		return list, err
	}
	return list, nil
}

// grantScope finds what a SHOW GRANT is about. The tables are by schema.
func (x *execution) grantScope(show *ast.ShowGrants) (schemas []*metastore.Schema, tables map[string][]*metastore.Table, err error) {
	switch tables = map[string][]*metastore.Table{}; show.Kind {
	case ast.TableObject:
		table, err := x.relation(show.Name, auth.See)
		if err != nil {
			return nil, nil, err
		}
		for _, name := range show.Columns {
			if findColumn(table, name) == nil {
				return nil, nil, undefinedColumn(table, name)
			}
		}
		tables[table.Schema] = []*metastore.Table{table}
		schema, err := x.store.Schema(table.Schema)
		return []*metastore.Schema{schema}, tables, err
	case ast.SchemaObject:
		schema, err := x.schemaNamed(show.Name.Last())
		return []*metastore.Schema{schema}, nil, err
	}
	schemas, err = x.visibleSchemas()
	for i := 0; i < len(schemas) && err == nil; i++ {
		tables[schemas[i].Name], err = x.store.Tables(schemas[i].Name)
	}
	return schemas, tables, err
}

func (l *grantList) addTable(schema string, table *metastore.Table, columns []string) {
	place := [3]string{schema, table.Name}
	l.add(place, table.Owner, table.Owner, "OWNER")
	l.addGrants(place, table.Owner, table.Grants, auth.OnTables)
	for _, column := range table.AllColumns() {
		if place[2] = column.Name; columns == nil || slices.Contains(columns, column.Name) {
			l.addGrants(place, table.Owner, table.ColumnGrants[column.ID], auth.Select)
		}
	}
}

func (l *grantList) addGrants(place [3]string, owner string, grants auth.Grants, only auth.Action) {
	for _, grantee := range slices.Sorted(maps.Keys(grants)) {
		for _, privilege := range (grants[grantee] & only).Names() {
			l.add(place, owner, grantee, privilege)
		}
	}
}

// add shows a reader their own rights, and all of those on what they own. A place is a schema, a table and a column.
func (l *grantList) add(place [3]string, owner, grantee, privilege string) {
	holds := func(who auth.Principal) bool { return grantee == auth.Public || who.Is(grantee) }
	if l.subject != nil && !holds(*l.subject) || !l.reader.Admin && !l.reader.Is(owner) && !holds(l.reader) {
		return
	}
	mayGrant := privilege == "OWNER" || privilege == "SUPERUSER"
	l.rows = append(l.rows, []string{place[0], place[1], "", place[2], grantee, kindOfRole(l.roles[grantee]), privilege, strconv.FormatBool(mayGrant), "-1", ""})
}

func kindOfRole(role auth.Role) string {
	if role.CanLogIn {
		return "USER"
	}
	return "ROLE"
}

// showRoles answers Hive's four statements about roles. Like pg_roles, they are open to every user.
func (x *execution) showRoles(show *ast.Show) (*Result, error) {
	roles, err := auth.Roles(x.store.State())
	if err != nil {
		return nil, err
	}
	names := []string{auth.Public}
	switch show.Kind {
	case ast.ShowCurrentRoles:
		return sortedNames("role", append(names, x.acting.Roles...), ""), nil
	case ast.ShowRoles:
		for _, role := range roles {
			if !role.CanLogIn {
				names = append(names, role.Name)
			}
		}
		return sortedNames("role", names, ""), nil
	}
	who, err := auth.Lookup(x.store.State(), show.Pattern)
	if err != nil {
		return nil, err
	}
	var rows [][]string
	if show.Kind == ast.ShowRoleGrants {
		for _, role := range slices.Sorted(slices.Values(append(names, who.Roles...))) {
			rows = append(rows, []string{role, "false", "-1", ""})
		}
		return textRows("SHOW", []string{"role", "grant_option", "grant_time", "grantor"}, rows), nil
	}
	for _, member := range roles {
		if slices.Contains(member.MemberOf, who.Name) {
			rows = append(rows, []string{member.Name, kindOfRole(member), "false", "", "", "-1"})
		}
	}
	return textRows("SHOW", []string{"principal_name", "principal_type", "grant_option", "grantor", "grantor_type", "grant_time"}, rows), nil
}
