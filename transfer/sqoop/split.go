package sqoop

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"skep/sql/types"
)

// conditions is the place in a query that each task's condition takes.
const conditions = "$CONDITIONS"

// selection is the rows to import: a query with conditions in it, and what holds for every task.
type selection struct {
	r       *run
	db      database
	query   string
	filters []string
	columns []column
}

func (r *run) selectionOf(db database) (*selection, error) {
	s := &selection{r: r, db: db, query: strings.TrimRight(r.options["query"], "; \t\r\n")}
	if s.query == "" {
		s.query = "SELECT " + cmp.Or(quoteAll(db, r.list("columns")), "*") + " FROM " + tableName(db, r.options["table"]) + " WHERE " + conditions
	}
	if where := r.options["where"]; where != "" {
		s.filters = append(s.filters, where+"\n")
	}
	var err error
	s.columns, err = db.query(r.ctx, s.where("1 = 0"), nil)
	return s, err
}

func (s *selection) condition(more ...string) string {
	return "((" + strings.Join(slices.Concat([]string{"1 = 1"}, s.filters, more), ") AND (") + "))"
}

func (s *selection) where(more ...string) string {
	return strings.ReplaceAll(s.query, conditions, s.condition(more...))
}

// key is a column by which rows are picked.
type key struct {
	column
	// inside is how the query's condition names it. outside is how a query over from does.
	inside, outside, from string
}

// keyOf finds a column of the table, which need not be imported, or of the query's result.
func (s *selection) keyOf(name string) (k key, _ error) {
	columns := s.columns
	if s.r.has("table") {
		table := tableName(s.db, s.r.options["table"])
		var err error
		if columns, err = s.db.query(s.r.ctx, "SELECT * FROM "+table+" WHERE 1 = 0", nil); err != nil {
			return k, err
		}
		k.from = table + " WHERE " + s.condition()
	} else {
		k.inside, k.from = name, "("+s.where()+"\n) AS source WHERE 1 = 1"
		name = strings.Trim(name[strings.LastIndex(name, ".")+1:], "\"`")
	}
	at := indexOf(columns, name)
	if at < 0 {
		return k, fmt.Errorf("there is no column %s among %s", name, strings.Join(namesOf(columns), ", "))
	}
	k.column, k.outside = columns[at], s.db.quote(columns[at].Name)
	k.inside = cmp.Or(k.inside, k.outside)
	return k, nil
}

func (s *selection) compare(k key, operator, value string) string {
	return k.inside + " " + operator + " " + s.db.literal([]byte(value), k.Type)
}

// narrowToNew keeps the rows that have come since --last-value, and returns the value for the next run.
func (s *selection) narrowToNew() (next string, _ error) {
	k, err := s.keyOf(s.r.options["check-column"])
	if err != nil {
		return "", err
	}
	last, above, below, bound := s.r.options["last-value"], ">", "<=", "SELECT max("+k.outside+") FROM "+k.from
	switch byTime := s.r.options["incremental"] == "lastmodified"; {
	case byTime && !k.Type.IsDatetime():
		return "", fmt.Errorf("lastmodified needs a date or a timestamp, and %s is of type %s", k.Name, k.Type)
	case byTime && k.Type.Kind == types.KindDate:
		// Today's rows may still change, so they are taken again by the next run.
		above, bound = ">=", "SELECT current_date"
	case byTime && s.r.source.Product == mysql:
		above, below, bound = ">=", "<", "SELECT now()"
	case byTime:
		// Whole seconds, as a column may keep no more.
		above, below, bound = ">=", "<", "SELECT date_trunc('second', now())"
	case k.Type.Kind == types.KindString && s.r.source.Product != postgres:
		return "", fmt.Errorf("the check column %s is text, whose order need not be that of the rows' arrival", k.Name)
	}
	if next, err = oneValue(s.r.ctx, s.db, bound); next == "" || err != nil {
		s.filters = append(s.filters, "1 = 0")
		return last, err
	}
	if s.filters = append(s.filters, s.compare(k, below, next)); last == "" {
		return next, nil
	}
	s.filters = append(s.filters, s.compare(k, above, last))
	if above == ">=" {
		return next, nil
	}
	// If the newest rows have been deleted, the mark must not go back.
	newer, err := oneValue(s.r.ctx, s.db, bound+" AND "+k.outside+" > "+s.db.literal([]byte(last), k.Type))
	if newer == "" {
		next = last
	}
	return next, err
}

