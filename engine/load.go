package engine

import (
	"context"
	"io"
	"slices"
	"strings"

	"skep/dfs"
	"skep/engine/storage"
	"skep/exec/files"
	"skep/exec/format"
	"skep/exec/format/parquet"
	"skep/internal/auth"
	"skep/metastore"
	"skep/planner/catalog"
	"skep/sql/ast"
	"skep/sql/sqlerr"
)

// loadedFile is a source of LOAD DATA.
type loadedFile struct {
	storage.Entry
	located catalog.File
	text    bool
}

// load copies files of the server's disk or of S3, or moves files of the DFS, into a table as they are.
func (x *execution) load(ctx context.Context, load *ast.Load) error {
	needed := auth.Insert
	if load.Overwrite {
		needed |= auth.Delete
	}
	table, err := x.baseTable(load.Table, needed)
	if err != nil {
		return err
	}
	tests, err := x.partitionTests(ctx, table, load.Partition)
	if err != nil {
		return err
	}
	if len(tests) < len(table.PartitionBy) || constrainsRows(table) {
		return x.loadByQuery(ctx, load, table, tests)
	}
	partition, err := x.wholeSpec(ctx, table, load.Partition)
	if err != nil {
		return err
	}
	if present, err := x.store.Partition(table, partition.Name); err != nil {
		return err
	} else if present != nil {
		partition = *present
	}
	sources, err := x.loadSources(ctx, load, table, partition)
	if err != nil {
		return err
	}
	change := &partitionChange{partition: partition, overwrite: load.Overwrite}
	if change.added, err = x.takeIn(ctx, table, sources); err != nil {
		return err
	}
	return x.changePartition(ctx, table, change)
}

func constrainsRows(table *metastore.Table) bool {
	return slices.ContainsFunc(table.AllColumns(), func(column metastore.Column) bool { return column.NotNull }) ||
		slices.ContainsFunc(table.Constraints, func(constraint metastore.Constraint) bool { return constraint.Enforced })
}

func (x *execution) loadSources(ctx context.Context, load *ast.Load, table *metastore.Table, partition metastore.Partition) ([]loadedFile, error) {
	location, err := x.resolveLocation(load.Path, load.Local)
	if err != nil {
		return nil, err
	}
	entries, err := x.lister().Match(location)
	if err != nil {
		return nil, err
	}
	sources, declared := make([]loadedFile, len(entries)), storageOf(table, partition).StoredAs
	for i, entry := range entries {
		if dfs.Within(entry.Path, table.Folder(partition)) {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%s is in the folder of %q already", entry.Path, table.Name)
		}
		sources[i].Entry = entry
		if sources[i].located, err = x.locate(entry); err != nil {
			return nil, err
		}
		if sources[i].text, err = x.inspect(ctx, &sources[i].located, declared); err != nil {
			return nil, err
		}
	}
	return sources, nil
}

// inspect tells text from Parquet, and refuses a file that the table was not declared to hold.
func (x *execution) inspect(ctx context.Context, file *catalog.File, declared string) (isText bool, err error) {
	reader, err := x.Open(ctx, file.Ref)
	if err != nil {
		return false, err
	}
	defer reader.Close()
	kind, err := format.IdentifyFile(reader, file.Ref)
	if err != nil {
		return false, err
	}
	switch isText = kind == ""; {
	case !isText && kind != format.Parquet:
		return false, sqlerr.Unsupported("LOAD DATA of the " + kind + " file " + file.Path).
			WithHint("Use skep load, or read it where it is through an external table, read_orc or read_avro.")
	case file.Size == 0:
		return true, nil
	case isText && declared != "" && declared != storedAsText:
		return false, sqlerr.New(sqlerr.BadFileFormat, "%s is not a Parquet file", file.Path).
			WithHint("Load it into a table that is STORED AS TEXTFILE, and INSERT from there.")
	case !isText && declared == storedAsText:
		return false, sqlerr.New(sqlerr.BadFileFormat, "%s is a Parquet file, but the table is stored as text", file.Path)
	case !isText:
		file.Rows, err = countParquetRows(reader, file.Ref)
	}
	return isText, err
}

