package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/spf13/cobra"

	sqlclient "skep/transfer/client"
	"skep/transfer/load"
)

// readingFlags are the options of read_csv and read_json, with dashes for underscores.
var readingFlags = [][2]string{
	{"separator", "the `character` between fields, or tab"},
	{"quote", "the `character` around fields (default \")"},
	{"escape", "a `character` that makes the next quote plain"},
	{"header", "whether the first line names the columns: `true or false`"},
	{"skip", "leave out this `count` of lines above the header"},
	{"skip-after-header", "leave out this `count` of lines below the header"},
	{"footer", "leave out this `count` of lines at the end"},
	{"encoding", "the `name` of the character set, such as windows-1252"},
	{"decimal", "the decimal `mark`: . or ,"},
	{"date-order", "how to read 03/04/2024: `dmy or mdy`"},
	{"serial-dates", "the year from which a spreadsheet counted dates such as 45292: `1900, 1904 or none`"},
	{"null-string", "the `text` that stands for NULL, beside an empty field (default \\N)"},
	{"trim", "whether to drop the spaces around text: `true or false`"},
	{"types", "the types of some columns, as a `list` such as 'zip STRING, price DECIMAL(10,2)'"},
	{"round", "whether to round a number that has more fractional digits than its column: `true or false`"},
	{"sample", "how much to read to find the types: `some or all`"},
	{"parallel", "whether to read parts of a large file at once: `true or false`"},
}

type loadOptions struct {
	target  target
	request load.Request
	watch   string
	settle  time.Duration
}

func newLoadCommand() *cobra.Command {
	var options loadOptions
	command := &cobra.Command{
		Use:   "load FILE... --table TABLE",
		Short: "Load CSV, JSON, Parquet, ORC or Avro files, or a dump of MySQL",
		Long: "Load files or folders into a table, which is created if it is missing. The layout and the types are found from the files.\n" +
			"A bad value fails the load and nothing is committed. A file that the table has had already is skipped.",
		Example: "  skep load sales.csv --table sales\n" +
			"  skep load --watch inbox/ --table sales --rejects bad_sales",
		RunE: func(command *cobra.Command, names []string) (err error) {
			defer func() { err = cmp.Or(err, options.target.close()) }()
			return options.run(command, names)
		},
	}
	flags := command.Flags()
	flags.StringVarP(&options.request.Table, "table", "t", "", "the `table` to load, perhaps with its database")
	flags.StringVar(&options.request.Format, "format", "", "csv, json, parquet, orc, avro or sql (default: found from the files)")
	flags.StringVar(&options.request.Rejects, "rejects", "", "put bad records in this `table`, and load the others")
	flags.BoolVar(&options.request.Overwrite, "overwrite", false, "replace the table's rows")
	flags.BoolVar(&options.request.Again, "again", false, "load a file even if the table has had it")
	flags.StringVar(&options.watch, "watch", "", "go on loading each finished file of this `folder`, once")
	flags.DurationVar(&options.settle, "settle", 5*time.Second, "how long a watched file must stay unchanged to count as finished")
	for _, flag := range readingFlags {
		flags.String(flag[0], "", flag[1])
	}
	options.target.addFlags(command)
	completeFlag(command, "format", "csv", "json", "parquet", "orc", "avro", "sql")
	command.MarkFlagsMutuallyExclusive("watch", "overwrite")
	command.MarkFlagsMutuallyExclusive("watch", "again")
	return command
}

