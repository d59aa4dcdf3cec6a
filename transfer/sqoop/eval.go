package sqoop

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"skep/sql/types"
)

// eval prints a result in Sqoop's frame, without cutting values short.
func (r *run) eval(db database) error {
	const maxRows = 100_000
	query := r.options["query"]
	verb := strings.ToLower(cmp.Or(strings.Fields(query)...))
	if slices.Contains([]string{"insert", "update", "delete", "merge", "replace"}, verb) {
		if r.source.Product == hsqldb {
			return errReadOnlyScript
		}
		rows, err := db.exec(r.ctx, query)
		return r.printLines([]string{fmt.Sprintf("%d row(s) updated.", rows)}, err)
	}
	var rows []row
	columns, err := db.query(r.ctx, query, func(values row) error {
		if rows = append(rows, slices.Clone(values)); len(rows) > maxRows {
			return fmt.Errorf("eval shows at most %d rows: use import", maxRows)
		}
		for i, value := range values {
			rows[len(rows)-1][i] = slices.Clone(value)
		}
		return nil
	})
	if err != nil || len(columns) == 0 {
		return err
	}
	return r.printLines(framed(columns, rows), nil)
}

func framed(columns []column, rows []row) []string {
	lines := slices.Repeat([]string{"|"}, 1+len(rows))
	for c, described := range columns {
		cells, width := []string{described.Name}, utf8.RuneCountInString(described.Name)
		for _, values := range rows {
			cell := string(values[c])
			if values[c] == nil {
				cell = "(null)"
			} else if described.Type.Kind == types.KindBinary {
				cell = fmt.Sprintf("% x", cell)
			}
			cells, width = append(cells, cell), max(width, utf8.RuneCountInString(cell))
		}
		for i, cell := range cells {
			lines[i] += " " + cell + strings.Repeat(" ", width-utf8.RuneCountInString(cell)) + " |"
		}
	}
	rule := strings.Repeat("-", utf8.RuneCountInString(lines[0]))
	return slices.Concat([]string{rule, lines[0], rule}, lines[1:], []string{rule})
}
