// Package join builds hash tables and probes them.
package join

import (
	"math"
	"slices"
	"sync"

	"skep/exec/keys"
	"skep/exec/operator"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/internal/memory"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// Table is a join's build side. It never changes, so the tasks of a worker share it.
type Table struct {
	spec plan.JoinTable
	// Len counts the rows, and bytes is what they take as a table.
	Len   int
	bytes int64
	// rows is nil if they did not fit in memory.
	rows *vector.Batch
	// dictionaries has each plain string column without its NULLs. A probe emits row numbers into it, and copies no string.
	dictionaries []*vector.Vector
	hasNullKey   bool

	// These are made on first use, since many tables need only some of them.
	index   func() (*keys.Index, []int32)
	lookup  func() *lookup
	filters []func() *keys.Filter
}

// lookup finds the rows of a key. Those of id i are members[starts[i]:starts[i+1]]; if no key repeats, starts is nil and
// members[i] is the row, or keys.Missing. Nil members stands for 0, 1, 2, ...
type lookup struct {
	starts, members []int32
	band            *bandIndex
}

// Input visits the blocks of a join's build side, in the same order each time.
type Input func(visit func(*vector.Batch) error) error

// tableBytes is what a block's rows take in a table, with their slots, ids and chains.
func tableBytes(block *vector.Batch) int64 { return block.Size() + 32*int64(block.Len) }

// Build reads an input into a table. If the rows do not fit in memory, the table only describes them.
func Build(task *operator.Task, spec plan.JoinTable, read Input, account *memory.Account) (*Table, error) {
	summary, fits := &Table{spec: spec}, true
	var blocks []*vector.Batch
	err := read(func(block *vector.Batch) error {
		if summary.count(block); spec.MaxBytes > 0 && summary.bytes > spec.MaxBytes {
			return sqlerr.New(sqlerr.BroadcastTooLarge, "a table is too large to broadcast, so the job starts again with a shuffle").WithDetail("%d", spec.ID)
		}
		if fits = fits && summary.Len < math.MaxInt32 && task.Fits(account, summary.bytes); fits {
			blocks = append(blocks, block)
		} else {
			blocks = nil
			account.Close()
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if !fits {
		return summary, nil
	}
	return newTable(spec, blocks), nil
}

func (t *Table) count(block *vector.Batch) {
	t.Len, t.bytes = t.Len+block.Len, t.bytes+tableBytes(block)
	for _, key := range t.spec.Keys {
		t.hasNullKey = t.hasNullKey || slices.Contains(block.Columns[key].Nulls, true)
	}
}

func newTable(spec plan.JoinTable, blocks []*vector.Batch) *Table {
	t := &Table{spec: spec, dictionaries: make([]*vector.Vector, len(spec.Types))}
	for _, block := range blocks {
		t.count(block)
	}
	rows := t.Len
	t.rows = concatenate(spec, blocks, rows)
	for c, column := range t.rows.Columns {
		if column.Type.Layout() == types.LayoutBytes && column.Dict == nil {
			t.dictionaries[c] = (&vector.Vector{Type: column.Type, Len: rows, Spans: column.Spans, Data: column.Data}).Lasting()
		}
	}
	keyColumns := &vector.Batch{Len: rows}
	for k, key := range spec.Keys {
		column := t.rows.Columns[key]
		keyColumns.Columns = append(keyColumns.Columns, column)
		t.filters = append(t.filters, sync.OnceValue(func() *keys.Filter {
			if spec.NullSafe[k] && slices.Contains(column.Nulls, true) {
				return nil
			}
			if len(spec.Keys) == 1 {
				index, _ := t.index()
				return index.Filter(column)
			}
			return keys.NewFilter(column)
		}))
	}
	t.index = sync.OnceValues(func() (*keys.Index, []int32) { return keys.NewIndex(keyColumns, spec.NullSafe) })
	t.lookup = sync.OnceValue(func() *lookup {
		l := newLookup(t.index())
		if spec.Band != nil && l.starts != nil {
			l.band = newBandIndex(t.rows, spec.Band)
		}
		return l
	})
	return t
}

// maxCodedStrings is the most string columns that keep their own codes. With more, it is cheaper that all of them share
// one code, the row's number.
const maxCodedStrings = 2

// concatenate keeps the codes of a column if all the blocks have them from one dictionary.
func concatenate(spec plan.JoinTable, blocks []*vector.Batch, rows int) *vector.Batch {
	all := vector.NewBatch(spec.Types)
	all.Len = rows
	strings := 0
	for _, t := range spec.Types {
		strings += vector.Bit(t.Layout() == types.LayoutBytes)
	}
	for c, column := range all.Columns {
		coded, bytes := strings <= maxCodedStrings, 0
		for _, block := range blocks {
			part := block.Columns[c]
			if coded = coded && part.Dict != nil && part.Dict == blocks[0].Columns[c].Dict; part.Dict == nil {
				bytes += len(part.Data)
			}
		}
		if len(blocks) == 1 && (coded || blocks[0].Columns[c].Dict == nil) {
			all.Columns[c] = blocks[0].Columns[c]
			continue
		}
		if !coded {
			column.Reserve(rows, bytes)
		}
		for _, block := range blocks {
			if coded {
				column.Keep(block.Columns[c], nil)
			} else {
				column.Append(block.Columns[c].View())
			}
		}
	}
	return all
}

func newLookup(index *keys.Index, ids []int32) *lookup {
	l := &lookup{}
	inOrder := len(ids) == index.Len()
	for row := 0; inOrder && row < len(ids); row++ {
		inOrder = ids[row] == int32(row)
	}
	if inOrder {
		return l
	}
	// Counts are kept two places up, so that filling members leaves each start where it belongs.
	starts, unique := make([]int32, index.Len()+2), true
	for _, id := range ids {
		if id != keys.Missing {
			unique = unique && starts[id+2] == 0
			starts[id+2]++
		}
	}
	if unique {
		clear(starts)
		for row, id := range ids {
			starts[id+1] = int32(row) + 1
		}
		l.members = starts[1:]
		for id := range l.members {
			l.members[id]--
		}
		return l
	}
	for id := range index.Len() {
		starts[id+2] += starts[id+1]
	}
	l.starts, l.members = starts, make([]int32, starts[index.Len()+1])
	for row, id := range ids {
		if id != keys.Missing {
			l.members[starts[id+1]] = int32(row)
			starts[id+1]++
		}
	}
	return l
}

// Filter passes the values of one key. It is nil if NULL is one of them, or the rows are not in memory.
func (t *Table) Filter(key int) *keys.Filter {
	if t.rows == nil {
		return nil
	}
	return t.filters[key]()
}

// gather makes out the given rows of a column.
func (t *Table) gather(out *vector.Vector, column int, rows []int32) {
	source := t.rows.Columns[column]
	out.Type = source.Type
	if t.dictionaries[column] == nil {
		out.Gather(source, rows)
		return
	}
	copy(out.ResetCodes(len(rows), t.dictionaries[column]), rows)
	if source.Nulls != nil {
		out.GatherNulls(source.Nulls, rows)
	}
}
