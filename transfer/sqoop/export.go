package sqoop

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"skep/exec/files"
	"skep/exec/format"
	"skep/sql/types"
	"skep/transfer/client"
	"skep/transfer/maponly"
)

// statementBytes is about the size of one INSERT, well below what servers take by default.
const statementBytes = 512 << 10

// export fills a staging table over several connections, and then moves its rows to the target in one transaction.
type export struct {
	*run
	db            database
	target, stage string
	// columns are the target's that get values, in the order of the source's.
	columns []column
	rows    int64
}

// rowSource passes on every row, in the order of the export's columns.
type rowSource func(ctx context.Context, visit func(row) error) error

func (r *run) export(db database) (err error) {
	if r.source.Product == hsqldb {
		return errReadOnlyScript
	}
	snapshot, err := r.FS.Snapshot(r.ctx)
	if err != nil {
		return err
	}
	defer snapshot.Release()
	w, err := r.connect()
	if err != nil {
		return err
	}
	defer w.close()
	e := &export{run: r, db: db, target: tableName(db, r.options["table"])}
	if e.columns, err = db.query(r.ctx, "SELECT "+cmp.Or(quoteAll(db, r.list("columns")), "*")+" FROM "+e.target+" WHERE 1 = 0", nil); err != nil {
		return err
	}
	var inputs []files.Ref
	if r.has("export-dir") {
		if inputs, err = r.matchFiles(snapshot, r.options["export-dir"]); err != nil {
			return err
		}
	}
	source, err := e.sourceOf(w, inputs)
	if err = cmp.Or(err, e.makeStrict(db)); err != nil {
		return err
	}
	for _, name := range r.list("update-key") {
		if indexOf(e.columns, name) < 0 {
			return fmt.Errorf("the update key %s is not among the exported columns", name)
		}
	}
	if err := e.openStage(); err != nil {
		return err
	}
	defer e.closeStage()
	if err := e.fill(source); err != nil {
		return err
	}
	return e.publish()
}

// makeStrict keeps MySQL from cutting a value short, and has PostgreSQL take times for UTC, as an import writes them.
func (e *export) makeStrict(db database) error {
	if e.source.Product == mysql {
		return execAll(e.ctx, db, "SET SESSION sql_mode = concat(@@sql_mode, ',STRICT_ALL_TABLES')")
	}
	return execAll(e.ctx, db, "SET TimeZone = 'UTC'")
}

// sourceOf reads text by position. It reads a table, or files that name their columns, by name, unless --columns lists others.
func (e *export) sourceOf(w *warehouse, inputs []files.Ref) (rowSource, error) {
	from, err := e.queryable(inputs)
	if err != nil || from == "" {
		return e.textSource(inputs), err
	}
	held, err := w.query(e.ctx, "SELECT * FROM "+from, nil)
	if err != nil {
		return nil, err
	}
	var matched []column
	var selected []string
	for _, c := range held {
		if at := indexOf(e.columns, c.Name); at >= 0 {
			matched, selected = append(matched, e.columns[at]), append(selected, c.Name)
		}
	}
	switch {
	case e.has("columns") && len(matched) == len(e.columns), !e.has("columns") && len(matched) == len(held):
		e.columns = matched
	case e.has("columns") && len(held) == len(e.columns):
		selected = namesOf(held)
	default:
		return nil, fmt.Errorf("the source has the columns %s, and the target %s: list the target's in the source's order with --columns",
			strings.Join(namesOf(held), ", "), strings.Join(namesOf(e.columns), ", "))
	}
	return func(ctx context.Context, visit func(row) error) error {
		_, err := w.query(ctx, "SELECT "+client.Names(selected)+" FROM "+from, visit)
		return err
	}, nil
}