// split gives each task's query. Together they cover every row once, those with NULL in the split column too.
func (s *selection) split() ([]string, error) {
	name := s.r.options["split-by"]
	if s.r.mappers() == 1 && !s.r.has("boundary-query") || s.r.source.Product == hsqldb {
		return []string{s.where()}, nil
	}
	if name == "" && s.r.has("table") {
		primary, err := s.db.primaryKey(s.r.ctx, s.r.options["table"])
		if name = cmp.Or(primary...); err != nil {
			return nil, err
		}
	}
	if name == "" && s.r.has("autoreset-to-one-mapper") {
		return []string{s.where()}, nil
	} else if name == "" {
		return nil, errors.New("no primary key could be found to split the rows by: give --split-by or -m 1")
	}
	k, err := s.keyOf(name)
	if err != nil {
		return nil, err
	}
	cuts, err := s.cuts(k)
	if len(cuts) == 0 {
		return []string{s.where()}, err
	}
	queries := []string{s.where(s.compare(k, "<", cuts[0]) + " OR " + k.inside + " IS NULL")}
	for i := 1; i < len(cuts); i++ {
		queries = append(queries, s.where(s.compare(k, ">=", cuts[i-1]), s.compare(k, "<", cuts[i])))
	}
	return append(queries, s.where(s.compare(k, ">=", cuts[len(cuts)-1]))), err
}

// cuts gives, in order, the values at which the second and later tasks begin.
func (s *selection) cuts(k key) ([]string, error) {
	if k.Unordered {
		return nil, fmt.Errorf("rows cannot be split by %s, an ENUM or a SET: give another --split-by, or -m 1", k.Name)
	}
	whole := k.Type.IsInteger() || k.Type.Kind == types.KindDecimal && k.Type.Scale == 0
	var low, high string
	if bounds := s.r.options["boundary-query"]; whole || bounds != "" {
		_, err := s.db.query(s.r.ctx, cmp.Or(bounds, fmt.Sprintf("SELECT min(%s), max(%[1]s) FROM %s", k.outside, k.from)), func(r row) error {
			if len(r) != 2 {
				return errors.New("--boundary-query must give two values")
			}
			low, high = string(r[0]), string(r[1])
			return nil
		})
		if err != nil || low == "" || high == "" {
			return nil, err
		}
		if bounds != "" {
			// As in Sqoop, the bounds also choose the rows.
			s.filters = append(s.filters, s.compare(k, ">=", low)+" AND "+s.compare(k, "<=", high))
		}
	}
	if whole {
		return evenCuts(low, high, s.r.mappers()), nil
	}
	// Only the database knows the order of other types, so it picks the values.
	return firstColumn(s.r.ctx, s.db, fmt.Sprintf(`SELECT v FROM (SELECT %s AS v, row_number() OVER (ORDER BY %[1]s) - 1 AS place, count(*) OVER () AS total
		FROM %s AND %[1]s IS NOT NULL) AS ranked WHERE place > 0 AND mod(place * %[3]d, total) < %[3]d AND total >= %[3]d ORDER BY place`, k.outside, k.from, s.r.mappers()))
}

func evenCuts(lowest, highest string, tasks int) (cuts []string) {
	low, lowOK := new(big.Int).SetString(lowest, 10)
	high, highOK := new(big.Int).SetString(highest, 10)
	if !lowOK || !highOK {
		return nil
	}
	width := high.Add(high.Sub(high, low), big.NewInt(1))
	for i := 1; i < tasks; i++ {
		step := new(big.Int).Mul(width, big.NewInt(int64(i)))
		if step.Div(step, big.NewInt(int64(tasks))).Sign() > 0 {
			cuts = append(cuts, step.Add(step, low).String())
		}
	}
	return slices.Compact(cuts)
}
