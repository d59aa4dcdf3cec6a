// Package load puts files into a table over an ordinary connection: all their rows in one transaction, and each file once.
package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"skep/sql/sqlerr"
	"skep/transfer/client"
)

// Request says where files go and how they are read.
type Request struct {
	Table string
	// Options are those of read_csv and read_json.
	Options map[string]string
	// Format is csv, json, parquet, orc or avro; "" finds it from the files.
	Format string
	// Rejects names a table for the bad records, which would otherwise fail the load.
	Rejects string
	// Overwrite replaces the table's rows. Again loads a file even if the table has had it.
	Overwrite, Again bool
}

// Loader loads through a connection in the postgres dialect.
type Loader struct {
	Conn     client.Conn
	Stager   Stager
	Messages io.Writer
}

// Outcome counts what a load did.
type Outcome struct {
	Files          int
	Rows, Rejected int64
	// Created lists the columns and types of a table that the load made.
	Created []string
}

// attempts allows for other loads' commits.
const attempts = 4

// Load commits everything or nothing.
func (l Loader) Load(ctx context.Context, files []File, request Request) (Outcome, error) {
	table, err := client.ParseName(request.Table)
	if err != nil {
		return Outcome{}, err
	}
	j := &job{Loader: l, Request: request, table: table, ledger: newLedger(l.Conn, table), locations: map[string]string{}}
	if j.Options = maps.Clone(j.Options); j.Options == nil {
		j.Options = map[string]string{}
	}
	if j.Format, err = commonFormat(files, j.Format); err != nil {
		return Outcome{}, err
	}
	if !j.isText() && (len(j.Options) > 0 || j.Rejects != "") {
		return Outcome{}, fmt.Errorf("%s files take no options for reading, and have no rejects", j.Format)
	}
	defer func() {
		for _, location := range j.locations {
			l.Stager.Unstage(context.WithoutCancel(ctx), location)
		}
	}()
	for attempt := 1; ; attempt++ {
		outcome, err := j.try(ctx, files)
		if attempt == attempts || !j.prepareRetry(err) {
			fmt.Fprint(l.Messages, strings.Join(j.skipped, ""))
			return outcome, j.withLocalNames(err)
		}
	}
}

// try begins a second transaction after it has staged files, since the first one's snapshot cannot see them.
func (j *job) try(ctx context.Context, files []File) (outcome Outcome, err error) {
	for {
		err := j.Conn.Transaction(ctx, func() (err error) {
			outcome, err = j.run(ctx, files)
			return err
		})
		missing, ok := errors.AsType[unstaged](err)
		if !ok {
			return outcome, err
		}
		for _, file := range missing {
			location, err := j.Stager.Stage(ctx, file)
			if err != nil {
				return outcome, err
			}
			j.locations[file.Path] = location
		}
	}
}

// unstaged lists the files that must be staged before a load can go on.
type unstaged []File

func (unstaged) Error() string { return "files are not staged" }

type job struct {
	Loader
	Request
	table  client.Name
	ledger ledger
	// locations gives a staged file's place by its local path.
	locations map[string]string
	// skipped has a message for each file that the last attempt left out.
	skipped []string
}

func (j *job) isText() bool { return j.Format == "csv" || j.Format == "json" }

// prepareRetry takes the remedies that need no decision by the user.
func (j *job) prepareRetry(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return false
	}
	for option, value := range map[string]string{"sample => 'all'": "all", "parallel => false": "false"} {
		if name, _, _ := strings.Cut(option, " "); strings.Contains(failure.Hint, option) && j.Options[name] == "" {
			j.Options[name] = value
			fmt.Fprintf(j.Messages, "A sample was not enough to go by, so the load starts again with --%s=%s\n", name, value)
			return true
		}
	}
	return failure.Code == string(sqlerr.SerializationFailure)
}

func (j *job) withLocalNames(err error) error {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		for path, location := range j.locations {
			failure.Message = strings.ReplaceAll(failure.Message, location, path)
		}
	}
	return err
}

