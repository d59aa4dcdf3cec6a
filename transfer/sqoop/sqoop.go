// Package sqoop moves rows between Skep and PostgreSQL or MySQL, with the tools and options of Sqoop 1. A password lives
// only in memory and in a job's plan: never in a message, a job's name or the journal.
package sqoop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"skep/dfs"
	"skep/engine"
	"skep/internal/auth"
	"skep/internal/tool"
	"skep/mrruntime"
	"skep/transfer/maponly"
)

// Tool is sqoop on a master.
type Tool struct {
	Engine  *engine.Engine
	FS      *dfs.FS
	Cluster mrruntime.Cluster
}

// run is one use of the tool.
type run struct {
	Tool
	options
	ctx     context.Context
	call    tool.Call
	outcome tool.Outcome
	source  address
	// snapshot is the plan's Snapshot, and saved the job that is being run, or nil.
	snapshot string
	saved    *savedJob
}

// parseTool reads a tool's name and its options.
func parseTool(args []string) (string, options, error) {
	if len(args) == 0 {
		return "", nil, errors.New("name a tool, such as import or export")
	}
	given := options{}
	err := given.add(maponly.TakeProperties(tool.Call{Args: args[1:]}).Args)
	return args[0], given, cmp.Or(err, given.check(args[0]))
}

// Check implements tool.Tool.
func (Tool) Check(args []string) (err error) {
	switch {
	case slices.Contains(args, "--options-file") || slices.Equal(args, []string{"help"}):
	case len(args) > 0 && args[0] == "job":
		_, err = parseJob(maponly.TakeProperties(tool.Call{Args: args[1:]}).Args)
	default:
		_, _, err = parseTool(args)
	}
	return err
}

// Run implements tool.Tool.
func (t Tool) Run(ctx context.Context, call tool.Call) (tool.Outcome, error) {
	r := &run{Tool: t, ctx: ctx, call: call}
	err := r.dispatch()
	return r.outcome, err
}

func (r *run) dispatch() error {
	args, err := expand(r.call.Args, r.readLocal)
	if err != nil || len(args) == 0 {
		return cmp.Or(err, r.Check(nil))
	}
	r.call.Args = args[1:]
	switch r.call = maponly.TakeProperties(r.call); args[0] {
	case "help":
		_, err = fmt.Fprintln(r.call.Stdout, Usage)
		return err
	case "job":
		return r.job(r.call.Args)
	}
	if _, r.options, err = parseTool(args); err != nil {
		return err
	}
	return r.runTool(args[0])
}

func (r *run) report(format string, args ...any) { fmt.Fprintf(r.call.Stderr, format+"\n", args...) }

func (r *run) mustAdminister(what string) error {
	return auth.Authorize(r.call.User, auth.UseServerDisk, auth.Object{Name: what})
}

func (r *run) open() (_ database, err error) {
	if r.source, err = parseURL(r.options["connect"]); err != nil {
		return nil, err
	}
	if r.source.Product == hsqldb {
		return r.openScript(r.source.Database)
	}
	if err := r.mustAdminister("a connection to " + r.source.Host); err != nil {
		return nil, err
	}
	password := r.options["password"]
	if r.has("password-file") {
		if password, err = r.readSmall(r.options["password-file"]); err != nil {
			return nil, err
		}
		// Editors and echo end the line, which Sqoop takes for a part of the password.
		password = strings.TrimRight(strings.TrimPrefix(password, "\ufeff"), "\r\n")
	}
	r.source.User, r.source.Password = cmp.Or(r.options["username"], r.source.User), cmp.Or(password, r.source.Password)
	if schema := r.options["schema"]; schema != "" {
		r.source.Parameters["currentschema"] = postgresDatabase{}.quote(schema)
	}
	return dial(r.ctx, r.source)
}

func (r *run) runTool(name string) error {
	db, err := r.open()
	if err != nil {
		return err
	}
	defer db.close()
	switch name {
	case "export":
		return r.export(db)
	case "eval":
		return r.eval(db)
	case "list-tables":
		return r.printLines(db.tables(r.ctx))
	case "list-databases":
		listing := map[product]string{postgres: "SELECT datname FROM pg_database ORDER BY 1", mysql: "SHOW DATABASES", hsqldb: "SELECT 'PUBLIC'"}
		return r.printLines(firstColumn(r.ctx, db, listing[r.source.Product]))
	case "create-hive-table":
		r.options["hive-import"] = ""
	}
	if err := r.shareSnapshot(db); err != nil {
		return err
	}
	if name == "import-all-tables" {
		return r.importAll(db)
	}
	return r.importRows(db, name == "import")
}

func (r *run) printLines(lines []string, err error) error {
	for i := 0; i < len(lines) && err == nil; i++ {
		_, err = fmt.Fprintln(r.call.Stdout, lines[i])
	}
	return err
}
