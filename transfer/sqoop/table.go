package sqoop

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"skep/dfs"
	"skep/engine/storage"
	"skep/internal/journal"
	"skep/sql/dialect"
	"skep/sql/parser"
	"skep/sql/sqlerr"
	"skep/transfer/client"
)

// tableDestination is a table of the warehouse, which is made if it is missing.
type tableDestination struct {
	*run
	name   client.Name
	exists bool
}

// warehouseTable names the table that the options of Hive or HCatalog do.
func (r *run) warehouseTable() (client.Name, error) {
	source := r.options["table"]
	name, err := client.ParseName(cmp.Or(r.options["hive-table"], r.options["hcatalog-table"], source[strings.LastIndex(source, ".")+1:]))
	name.Schema = cmp.Or(name.Schema, strings.ToLower(cmp.Or(r.options["hive-database"], r.options["hcatalog-database"])))
	return name, err
}

func (d *tableDestination) check() (err error) {
	if d.name, err = d.warehouseTable(); err != nil {
		return err
	}
	w, err := d.connect()
	if err != nil {
		return err
	}
	defer w.close()
	_, err = w.query(d.ctx, "SHOW COLUMNS FROM "+d.name.String(), nil)
	switch d.exists = err == nil; {
	case sqlerr.HasCode(err, sqlerr.UndefinedTable):
		return nil
	case d.exists && (d.has("create-hive-table") || d.has("create-hcatalog-table")):
		return fmt.Errorf("the table %s already exists", d.name)
	case d.exists && d.options["incremental"] == "lastmodified" && !d.has("merge-key") && !d.has("append"):
		return fmt.Errorf("%s exists, so --incremental lastmodified needs --merge-key or --append", d.name)
	}
	return err
}

func quoteFolded(name string) string { return client.Quote(strings.ToLower(name)) }

func lowerNames(columns []column) []string {
	names := namesOf(columns)
	for i := range names {
		names[i] = strings.ToLower(names[i])
	}
	return names
}

// declaredTypes gives each column's type in the table: its own, unless --map-column-hive has another.
func (d *tableDestination) declaredTypes(columns []column) ([]string, error) {
	declared := make([]string, len(columns))
	for i, c := range columns {
		declared[i] = client.Type(c.Type)
	}
	if !d.has("map-column-hive") {
		return declared, nil
	}
	for _, mapping := range splitOutsideBrackets(d.options["map-column-hive"]) {
		name, spelled, _ := strings.Cut(mapping, "=")
		// Sqoop makes users write the comma of a DECIMAL as %2C.
		spelled, _ = url.PathUnescape(spelled)
		at := indexOf(columns, name)
		t, err := parser.Type(spelled, dialect.Hive)
		if at < 0 || err != nil {
			return nil, fmt.Errorf("--map-column-hive needs imported columns with types, and not %s", mapping)
		}
		declared[at] = client.Type(t)
	}
	return declared, nil
}

func sameKeys(a, b string, keys []string, quote func(string) string) string {
	terms := make([]string, len(keys))
	for i, name := range keys {
		terms[i] = fmt.Sprintf("%s.%s = %s.%[2]s", a, quote(name), b)
	}
	return strings.Join(terms, " AND ")
}

func (d *tableDestination) script(columns []column, source string) (string, error) {
	declared, err := d.declaredTypes(columns)
	if err != nil {
		return "", err
	}
	names, table, key := lowerNames(columns), d.name.String(), strings.ToLower(d.options["hive-partition-key"])
	if slices.Contains(names, key) {
		return "", fmt.Errorf("the partition key %s is also an imported column", key)
	}
	var script, definitions, values []string
	for i, name := range names {
		definitions, values = append(definitions, client.Quote(name)+" "+declared[i]), append(values, "CAST("+client.Quote(name)+" AS "+declared[i]+")")
	}
	partitioned, partition := "", ""
	if key != "" {
		partitioned = " PARTITIONED BY (" + client.Quote(key) + " text)"
		partition = " PARTITION (" + client.Quote(key) + " = " + standardLiteral([]byte(d.options["hive-partition-value"])) + ")"
	}
	if !d.exists {
		script = append(script, "CREATE TABLE "+table+" ("+strings.Join(definitions, ", ")+")"+partitioned)
	}
	if source == "" {
		return strings.Join(script, ";"), nil
	}
	rows := "SELECT " + strings.Join(values, ", ") + " FROM " + source
	if keys := d.list("merge-key"); keys != nil {
		script = append(script, fmt.Sprintf("DELETE FROM %s AS old WHERE EXISTS (SELECT 1 FROM (%s) AS fresh (%s) WHERE %s)",
			table, rows, client.Names(names), sameKeys("old", "fresh", keys, quoteFolded)))
	}
	verb := "INSERT INTO "
	if d.has("hive-overwrite") {
		verb = "INSERT OVERWRITE TABLE "
	}
	return strings.Join(append(script, verb+table+partition+" ("+client.Names(names)+") "+rows), ";"), nil
}

func (d *tableDestination) publish(p plan, parts []part, record func(*journal.Txn) error) error {
	return d.withParts(parts, func(w *warehouse, source string) error {
		script, err := d.script(p.Columns, source)
		if err != nil {
			return err
		}
		return w.commit(d.ctx, script, record)
	})
}

// withParts lets SQL read copies of staged Parquet files, through source. That is "" if there are none.
func (r *run) withParts(parts []part, use func(w *warehouse, source string) error) (err error) {
	w, err := r.connect()
	if err != nil {
		return err
	}
	defer w.close()
	if len(parts) == 0 {
		return use(w, "")
	}
	folder := path.Join(dfs.Home(r.call.User.Name), ".staging", rand.Text())
	defer func() {
		removed := r.FS.Update(context.WithoutCancel(r.ctx), r.who(), func(editor *dfs.Editor) error { return editor.Remove(folder, true) })
		if removed != nil && !errors.Is(removed, dfs.ErrNotFound) {
			r.report("%s could not be removed: %v", folder, removed)
		}
	}()
	if r.intoTable() {
		err = r.FS.Update(r.ctx, r.who(), func(editor *dfs.Editor) error {
			return cmp.Or(editor.Mkdirs(folder), addParts(editor, folder, asParquet, parts))
		})
	} else {
		// A staged file can be published only once, and these are still to go to their folder.
		err = r.copyParts(folder, parts)
	}
	if err != nil {
		return err
	}
	return use(w, "read_parquet("+client.Literal(folder)+")")
}

func (r *run) copyParts(folder string, parts []part) error {
	for i, staged := range parts {
		file, err := storage.StagedRef("new rows", staged.Receipt)
		if err != nil {
			return err
		}
		content, err := r.store().Stream(r.ctx, file)
		if err != nil {
			return err
		}
		err = r.FS.Create(r.ctx, r.who(), fmt.Sprintf("%s/%d%s", folder, i, asParquet), content, dfs.CreateOptions{})
		if content.Close(); err != nil {
			return err
		}
	}
	return nil
}
