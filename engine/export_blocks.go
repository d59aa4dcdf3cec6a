package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"skep/exec/convert"
	"skep/exec/exchange"
	"skep/exec/vector"
	"skep/sql/pgtypes"
	"skep/sql/types"
)

// exportBlockBytes is about the most that one row of blocks carries.
const exportBlockBytes = 16 << 20

func holdsInterval(t types.Type) bool {
	return t.IsInterval() || slices.ContainsFunc(t.Fields, func(field types.Field) bool { return holdsInterval(field.Type) })
}

// asBlocks serves export_blocks. The protocol has no types for nested values, and spelling each value costs more than most
// queries, so each row is a batch as the shuffle encodes it. The name of its one column describes the batch's.
func (x *execution) asBlocks(result *Result, err error) (*Result, error) {
	if err != nil || !x.settings.exportBlocks {
		return result, err
	}
	columns, converted := slices.Clone(result.Columns), &vector.Batch{}
	converters := make([]convert.Caster, len(columns))
	for c, column := range columns {
		if columns[c].Type, converters[c], err = exported(column.Type, x.style()); err != nil {
			return nil, err
		}
		converted.Columns = append(converted.Columns, vector.New(columns[c].Type))
	}
	described, err := json.Marshal(columns)
	produce := result.produce
	result.Columns = []types.Field{{Name: pgtypes.BlocksPrefix + string(described), Type: types.String}}
	result.produce = func(ctx context.Context, receive func(*vector.Batch) error) error {
		var encoded bytes.Buffer
		return produce(ctx, func(batch *vector.Batch) error {
			converted.Len = batch.Len
			for c, run := range converters {
				if err := run.Run(batch.Columns[c], converted.Columns[c]); err != nil {
					return err
				}
			}
			return sendBlocks(converted, &encoded, receive)
		})
	}
	return result, err
}

// exported gives a type that files have. Intervals become text, since other programs store them differently.
func exported(t types.Type, style convert.Style) (types.Type, convert.Caster, error) {
	if !holdsInterval(t) {
		caster, err := convert.Rules{}.Caster(t, storable(t))
		return storable(t), caster, err
	}
	format := style.Formatter(t)
	return types.String, func(in, out *vector.Vector) error {
		for i := range in.Len {
			out.SetAppended(i, format(out.Data, in, i))
		}
		return nil
	}, nil
}

func sendBlocks(rows *vector.Batch, encoded *bytes.Buffer, receive func(*vector.Batch) error) error {
	block := exchange.Copy(rows)
	if rows.Len > 1 && block.Batch.Size() > exportBlockBytes {
		half := vector.NewBatch(rows.Types())
		half.Slice(rows, 0, rows.Len/2)
		if err := sendBlocks(half, encoded, receive); err != nil {
			return err
		}
		half.Slice(rows, rows.Len/2, rows.Len)
		return sendBlocks(half, encoded, receive)
	}
	encoded.Reset()
	if err := block.Encode(encoded); err != nil {
		return err
	}
	whole := &vector.Vector{Type: types.String, Len: 1, Spans: []vector.Span{{Len: uint32(encoded.Len())}}, Data: encoded.Bytes()}
	return receive(&vector.Batch{Len: 1, Columns: []*vector.Vector{whole}})
}
