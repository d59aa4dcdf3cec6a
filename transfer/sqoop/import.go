package sqoop

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"skep/dfs"
	"skep/internal/journal"
	"skep/transfer/maponly"
)

// destination is where an import's files go: a folder, or a table.
type destination interface {
	// check refuses, before any row is read, what publish would.
	check() error
	// publish makes the rows appear in one commit, which also holds what record writes.
	publish(p plan, parts []part, record func(*journal.Txn) error) error
}

func (r *run) planOf(s *selection) (p plan, err error) {
	p = plan{Source: r.source, Columns: slices.Clone(s.columns)}
	switch {
	case r.intoTable() || r.has("as-parquetfile"):
		p.Format = asParquet
	case r.has("as-avrodatafile"):
		p.Format = asAvro
	case r.has("compress") || r.has("compression-codec"):
		p.Format = asGzip
	}
	for i, c := range p.Columns {
		if p.Format != asText && p.Format != asGzip && slices.ContainsFunc(p.Columns[:i], func(other column) bool { return strings.EqualFold(other.Name, c.Name) }) {
			return p, fmt.Errorf("two columns are named %s: give one another name in a --query", c.Name)
		}
	}
	if r.has("hive-drop-import-delims") || r.has("hive-delims-replacement") {
		p.Replacement = new(r.options["hive-delims-replacement"])
	}
	p.Text, err = textFormatOf(r.options, "")
	return p, err
}

// importRows imports one table or query. Without withRows, it only makes the table.
func (r *run) importRows(db database, withRows bool) error {
	s, err := r.selectionOf(db)
	if err != nil {
		return err
	}
	p, err := r.planOf(s)
	if err != nil {
		return err
	}
	var to destination = folderDestination{r}
	if r.intoTable() {
		to = &tableDestination{run: r}
	}
	if err := to.check(); err != nil {
		return err
	}
	next := ""
	if r.has("incremental") {
		if next, err = s.narrowToNew(); err == nil {
			err = s.awaitWriters()
		}
	}
	var queries []string
	if withRows && err == nil {
		queries, err = s.split()
	}
	if err != nil {
		return err
	}
	staging, err := r.FS.Stage(r.ctx, dfs.Layout{})
	if err != nil {
		return err
	}
	defer staging.Close()
	p.Staging, p.Snapshot = staging.Token(), r.snapshot
	parts, err := r.runTasks(db, p, queries)
	if err == nil {
		err = to.publish(p, parts, r.saved.advanceTo(next))
	}
	if err != nil {
		return err
	}
	r.report("Retrieved %d records.", countRows(parts))
	if r.has("incremental") && r.saved == nil {
		r.report("To import what comes after, give --last-value '%s', or save the import with skep sqoop job --create.", next)
	}
	maponly.Count(&r.outcome, taskCounters, "MAP_OUTPUT_RECORDS", countRows(parts))
	return nil
}

const taskCounters = "org.apache.hadoop.mapreduce.TaskCounter"

func countRows(parts []part) (rows int64) {
	for _, p := range parts {
		rows += p.Rows
	}
	return rows
}

func (r *run) runTasks(db database, p plan, queries []string) ([]part, error) {
	if r.source.Product == hsqldb && len(queries) > 0 {
		only, err := p.importSplit(r.ctx, db, queries[0], r.store())
		return []part{only}, err
	}
	name := cmp.Or(r.options["mapreduce-job-name"], "sqoop import of "+cmp.Or(r.options["table"], "a query"))
	parts, err := maponly.Run[[]part](r.ctx, r.Cluster, r.call, maponly.Job[plan, []string]{Kind: KindName, Name: name, Plan: p, Splits: r.dealQueries(queries)}, &r.outcome)
	return slices.Concat(parts...), err
}

func (r *run) importAll(db database) error {
	tables, err := db.tables(r.ctx)
	common, excluded := r.options, r.list("exclude-tables")
	for i := 0; i < len(tables) && err == nil; i++ {
		if slices.Contains(excluded, tables[i]) {
			continue
		}
		r.options = maps.Clone(common)
		r.options["table"] = tables[i]
		r.report("Importing %s.", tables[i])
		if err = r.importRows(db, true); err != nil {
			err = fmt.Errorf("table %s: %w", tables[i], err)
		}
	}
	return err
}
