package console

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"skep/sql/sqlerr"
	"skep/sql/types"
)

// readRequest picks rows of a system table.
type readRequest struct {
	Table string
	// Where lists, by column, the values of which a row must have one, spelt as the answer spells them.
	Where map[string][]string
	// Search is words that must each be in some text column, in any case.
	Search string
	// Newest names a column of times or integers to sort by, from the greatest down.
	Newest        string
	Offset, Limit uint
}

type readAnswer struct {
	Columns []column    `json:"columns"`
	Rows    [][]*string `json:"rows"`
	// Total counts the rows before Offset and Limit.
	Total int `json:"total"`
}

type row = []types.Value

func (c *Console) read(call *call) error {
	given, err := readJSON[readRequest](call.request)
	if err != nil {
		return err
	}
	session, err := c.config.Engine.Connect(c.client(call, map[string]string{}))
	if err != nil {
		return err
	}
	defer session.Close()
	equal := map[string]string{}
	for name, values := range given.Where {
		if len(values) == 1 {
			equal[name] = values[0]
		}
	}
	fields, rows, err := session.ReadSystemTable(call.ctx, given.Table, equal)
	if err != nil {
		return err
	}
	if rows, err = given.pick(fields, rows); err != nil {
		return err
	}
	answer := readAnswer{Columns: describeColumns(fields), Rows: [][]*string{}, Total: len(rows)}
	rows = rows[min(given.Offset, uint(len(rows))):]
	for _, values := range rows[:min(cmp.Or(given.Limit, math.MaxUint), uint(len(rows)))] {
		texts := make([]*string, len(fields))
		for i, value := range values {
			if !value.Null {
				texts[i] = new(spell(value, fields[i].Type))
			}
		}
		answer.Rows = append(answer.Rows, texts)
	}
	writeJSON(call.response, http.StatusOK, answer)
	return nil
}

func (r readRequest) pick(fields []types.Field, rows []row) ([]row, error) {
	find := func(name string) (int, error) {
		if i := slices.IndexFunc(fields, func(field types.Field) bool { return field.Name == name }); i >= 0 {
			return i, nil
		}
		return 0, sqlerr.New(sqlerr.UndefinedColumn, "sys.%s has no column %q", r.Table, name)
	}
	for name, wanted := range r.Where {
		i, err := find(name)
		if err != nil {
			return nil, err
		}
		rows = slices.DeleteFunc(rows, func(values row) bool {
			return values[i].Null || !slices.Contains(wanted, spell(values[i], fields[i].Type))
		})
	}
	// A dot parts words too, so that schema.table finds a table.
	for word := range strings.FieldsSeq(strings.ReplaceAll(strings.ToLower(r.Search), ".", " ")) {
		matches := func(value types.Value) bool { return strings.Contains(strings.ToLower(value.Bytes), word) }
		rows = slices.DeleteFunc(rows, func(values row) bool { return !slices.ContainsFunc(values, matches) })
	}
	if r.Newest != "" {
		i, err := find(r.Newest)
		if err != nil {
			return nil, err
		}
		slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(b[i].Int, a[i].Int) })
	}
	return rows, nil
}

// spell writes a value of one of the few types that system tables have, so that JavaScript and SQL both read it.
func spell(value types.Value, t types.Type) string {
	switch {
	case t.Kind == types.KindBoolean:
		return strconv.FormatBool(value.Int != 0)
	case t.Kind == types.KindDate:
		return time.Unix(0, 0).UTC().AddDate(0, 0, int(value.Int)).Format(time.DateOnly)
	case t.IsDatetime():
		return time.UnixMicro(value.Int).UTC().Format(time.RFC3339Nano)
	case t.IsInteger():
		return strconv.FormatInt(value.Int, 10)
	case t.IsFloating():
		return strconv.FormatFloat(value.Float, 'g', -1, 64)
	}
	return value.Bytes
}
