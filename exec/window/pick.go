package window

import (
	"cmp"
	"slices"

	"skep/exec/vector"
	"skep/sql/types"
)

// picker runs a function that gives its argument's value in some other row.
func (w *windower) picker(f *Function, ignoreNulls bool, args pageValues, framesOf pageFrames) (_ pageResult, err error) {
	var candidates *rowSet
	if ignoreNulls {
		candidates, err = w.notNull(args)
	}
	return func(page int) (*vector.Vector, error) {
		values, argsErr := args(page)
		frames, err := framesOf(page)
		if err = cmp.Or(argsErr, err); err != nil {
			return nil, err
		}
		// The pool has the page's values, then its defaults if there are any, then NULL, then values from other pages.
		pool, own := vector.New(values.Columns[0].Type), w.rowsOf(page)
		pool.Append(values.Columns[0])
		hasDefault := len(values.Columns) == 3
		if hasDefault {
			pool.Append(values.Columns[2])
		}
		pool.AppendValue(types.NullValue)
		picks := slices.Repeat([]int32{int32(pool.Len - 1)}, values.Len)
		var foreign []int32
		w.eachRow(page, func(at *place) {
			n := int64(1)
			if len(values.Columns) > 1 {
				if n = values.Columns[1].Ints[at.index]; values.Columns[1].IsNull(int(at.index)) {
					return
				}
			}
			switch row, found := f.pick(candidates, at, frames[at.index], n); {
			case found && row >= own.from && row < own.to:
				picks[at.index] = row - own.from
			case found:
				picks[at.index], foreign = row, append(foreign, at.index)
			case hasDefault:
				picks[at.index] = own.len() + at.index
			}
		})
		out := &vector.Vector{Type: pool.Type}
		if err = w.fetch(args, foreign, picks, pool); err == nil {
			out.Gather(pool, picks)
		}
		return out, err
	}, err
}

// fetch adds to the pool the rows that some picks name, and points those picks at them. It reads each page once.
func (w *windower) fetch(args pageValues, foreign, picks []int32, pool *vector.Vector) error {
	slices.SortFunc(foreign, func(a, b int32) int { return cmp.Compare(picks[a], picks[b]) })
	for len(foreign) > 0 {
		page := w.pageOf(picks[foreign[0]])
		values, err := args(page)
		if err != nil {
			return err
		}
		var rows []int32
		for held := w.rowsOf(page); len(foreign) > 0 && picks[foreign[0]] < held.to; foreign = foreign[1:] {
			rows = append(rows, picks[foreign[0]]-held.from)
			picks[foreign[0]] = int32(pool.Len + len(rows) - 1)
		}
		pool.AppendRows(values.Columns[0], rows)
	}
	return nil
}

func (w *windower) notNull(args pageValues) (*rowSet, error) {
	rows := &rowSet{}
	for page := range w.rows.Count() {
		values, err := args(page)
		if err != nil {
			return nil, err
		}
		first := w.rowsOf(page).from
		for row := range values.Len {
			if !values.Columns[0].IsNull(row) {
				rows.add(first + int32(row))
			}
		}
	}
	rows.seal(int32(w.rows.Rows))
	return rows, nil
}