// countParquetRows also proves that the file's footer is sound.
func countParquetRows(reader files.Reader, ref files.Ref) (rows int64, err error) {
	file, err := parquet.Open(ref, reader)
	if err != nil {
		return 0, err
	}
	for group := range file.RowGroups() {
		rows += int64(file.Rows(group))
	}
	return rows, nil
}

// takeIn copies the sources that are elsewhere into the DFS.
func (x *execution) takeIn(ctx context.Context, table *metastore.Table, sources []loadedFile) ([]metastore.NewFile, error) {
	added := make([]metastore.NewFile, len(sources))
	for i, source := range sources {
		// The DFS allows no colon, and a hidden name would hide the file in an external table.
		name := strings.TrimLeft(strings.ReplaceAll(strings.ToValidUTF8(source.Name(), "_"), ":", "_"), "._")
		if name == "" {
			name = partFileName(i)
		}
		added[i].File = metastore.File{Name: name, Content: source.Content, Rows: source.located.Rows, Text: source.text, Foreign: true}
		if added[i].Source = source.Path; !source.text {
			added[i].Columns = fileColumns(table)
		}
	}
	if storage.InDFS(sources[0].Path) {
		if x.acting.Admin {
			return added, nil
		}
		// Moving a file in takes the system's rights. Anyone else's is copied, and removed with their own.
		if err := x.discardSources(sources, true); err != nil {
			return nil, err
		}
	}
	receipts, err := x.store.Upload(ctx, len(sources), func(i int, file io.Writer) error { return x.engine.files.Copy(ctx, file, sources[i].located.Ref) })
	for i := range receipts {
		added[i].Receipt = receipts[i]
	}
	return added, err
}

// loadByQuery reads the files and inserts their rows, when the rows must be checked, or end in columns that say which
// partition each belongs to.
func (x *execution) loadByQuery(ctx context.Context, load *ast.Load, table *metastore.Table, fixed []partitionTest) error {
	sources, err := x.loadSources(ctx, load, table, metastore.Partition{})
	if err != nil {
		return err
	}
	text, err := textFormatOf(storageOf(table, metastore.Partition{}))
	if err != nil {
		return err
	}
	source := &catalog.Table{Name: load.Path, Dialect: x.settings.dialect}
	for i, column := range table.AllColumns() {
		if !slices.ContainsFunc(fixed, func(test partitionTest) bool { return test.column == i-len(table.Columns) }) {
			source.Columns = append(source.Columns, plainColumn(column.Name, column.Type))
		}
	}
	contents := &catalog.Contents{Partitions: []catalog.Partition{{}, {Format: &text}}}
	for _, file := range sources {
		group := &contents.Partitions[0]
		if file.text {
			group = &contents.Partitions[1]
		}
		group.Files = append(group.Files, file.located)
	}
	source.Contents = func(context.Context) (*catalog.Contents, error) { return contents, nil }
	query := selectFrom(&ast.Star{}, &ast.Table{ObjectName: x.addSynthetic(source)}, nil)
	spec := slices.Clone(load.Partition)
	for _, column := range table.PartitionBy {
		if !slices.ContainsFunc(spec, func(term ast.PartitionTerm) bool { return term.Column == column.Name }) {
			spec = append(spec, ast.PartitionTerm{Column: column.Name, Operator: "="})
		}
	}
	insert := &ast.Insert{Targets: []ast.InsertTarget{{Table: load.Table, Overwrite: load.Overwrite, Partition: spec, Query: query}}}
	if _, err := x.write(ctx, insert); err != nil || !storage.InDFS(sources[0].Path) {
		return err
	}
	return x.discardSources(sources, false)
}

func (x *execution) discardSources(sources []loadedFile, purge bool) error {
	return x.store.EditFiles(x.fileUser(), "file "+sources[0].Path, nil, func(editor metastore.Editor) (err error) {
		for i := 0; i < len(sources) && err == nil; i++ {
			err = editor.Discard(sources[i].Path, purge)
		}
		return err
	})
}
