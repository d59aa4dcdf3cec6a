package vector

// maxKeptDictionary bounds the dictionaries that outlive their owner, whose memory is then no longer counted.
const maxKeptDictionary = 8 << 20

// Keep is AppendRows, or Append if rows is nil, except that it stores only codes for as long as all rows come from one
// dictionary. Nothing but Keep may add to v afterwards.
func (v *Vector) Keep(source *Vector, rows []int32) {
	n := len(rows)
	if rows == nil {
		n = source.Len
	}
	if v.Len == 0 && source.Dict != nil && source.Dict.Size() <= maxKeptDictionary {
		v.ResetCodes(0, source.Dict)
	}
	if v.Dict != nil && v.Dict != source.Dict {
		*v = *v.Plain()
	}
	if v.Dict == nil {
		v.appendPicked(source, rows, 0, n)
		return
	}
	first := v.Len
	v.extendNulls(n)
	v.own.codes = Extend(v.Codes, n)
	v.Codes, v.Spans = v.own.codes, nil
	pick(v.Codes[first:], source.Codes, rows, 0)
	if source.Nulls != nil {
		pick(v.WritableNulls()[first:], source.Nulls, rows, 0)
	}
}

// Plain gives v, or a copy of it if it has a dictionary. It does not change v, so it is safe on one that is shared.
func (v *Vector) Plain() *Vector {
	if v.Dict == nil {
		return v
	}
	plain := New(v.Type)
	plain.Append(v.View())
	return plain
}

// View gives the same rows in a vector that one goroutine may Flatten, though v is shared.
func (v *Vector) View() *Vector {
	view := &Vector{Type: v.Type}
	view.Slice(v, 0, v.Len)
	return view
}

// Keep calls Keep on every column.
func (b *Batch) Keep(source *Batch, rows []int32) {
	if b.Len += len(rows); rows == nil {
		b.Len += source.Len
	}
	for i, column := range b.Columns {
		column.Keep(source.Columns[i], rows)
	}
}

// KeptSize is Size for rows that Keep may at any time have to spell out.
func (b *Batch) KeptSize() int64 {
	size := b.Size()
	for _, column := range b.Columns {
		if column.Dict != nil {
			size += int64(column.Len) * int64(4+len(column.Data)/max(column.Dict.Len, 1))
		}
	}
	return size
}