func (j *job) run(ctx context.Context, files []File) (outcome Outcome, err error) {
	exists, err := j.Conn.TableExists(ctx, j.table)
	if err != nil {
		return outcome, err
	}
	if files, err = j.newFiles(ctx, files, exists); err != nil || len(files) == 0 {
		return outcome, err
	}
	if missing := slices.DeleteFunc(slices.Clone(files), func(file File) bool { return j.locations[file.Path] != "" }); len(missing) > 0 {
		return outcome, unstaged(missing)
	}
	var locations []string
	for _, file := range files {
		locations = append(locations, client.Literal(j.locations[file.Path]))
	}
	if !exists {
		if outcome.Created, err = j.create(ctx, j.source(locations, false, "")); err != nil {
			return outcome, err
		}
	}
	outcome.Files = len(files)
	if outcome.Rows, err = j.insert(ctx, j.source(locations, exists, "skip")); err != nil {
		return outcome, err
	}
	if j.Rejects != "" {
		if outcome.Rejected, err = j.keepRejects(ctx, j.source(locations, exists, "only")); err != nil {
			return outcome, err
		}
	}
	return outcome, j.ledger.record(ctx, files)
}

// newFiles leaves out the files that the table has had. One that has lost all its rows has had none.
func (j *job) newFiles(ctx context.Context, files []File, exists bool) (fresh []File, err error) {
	j.skipped = nil
	hasRows := false
	if exists && !j.Overwrite {
		rows, err := j.Conn.Query(ctx, "SELECT 1 FROM "+j.table.String()+" LIMIT 1")
		if hasRows = len(rows) > 0; err != nil {
			return nil, err
		}
	}
	loaded, err := j.ledger.open(ctx, !hasRows)
	if err != nil || j.Again {
		return files, err
	}
	for _, file := range files {
		if at := slices.IndexFunc(loaded, func(e entry) bool { return e.Digest == file.Digest }); at >= 0 {
			j.skipped = append(j.skipped, fmt.Sprintf("Skipped %s: its content was loaded %s as %s. --again loads it once more\n",
				file.Path, cmp.Or(loaded[at].when, "now"), loaded[at].Path))
			continue
		}
		if at := slices.IndexFunc(loaded, func(e entry) bool { return file.extends(e.File) }); at >= 0 {
			return nil, fmt.Errorf("%s has grown since it was loaded %s, so its first rows would be doubled; --again loads it all the same",
				file.Path, loaded[at].when)
		}
		fresh, loaded = append(fresh, file), append(loaded, entry{File: file})
	}
	return fresh, nil
}

// source is the call that reads the files.
func (j *job) source(locations []string, likeTable bool, rejects string) string {
	options := maps.Clone(j.Options)
	if likeTable && j.isText() {
		options["like_table"] = j.table.String()
	}
	if j.Rejects != "" {
		options["rejects"] = cmp.Or(rejects, "skip")
	}
	args := []string{"ARRAY[" + strings.Join(locations, ", ") + "]"}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		args = append(args, name+" => "+client.Literal(options[name]))
	}
	return "read_" + j.Format + "(" + strings.Join(args, ", ") + ")"
}

func (j *job) create(ctx context.Context, source string) (columns []string, err error) {
	if _, err := j.Conn.Exec(ctx, "CREATE TABLE "+j.table.String()+" AS SELECT * FROM "+source+" LIMIT 0"); err != nil {
		return nil, err
	}
	described, err := j.Conn.Query(ctx, "DESCRIBE "+j.table.String())
	for _, row := range described {
		columns = append(columns, row[0]+" "+row[1])
	}
	return columns, err
}

func (j *job) insert(ctx context.Context, source string) (int64, error) {
	columns, err := j.Conn.Columns(ctx, "SELECT * FROM "+source+" LIMIT 0")
	if err == nil && j.Overwrite {
		_, err = j.Conn.Exec(ctx, "TRUNCATE TABLE "+j.table.String())
	}
	if err != nil {
		return 0, err
	}
	return j.Conn.Exec(ctx, "INSERT INTO "+j.table.String()+" ("+client.Names(columns)+") SELECT * FROM "+source)
}

func (j *job) keepRejects(ctx context.Context, source string) (int64, error) {
	table, err := client.ParseName(j.Rejects)
	if err == nil {
		err = j.Conn.EnsureTable(ctx, table, "(file STRING, line BIGINT, column_name STRING, reason STRING, record STRING)")
	}
	if err != nil {
		return 0, err
	}
	localName := "CASE file"
	for _, path := range slices.Sorted(maps.Keys(j.locations)) {
		localName += " WHEN " + client.Literal(j.locations[path]) + " THEN " + client.Literal(path)
	}
	return j.Conn.Exec(ctx, "INSERT INTO "+table.String()+" SELECT "+localName+" ELSE file END, line, column_name, reason, record FROM "+source)
}