// queryable gives what SQL reads the source through, or "" for text.
func (e *export) queryable(inputs []files.Ref) (string, error) {
	if e.has("hcatalog-table") {
		name, err := e.warehouseTable()
		return name.String(), err
	}
	at := slices.IndexFunc(inputs, func(file files.Ref) bool { return file.Size > 0 })
	if at < 0 {
		return "", nil
	}
	reader, err := e.store().Open(e.ctx, inputs[at])
	if err != nil {
		return "", err
	}
	defer reader.Close()
	switch kind, err := format.IdentifyFile(reader, inputs[at]); kind {
	case "":
		return "", err
	case format.Parquet, format.ORC, format.Avro:
		return "read_" + kind + "(" + client.Literal(e.options["export-dir"]) + ")", nil
	default:
		return "", fmt.Errorf("%s is a %s: declare a table over it, and export that with --hcatalog-table", inputs[at].Path, kind)
	}
}

func (e *export) textSource(inputs []files.Ref) rowSource {
	return func(ctx context.Context, visit func(row) error) error {
		text, err := textFormatOf(e.options, "input-")
		values := make(row, len(e.columns))
		for i := 0; i < len(inputs) && err == nil; i++ {
			err = e.readText(ctx, inputs[i], text, len(values), func(r *record) (err error) {
				for c, target := range e.columns {
					isBinary := target.Type.Kind == types.KindBinary
					if values[c] = text.value(r, c, target.Type.IsText()); isBinary && len(r.raw[c]) == 0 && text.NullOther != "" {
						values[c] = []byte{}
					}
					if values[c] != nil && isBinary {
						if values[c], err = hex.AppendDecode([]byte{}, bytes.ReplaceAll(values[c], []byte(" "), nil)); err != nil {
							return fmt.Errorf("column %s is binary, and its field is not hexadecimal", target.Name)
						}
					}
				}
				return visit(values)
			})
		}
		return err
	}
}

func (e *export) names() string { return quoteAll(e.db, namesOf(e.columns)) }

// openStage makes a table like the target, unless the user has one. For one connection a temporary table will do.
func (e *export) openStage() error {
	if e.has("staging-table") {
		e.stage = tableName(e.db, e.options["staging-table"])
		if e.stage == e.target {
			return errors.New("the staging table cannot be the target")
		}
		if e.has("clear-staging-table") {
			return execAll(e.ctx, e.db, "DELETE FROM "+e.stage)
		}
		held, err := oneValue(e.ctx, e.db, "SELECT 1 FROM "+e.stage+" LIMIT 1")
		if held != "" {
			err = errors.New("the staging table has rows: empty it, or add --clear-staging-table")
		}
		return err
	}
	kind := "TABLE"
	if e.stage = "skep_stage_" + strings.ToLower(rand.Text()[:12]); e.mappers() == 1 {
		kind = "TEMPORARY TABLE"
	}
	if _, err := e.db.exec(e.ctx, fmt.Sprintf("CREATE %s %s AS SELECT %s FROM %s WHERE 1 = 0", kind, e.stage, e.names(), e.target)); err != nil {
		return fmt.Errorf("cannot make a staging table (name one with --staging-table, or use a temporary one with -m 1): %w", err)
	}
	return nil
}

// closeStage uses a new connection, since an export that was cancelled has lost its own.
func (e *export) closeStage() {
	e.db.close()
	statement := "DROP TABLE " + e.stage
	if e.has("staging-table") {
		statement = "DELETE FROM " + e.stage
	} else if e.mappers() == 1 {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(e.ctx), 2*connectTimeout)
	defer cancel()
	db, err := dial(ctx, e.source)
	if err == nil {
		defer db.close()
		err = execAll(ctx, db, statement)
	}
	if err != nil {
		e.report("The staging table %s is left behind: %v", e.stage, err)
	}
}

