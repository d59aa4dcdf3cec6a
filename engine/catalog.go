package engine

import (
	"context"
	"strconv"

	"skep/engine/storage"
	"skep/exec/files"
	"skep/internal/auth"
	"skep/metastore"
	"skep/planner/catalog"
	"skep/sql/ast"
	"skep/sql/dialect"
	"skep/sql/types"
)

// Table implements catalog.Catalog.
func (x *execution) Table(_ context.Context, name, searchPath []string) (*catalog.Table, error) {
	if synthetic := x.synthetic[name[0]]; synthetic != nil {
		return synthetic, nil
	}
	if system := x.systemTable(name, searchPath); system != nil {
		return system, nil
	}
	table, err := x.findTable(name, searchPath)
	if err != nil {
		return nil, err
	}
	if table == nil {
		return nil, x.undefinedTable(name)
	}
	// A table may be resolved only to be written, so reading it is authorized when its contents are asked for.
	if table.View != nil {
		_, err = x.authorizeReading(table)
	} else {
		err = x.authorizeTable(auth.See, table)
	}
	if err != nil {
		return nil, err
	}
	key := resolution{table.ID, x.acting.Name}
	if x.resolved[key] == nil {
		if x.resolved == nil {
			x.resolved = map[resolution]*catalog.Table{}
		}
		x.resolved[key], err = x.forPlanner(table)
	}
	return x.resolved[key], err
}

// addSynthetic names a table for the rest of the statement.
func (x *execution) addSynthetic(table *catalog.Table) ast.ObjectName {
	if x.synthetic == nil {
		x.synthetic = map[string]*catalog.Table{}
	}
	name := "\x00" + strconv.Itoa(len(x.synthetic))
	x.synthetic[name] = table
	return ast.ObjectName{Parts: []string{name}}
}

// forPlanner describes a table, which need not have been created yet.
func (x *execution) forPlanner(table *metastore.Table) (*catalog.Table, error) {
	described := &catalog.Table{
		Schema: x.shownSchema(table.Schema), Name: table.Name, PartitionColumns: len(table.PartitionBy), Dialect: dialect.Named(table.Dialect),
	}
	if table.Buckets != nil {
		described.Buckets = namesOf(table, table.Buckets.Columns)
	}
	if table.Shadows != "" {
		described.Schema = x.shownSchema(table.Shadows)
	}
	for _, column := range table.AllColumns() {
		if table.External {
			// Its files come from anywhere, so the IDs in them mean nothing here.
			column.ID = 0
		}
		stored := files.Column{ID: column.ID, Name: column.Name, Type: column.Type}
		described.Columns = append(described.Columns, catalog.Column{Column: stored, NotNull: column.NotNull, Default: column.Default})
	}
	refusals, denied := x.authorizeReading(table)
	for i, refusal := range refusals {
		described.Columns[i].Denied = refusal
	}
	if x.definitions == nil {
		x.definitions = map[*catalog.Table]*metastore.Table{}
	}
	x.definitions[described] = table
	if table.View != nil {
		owner, err := auth.Lookup(x.store.State(), table.Owner)
		// An empty path must not be taken for the session's.
		described.View = &catalog.View{SQL: table.View.SQL, Outputs: table.View.Outputs, SearchPath: append([]string{}, table.View.SearchPath...), Catalog: ownerCatalog{x, owner}}
		described.View.Guarded = !x.user.Admin && x.user.Name != table.Owner
		if table.Shadows != "" {
			described.View.SearchPath = append([]string{temporarySchema}, table.View.SearchPath...)
		}
		return described, err
	}
	for _, constraint := range table.Constraints {
		if constraint.Enforced {
			described.Checks = append(described.Checks, constraint.Text)
		}
	}
	var contents *catalog.Contents
	described.Contents = func(context.Context) (_ *catalog.Contents, err error) {
		if err = denied; contents == nil && err == nil {
			contents, err = x.contentsOf(table)
		}
		return contents, err
	}
	var err error
	described.AsOf = x.asOf(table)
	described.Format, err = formatOf(storageOf(table, metastore.Partition{}))
	return described, err
}

// ListFiles implements catalog.Catalog.
func (x *execution) ListFiles(_ context.Context, path string) ([]catalog.File, error) {
	location, err := x.resolveLocation(path, false)
	if err != nil {
		return nil, err
	}
	entries, err := x.lister().Match(location)
	if err != nil {
		return nil, err
	}
	return x.locateAll(entries)
}

// Open implements catalog.Catalog.
func (x *execution) Open(ctx context.Context, file files.Ref) (files.Reader, error) {
	return x.engine.files.Open(ctx, file)
}

// resolveLocation gives the one spelling of a location that the session may use.
func (x *execution) resolveLocation(path string, local bool) (string, error) {
	location, err := storage.Resolve(path, local, x.client.Principal.Name)
	if err != nil {
		return "", err
	}
	return location, x.authorizeLocation(location)
}

func (x *execution) authorizeLocation(location string) error {
	if storage.InDFS(location) {
		return nil
	}
	return x.authorize(auth.UseServerDisk, auth.Object{Name: location})
}

func (x *execution) lister() storage.Lister {
	return storage.Lister{Context: x.running, Tree: x.store.Tree(x.fileUser()), Master: x.engine.config.Journal.Node().Address(), Moment: x.s3Moment}
}

func plainColumn(name string, t types.Type) catalog.Column {
	return catalog.Column{Column: files.Column{Name: name, Type: t}}
}