func (o *loadOptions) run(command *cobra.Command, names []string) error {
	if (o.watch == "") == (len(names) == 0) {
		return errors.New("give files to load, or --watch and a folder")
	}
	o.request.Options = map[string]string{}
	for _, flag := range readingFlags {
		if given := command.Flags().Lookup(flag[0]); given.Changed {
			o.request.Options[strings.ReplaceAll(flag[0], "-", "_")] = given.Value.String()
		}
	}
	ctx, stop := untilStopped(command)
	defer stop()
	c, err := openToolClient(ctx, &o.target, command)
	if err != nil {
		return err
	}
	defer c.close()
	loader := load.Loader{Conn: sqlclient.Conn{PgConn: c.conn}, Stager: load.InPlace{}, Messages: c.messages}
	if o.target.remote() != "" {
		files, err := o.target.fileClient(ctx)
		if loader.Stager = (load.Upload{Client: files}); err != nil {
			return err
		}
	}
	if len(names) == 1 && o.request.Format == "" {
		if format, _ := load.FormatOf(names[0]); format == "sql" { // a file that cannot be read is reported below
			o.request.Format = format
		}
	}
	if o.request.Format == "sql" {
		return c.reportFailure(o.loadDump(ctx, c, loader, names))
	}
	if o.request.Table == "" {
		return errors.New("name the table with --table")
	}
	if o.watch == "" {
		return c.reportFailure(o.load(ctx, c, loader, names))
	}
	return load.Watch(ctx, o.watch, o.settle, func(name string) error {
		// A bad file is reported and left for its owner to mend; a lost connection ends the command.
		err := o.load(ctx, c, loader, []string{name})
		if err == nil || c.conn.IsClosed() {
			return err
		}
		if err := c.reportFailure(err); !errors.Is(err, exitCode(1)) {
			fmt.Fprintln(c.messages, "FAILED:", err)
		}
		return nil
	})
}

// openToolClient opens a session for statements that a command writes itself.
func openToolClient(ctx context.Context, t *target, command *cobra.Command) (*client, error) {
	c, err := openClient(ctx, t, command.OutOrStdout(), command.ErrOrStderr())
	if err == nil {
		_, err = c.conn.Exec(ctx, "SET dialect = postgres; SET application_name = 'skep "+command.Name()+"'").ReadAll()
	}
	return c, err
}

func (o *loadOptions) load(ctx context.Context, c *client, loader load.Loader, names []string) error {
	var files []load.File
	for _, name := range names {
		listed, err := load.List(name)
		for i := 0; i < len(listed) && err == nil; i++ {
			var file load.File
			file, err = load.Examine(listed[i])
			files = append(files, file)
		}
		if err != nil {
			return err
		}
	}
	started := time.Now()
	outcome, err := loader.Load(ctx, files, o.request)
	if c.clearProgress(); err != nil || outcome.Files == 0 {
		return err
	}
	if outcome.Created != nil {
		fmt.Fprintf(c.rows, "Created %s (%s)\n", o.request.Table, strings.Join(outcome.Created, ", "))
	}
	fmt.Fprintf(c.rows, "Loaded %d row(s) from %d file(s) into %s in %.1f seconds\n", outcome.Rows, outcome.Files, o.request.Table, time.Since(started).Seconds())
	if o.request.Rejects != "" {
		fmt.Fprintf(c.rows, "Put %d bad record(s) into %s\n", outcome.Rejected, o.request.Rejects)
	}
	return c.rows.Flush()
}

func (o *loadOptions) loadDump(ctx context.Context, c *client, loader load.Loader, names []string) error {
	if len(names) != 1 || o.request.Table != "" || o.request.Rejects != "" || len(o.request.Options) > 0 {
		return errors.New("a dump is loaded on its own and names its tables; of the flags it takes only --overwrite")
	}
	dump, err := loader.LoadDump(ctx, names[0], o.request.Overwrite)
	if c.clearProgress(); err != nil {
		return err
	}
	for _, table := range dump.Tables {
		name := strings.TrimPrefix(table.Database+"."+table.Name, ".")
		fmt.Fprintf(c.rows, "Loaded %d row(s) into %s\n", table.Rows, name)
		for _, column := range table.Uncomputed {
			fmt.Fprintf(c.rows, "Left %s.%s NULL: the dump has no values for it, and MySQL would compute them\n", name, column)
		}
		if table.ZeroDates > 0 {
			fmt.Fprintf(c.rows, "Read %d zero date(s) of %s as NULL\n", table.ZeroDates, name)
		}
	}
	for _, object := range dump.Skipped {
		fmt.Fprintln(c.rows, "Skipped the", object)
	}
	return c.rows.Flush()
}

var namedOption = regexp.MustCompile(`[a-z_]+ => `)

// reportFailure prints the server's refusal of a statement that the user did not write, with options spelled as flags.
func (c *client) reportFailure(err error) error {
	failure, refused := errors.AsType[*pgconn.PgError](err)
	if !refused {
		return err
	}
	c.clearProgress()
	failure.Position, failure.Hint = 0, namedOption.ReplaceAllStringFunc(failure.Hint, func(option string) string {
		return "--" + strings.ReplaceAll(strings.TrimSuffix(option, " => "), "_", "-") + "="
	})
	c.printFailure(failure, "")
	return exitCode(1)
}
