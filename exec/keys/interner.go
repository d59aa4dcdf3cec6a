package keys

import (
	"skep/exec/vector"
	"skep/sql/types"
)

// interner numbers the strings of one column. A dictionary's entries are looked up once, and then known by their codes.
type interner struct {
	table   table
	scratch Scratch
	ids     []int32
	numbers []int64
	view    vector.Vector

	dict     *vector.Vector
	dictRows int
	byCode   []int32
}

func newInterner() *interner {
	return &interner{table: table{keys: vector.NewBatch([]types.Type{types.Binary})}, view: vector.Vector{Type: types.Binary}}
}

// tooManyFor reports whether hashing the column along with the other keys would now be cheaper.
func (n *interner) tooManyFor(column *vector.Vector) bool {
	if column.Dict != nil && column.Dict.Len <= 16*maxInterned {
		return n.table.keys.Len > 64*maxInterned
	}
	return n.table.keys.Len > maxInterned
}

// knowsDictionary reports whether byCode is ready for the column. It makes it once enough rows have used the dictionary.
func (n *interner) knowsDictionary(column *vector.Vector) bool {
	if column.Dict == nil {
		return false
	}
	if column.Dict != n.dict {
		n.dict, n.dictRows, n.byCode = column.Dict, 0, n.byCode[:0]
	}
	if n.dictRows += column.Len; len(n.byCode) == 0 && n.dictRows >= n.dict.Len && n.dict.Len <= 16*maxInterned {
		n.byCode = append(n.byCode, n.look(n.dict)...)
	}
	return len(n.byCode) > 0
}

func (n *interner) look(column *vector.Vector) []int32 {
	n.view.Slice(column, 0, column.Len)
	n.ids = vector.Resize(n.ids, column.Len)
	n.table.look(&vector.Batch{Len: column.Len, Columns: []*vector.Vector{&n.view}}, n.ids, true, &n.scratch)
	return n.ids
}

// number gives each row's number; those of NULLs mean nothing.
func (n *interner) number(column *vector.Vector) []int64 {
	n.numbers = vector.Resize(n.numbers, column.Len)
	if n.knowsDictionary(column) {
		for i, code := range column.Codes {
			n.numbers[i] = int64(n.byCode[code])
		}
		return n.numbers
	}
	for i, id := range n.look(column) {
		n.numbers[i] = int64(id)
	}
	return n.numbers
}