func (e *export) fill(source rowSource) error {
	statements := make(chan string)
	senders, ctx := errgroup.WithContext(e.ctx)
	for i := range e.mappers() {
		senders.Go(func() error { return e.send(ctx, i == 0, statements) })
	}
	start := "INSERT INTO " + e.stage + " (" + e.names() + ") VALUES "
	var pending []byte
	flush := func() error {
		select {
		case statements <- start + string(pending[1:]):
			pending = pending[:0]
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	err := source(ctx, func(values row) error {
		pending = append(pending, ",("...)
		for c, value := range values {
			literal := "NULL"
			if value != nil {
				literal = e.db.literal(value, e.columns[c].Type)
			}
			pending = append(append(pending, literal...), ',')
		}
		if pending[len(pending)-1], e.rows = ')', e.rows+1; len(pending) < statementBytes {
			return nil
		}
		return flush()
	})
	if err == nil && len(pending) > 0 {
		err = flush()
	}
	close(statements)
	return cmp.Or(senders.Wait(), err)
}

// send connects when it is first given work, so that a small export needs few connections.
func (e *export) send(ctx context.Context, isFirst bool, statements <-chan string) (err error) {
	db := e.db
	for statement := range statements {
		if !isFirst && db == e.db {
			if db, err = dial(ctx, e.source); err != nil {
				return err
			}
			defer db.close()
			err = e.makeStrict(db)
		}
		if err = cmp.Or(err, execAll(ctx, db, statement)); err != nil {
			return err
		}
	}
	return nil
}

func (e *export) publish() (err error) {
	var keys []string
	for _, name := range e.list("update-key") {
		keys = append(keys, e.columns[indexOf(e.columns, name)].Name)
	}
	insert := fmt.Sprintf("INSERT INTO %s (%s) SELECT %[2]s FROM %s AS fresh", e.target, e.names(), e.stage)
	if err := execAll(e.ctx, e.db, "BEGIN"); err != nil {
		return err
	}
	var left string
	if keys == nil {
		err = execAll(e.ctx, e.db, insert)
	} else {
		left, err = e.update(keys, insert)
	}
	if err != nil {
		return err
	}
	if err := execAll(e.ctx, e.db, "COMMIT"); err != nil {
		return fmt.Errorf("the commit failed, or its answer was lost: %w", err)
	}
	if e.report("Exported %d records.", e.rows); left != "" && left != "0" {
		e.report("%s of them match no row and were left out; --update-mode allowinsert adds such rows.", left)
	}
	maponly.Count(&e.outcome, taskCounters, "MAP_OUTPUT_RECORDS", e.rows)
	return nil
}

// update changes the rows that match, and either inserts the others or counts them.
func (e *export) update(keys []string, insert string) (left string, _ error) {
	listed, same := quoteAll(e.db, keys), sameKeys("old", "fresh", keys, e.db.quote)
	twice, err := oneValue(e.ctx, e.db, fmt.Sprintf("SELECT concat_ws(', ', %s) FROM %s AS fresh WHERE %s GROUP BY %[1]s HAVING count(*) > 1 LIMIT 1",
		listed, e.stage, sameKeys("fresh", "fresh", keys, e.db.quote)))
	if twice != "" || err != nil {
		return "", cmp.Or(err, fmt.Errorf("several exported rows have the update key %s", twice))
	}
	var assignments []string
	for _, c := range e.columns {
		if name := e.db.quote(c.Name); !slices.Contains(keys, c.Name) {
			assignments = append(assignments, name+" = fresh."+name)
		}
	}
	statement := fmt.Sprintf("UPDATE %s AS old SET %s FROM %s AS fresh WHERE %s", e.target, strings.Join(assignments, ", "), e.stage, same)
	if e.source.Product == mysql {
		statement = fmt.Sprintf("UPDATE %s AS old JOIN %s AS fresh ON %s SET old.%s", e.target, e.stage, same, strings.Join(assignments, ", old."))
	}
	if assignments != nil {
		if err := execAll(e.ctx, e.db, statement); err != nil {
			return "", err
		}
	}
	unmatched := " WHERE NOT EXISTS (SELECT 1 FROM " + e.target + " AS old WHERE " + same + ")"
	if e.options["update-mode"] == "allowinsert" {
		return "", execAll(e.ctx, e.db, insert+unmatched)
	}
	return oneValue(e.ctx, e.db, "SELECT count(*) FROM "+e.stage+" AS fresh"+unmatched)
}
