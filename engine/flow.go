package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"skep/dfs"
	"skep/engine/storage"
	"skep/exec/files"
	"skep/exec/job"
	"skep/exec/plan"
	"skep/internal/auth"
	"skep/metastore"
	"skep/mrruntime"
	"skep/planner/catalog"
	"skep/sql/ast"
	"skep/sql/dialect"
	"skep/sql/parser"
	"skep/sql/sqlerr"
)

// Flow is a statement that another language was translated to. Besides tables, it may name text files that it describes
// itself.
type Flow struct {
	// Statement is an *ast.Query, an *ast.Insert, an *ast.Explain or an *ast.Set.
	ast.Statement
	// Name is for the history of jobs and the audit log.
	Name string
	// Texts are by the names that the statement gives them, which no table can have.
	Texts map[string]Text
	// Started, if set, gets each job as it starts.
	Started func(mrruntime.Job)
}

// Text is files that a Flow reads, or a new folder that it writes with part files and _SUCCESS, as Hadoop's jobs do.
type Text struct {
	// Paths are files, folders or patterns to read. Folder is set in their place for writing.
	Paths   []string
	Folder  string
	Format  files.TextFormat
	Columns []files.Column
}

// RunFlow runs a flow as a transaction of its own, and passes its result to consume.
func (s *Session) RunFlow(ctx context.Context, flow *Flow, consume func(*Result) error) error {
	result, err := s.execute(ctx, parser.Parsed{Statement: flow, Text: flow.Name}, Arguments{}, true)
	if err == nil {
		err = consume(result)
	}
	if err != nil {
		s.Fail()
		return withoutPosition(err)
	}
	return s.Sync(ctx)
}

func (x *execution) runFlow(ctx context.Context, flow *Flow) (*Result, error) {
	x.synthetic, x.onJob = map[string]*catalog.Table{}, flow.Started
	for name, text := range flow.Texts {
		table, err := x.textTable(text)
		if err != nil {
			return nil, err
		}
		x.synthetic[name] = table
	}
	if insert, writes := flow.Statement.(*ast.Insert); writes {
		return x.storeFlow(ctx, insert)
	}
	return x.runRead(ctx, flow.Statement)
}

func (x *execution) textTable(text Text) (table *catalog.Table, err error) {
	table = &catalog.Table{Name: strings.Join(text.Paths, ","), Format: files.Format{Text: &text.Format}, Dialect: dialect.Hive}
	for _, column := range text.Columns {
		table.Columns = append(table.Columns, catalog.Column{Column: column})
	}
	var found []catalog.File
	table.Contents = func(context.Context) (*catalog.Contents, error) {
		return &catalog.Contents{Partitions: []catalog.Partition{{Files: found}}}, nil
	}
	for _, path := range text.Paths {
		more, err := x.textFiles(path)
		if err != nil {
			return nil, err
		}
		found = append(found, more...)
	}
	if text.Folder != "" {
		if table.Name, err = x.resolveLocation(text.Folder, false); err == nil {
			err = x.checkNewFolder(table.Name)
		}
	}
	return table, err
}

// textFiles takes an empty folder, but not a missing one.
func (x *execution) textFiles(path string) ([]catalog.File, error) {
	location, err := x.resolveLocation(path, false)
	if err != nil {
		return nil, err
	}
	entries, err := x.lister().Match(location)
	if _, missing := x.lister().Stat(location); missing == nil && storage.IsMissing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return x.locateAll(entries)
}

const successFile = "/_SUCCESS"

func checkAbsent(tree dfs.Tree, folder string) error {
	_, err := tree.Stat(folder)
	if err == nil {
		return sqlerr.New(sqlerr.DuplicateFile, "the output directory %s already exists", folder)
	} else if errors.Is(err, dfs.ErrNotFound) {
		return nil
	}
	return err
}

func (x *execution) checkNewFolder(folder string) error {
	if storage.OnDisk(folder) {
		return sqlerr.Unsupported("storing to the server's disk").WithHint("Store to the DFS, and fetch the result with skep dfs -getmerge.")
	}
	return checkAbsent(x.store.Tree(x.fileUser()), folder)
}

// storeFlow runs one job for all the targets, and publishes them together.
func (x *execution) storeFlow(ctx context.Context, insert *ast.Insert) (*Result, error) {
	planned, err := x.plan(ctx, insert)
	if err = cmp.Or(err, x.checkWritable()); err != nil {
		return nil, err
	}
	for _, write := range planned.Writes {
		if x.definitions[write.Table] != nil {
			err = x.checkTarget(write, auth.Insert)
		} else {
			err = x.engine.config.FS.CheckCreate(ctx, x.fileUser(), write.Table.Name+successFile, dfs.CreateOptions{})
		}
		if err != nil {
			return nil, err
		}
	}
	options := x.jobOptions()
	if options.StagingToken, err = x.store.StagingToken(ctx); err != nil {
		return nil, err
	}
	outcome, err := x.runJob(ctx, planned.Job, options, discardRows)
	result, touched := wrote("INSERT 0", 0), map[string]bool{}
	for i := 0; i < len(planned.Writes) && err == nil; i++ {
		write := planned.Writes[i]
		if result.Rows += outcome.Writes[i].Rows; x.definitions[write.Table] != nil {
			err = x.applyWrite(ctx, write, outcome.Writes[i], touched)
		} else {
			err = x.publishParts(write.Table.Name, partPrefix(planned.Job, i), outcome.Writes[i])
		}
	}
	return result, err
}

func partPrefix(j *plan.Job, target int) string {
	if slices.ContainsFunc(j.Stages, func(stage *plan.Stage) bool {
		return stage.Sink.Write != nil && stage.Sink.Write.Target == target && strings.HasPrefix(stage.Name, "Reducer")
	}) {
		return "part-r-"
	}
	return "part-m-"
}

func (x *execution) publishParts(folder, prefix string, written job.WriteResult) error {
	var receipts [][]byte
	for _, file := range written.Files {
		receipts = append(receipts, file.Receipt)
	}
	part := func(i int) string { return fmt.Sprintf("%s/%s%05d", folder, prefix, i) }
	return x.store.EditFiles(x.fileUser(), "folder "+folder, receipts, func(editor metastore.Editor) error {
		err := cmp.Or(checkAbsent(editor.Tree, folder), editor.MkdirsWithMode(folder, dfs.PrivateMode))
		for i := 0; i < len(receipts) && err == nil; i++ {
			_, err = editor.Publish(part(i), receipts[i])
		}
		if err == nil && receipts == nil {
			_, err = editor.CreateEmpty(part(0))
		}
		if err == nil {
			_, err = editor.CreateEmpty(folder + successFile)
		}
		return err
	})
}
