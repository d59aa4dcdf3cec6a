package engine

import (
	"context"
	"encoding/json"
	"slices"

	"skep/exec/convert"
	"skep/exec/vector"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

func holdsInterval(t types.Type) bool {
	return t.IsInterval() || slices.ContainsFunc(t.Fields, func(field types.Field) bool { return holdsInterval(field.Type) })
}

// withTypes serves export_types. The protocol has no types for nested values, so they go as JSON, after a notice that
// gives their types by column.
func (x *execution) withTypes(result *Result, err error) (*Result, error) {
	if err != nil || !x.settings.exportTypes {
		return result, err
	}
	exact, formatters := map[int]types.Type{}, map[int]convert.Formatter{}
	result.Columns = slices.Clone(result.Columns)
	for i, column := range result.Columns {
		if t := column.Type; t.IsNested() && !holdsInterval(t) || t.Kind == types.KindTimestampTZ {
			exact[i], formatters[i], result.Columns[i].Type = storable(t), convert.Style{}.JSONFormatter(t), types.String
		}
	}
	message, err := json.Marshal(exact)
	x.notify(&sqlerr.Error{Code: sqlerr.ExportTypes, Message: string(message)})
	produce := result.produce
	result.produce = func(ctx context.Context, receive func(*vector.Batch) error) error {
		return produce(ctx, func(batch *vector.Batch) error {
			out := &vector.Batch{Len: batch.Len, Columns: slices.Clone(batch.Columns)}
			for c, format := range formatters {
				in, text := batch.Columns[c], vector.New(types.String)
				text.Reset(batch.Len)
				for i := range batch.Len {
					text.SetAppended(i, format(text.Data, in, i))
				}
				text.AddNulls(in.Nulls)
				out.Columns[c] = text
			}
			return receive(out)
		})
	}
	return result, err
}
