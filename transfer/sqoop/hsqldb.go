package sqoop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"skep/sql/types"
)

// scriptDatabase is an HSQLDB file database. Its script lists the rows of its MEMORY tables as SQL, so they are put in
// temporary tables, and Skep answers the queries.
type scriptDatabase struct {
	*warehouse
	// keys has each table's primary key, by its name as the script spells it.
	keys map[string][]string
}

const scriptName = `("[^"]+"|\w+)`

var (
	scriptTable  = regexp.MustCompile(`^CREATE (?:(\w+) )?TABLE (?:\w+\.)?` + scriptName + `\((.*)\)$`)
	scriptInsert = regexp.MustCompile(`^INSERT INTO (?:\w+\.)?` + scriptName + ` VALUES(\(.*\))$`)
	scriptColumn = regexp.MustCompile(`^` + scriptName + ` (\w+)(\([\d,]+\))?`)
	scriptKey    = regexp.MustCompile(`PRIMARY KEY\(([^)]*)\)`)
	scriptEscape = regexp.MustCompile(`(?:\\u[0-9a-fA-F]{4})+`)
	scriptTypes  = map[string]string{
		"TINYINT": "smallint", "SMALLINT": "smallint", "INTEGER": "int", "INT": "int", "BIGINT": "bigint", "DOUBLE": "float8", "FLOAT": "float8",
		"REAL": "float8", "BOOLEAN": "boolean", "DATE": "date", "TIMESTAMP": "timestamp", "DECIMAL": "decimal", "NUMERIC": "decimal",
		"VARCHAR": "text", "CHAR": "text", "CHARACTER": "text", "LONGVARCHAR": "text", "VARCHAR_IGNORECASE": "text", "TIME": "text",
	}
)

func (r *run) openScript(name string) (database, error) {
	script, err := r.readLocal(name + ".script")
	if err != nil {
		return nil, err
	}
	if r.call.Files[name+".log"] != "" {
		if log, err := r.readLocal(name + ".log"); err != nil || strings.TrimSpace(log) != "" {
			return nil, cmp.Or(err, fmt.Errorf("%s.log holds changes that the script lacks: SHUTDOWN the database first", name))
		}
	}
	w, err := r.connect()
	if err != nil {
		return nil, err
	}
	db := scriptDatabase{w, map[string][]string{}}
	if err := db.load(r.ctx, script); err != nil {
		db.close()
		return nil, fmt.Errorf("%s.script: %w", name, err)
	}
	return db, nil
}

func unescapeScript(line string) string {
	return scriptEscape.ReplaceAllStringFunc(line, func(escapes string) string {
		var units []uint16
		for digits := range strings.SplitSeq(escapes[len(`\u`):], `\u`) {
			unit, _ := strconv.ParseUint(digits, 16, 16) // the pattern has made sure
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	})
}

func (db scriptDatabase) load(ctx context.Context, script string) error {
	rows := map[string][]string{}
	for line := range strings.Lines(script) {
		line = strings.TrimRight(line, "\r\n")
		if insert := scriptInsert.FindStringSubmatch(line); insert != nil {
			rows[insert[1]] = append(rows[insert[1]], unescapeScript(insert[2]))
		} else if table := scriptTable.FindStringSubmatch(unescapeScript(line)); table != nil {
			if err := db.create(ctx, table[1], strings.Trim(table[2], `"`), table[3]); err != nil {
				return err
			}
		}
	}
	const rowsAtOnce = 5000
	for table, all := range rows {
		// HSQLDB's own tables have rows in the script, and no definition.
		if _, defined := db.keys[strings.Trim(table, `"`)]; !defined {
			continue
		}
		for some := range slices.Chunk(all, rowsAtOnce) {
			if _, err := db.exec(ctx, "INSERT INTO "+db.quote(strings.Trim(table, `"`))+" VALUES "+strings.Join(some, ",")); err != nil {
				return err
			}
		}
	}
	return nil
}

func (db scriptDatabase) create(ctx context.Context, kind, table, body string) error {
	if kind != "" && kind != "MEMORY" {
		return fmt.Errorf("%s is a %s table, whose rows are not in the script", table, kind)
	}
	var columns, key []string
	for _, item := range splitOutsideBrackets(body) {
		if listed := scriptKey.FindStringSubmatch(item); listed != nil {
			key = strings.Split(strings.ReplaceAll(listed[1], `"`, ""), ",")
		}
		parts := scriptColumn.FindStringSubmatch(item)
		if parts == nil || parts[1] == "CONSTRAINT" || parts[1] == "PRIMARY" || parts[1] == "FOREIGN" {
			continue
		}
		name, spelled := strings.Trim(parts[1], `"`), scriptTypes[parts[2]]
		if spelled == "" {
			return fmt.Errorf("column %s of %s has the type %s, which is not read", name, table, parts[2])
		}
		if spelled == "decimal" {
			spelled += cmp.Or(parts[3], "(38,10)")
		}
		if columns = append(columns, db.quote(name)+" "+spelled); strings.HasSuffix(item, "PRIMARY KEY") {
			key = []string{name}
		}
	}
	db.keys[table] = key
	_, err := db.exec(ctx, "CREATE TEMPORARY TABLE "+db.quote(table)+" ("+strings.Join(columns, ", ")+")")
	return err
}

// splitOutsideBrackets parts a list at the commas that are in no brackets or quotes.
func splitOutsideBrackets(list string) (items []string) {
	depth, quoted, start := 0, false, 0
	for i, c := range list {
		switch {
		case c == '\'':
			quoted = !quoted
		case quoted:
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == ',' && depth == 0:
			items, start = append(items, strings.TrimSpace(list[start:i])), i+1
		}
	}
	return append(items, strings.TrimSpace(list[start:]))
}

func (db scriptDatabase) primaryKey(_ context.Context, table string) ([]string, error) {
	if key, found := db.keys[table]; found {
		return key, nil
	}
	return db.keys[strings.ToUpper(table)], nil
}

func (db scriptDatabase) tables(context.Context) ([]string, error) {
	return slices.Sorted(maps.Keys(db.keys)), nil
}

// quote folds a name as Skep does one without quotes, so that queries find it.
func (scriptDatabase) quote(name string) string { return quoteFolded(name) }

func (scriptDatabase) literal(value []byte, _ types.Type) string { return standardLiteral(value) }

var errReadOnlyScript = errors.New("an HSQLDB database can only be read")
