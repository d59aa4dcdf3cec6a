package sqoop

import (
	"context"
	"time"

	"skep/engine"
	"skep/exec/convert"
	"skep/exec/vector"
	"skep/internal/journal"
	"skep/sql/types"
)

// warehouse is a session of Skep itself, with the caller's rights.
type warehouse struct{ session *engine.Session }

func (r *run) connect() (*warehouse, error) {
	settings := map[string]string{"dialect": "postgres", "timezone": "UTC", "hive.variable.substitute": "false", "application_name": "sqoop"}
	session, err := r.Engine.Connect(engine.Client{Principal: r.call.User, Settings: settings})
	return &warehouse{session}, err
}

func (w *warehouse) close() { w.session.Close() }

func (w *warehouse) query(ctx context.Context, sql string, visit func(row) error) (columns []column, _ error) {
	err := w.session.Run(ctx, sql, func(result *engine.Result) error {
		formatters := make([]convert.Formatter, len(result.Columns))
		for i, field := range result.Columns {
			columns, formatters[i] = append(columns, column{Name: field.Name, Type: field.Type}), formatterOf(field.Type)
		}
		if visit == nil {
			return nil
		}
		values, texts := make(row, len(columns)), make(row, len(columns))
		return result.Stream(func(batch *vector.Batch) error {
			for _, v := range batch.Columns {
				v.Flatten()
			}
			for n := range batch.Len {
				for i, v := range batch.Columns {
					if values[i] = nil; !v.IsNull(n) {
						texts[i] = formatters[i](append(texts[i][:0], 0)[:0], v, n)
						values[i] = texts[i]
					}
				}
				if err := visit(values); err != nil {
					return err
				}
			}
			return nil
		})
	})
	return columns, err
}

// formatterOf leaves the offset out of a time in UTC, since MySQL would not take it.
func formatterOf(t types.Type) convert.Formatter {
	if t.Kind == types.KindBinary {
		return func(dst []byte, v *vector.Vector, i int) []byte { return append(dst, v.Bytes(i)...) }
	}
	if t.Kind == types.KindTimestampTZ {
		t = types.Timestamp
	}
	return convert.Style{Zone: time.UTC}.Formatter(t)
}

func (w *warehouse) exec(ctx context.Context, sql string) (rows int64, _ error) {
	err := w.session.Run(ctx, sql, func(result *engine.Result) error {
		rows = result.Rows
		return nil
	})
	return rows, err
}

// commit runs a script as one transaction, with what record writes to the journal.
func (w *warehouse) commit(ctx context.Context, script string, record func(*journal.Txn) error) error {
	return w.session.RunAndRecord(ctx, script, func(*engine.Result) error { return nil }, record)
}
