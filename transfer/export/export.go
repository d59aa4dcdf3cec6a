// Package export writes a query's result, as it comes over the wire, in a format that other programs read.
package export

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"skep/exec/convert"
	"skep/exec/exchange"
	"skep/exec/files"
	"skep/exec/format/parquet"
	"skep/exec/format/text"
	"skep/exec/vector"
	"skep/sql/pgtypes"
	"skep/sql/types"
)

// Formats lists what Write takes.
var Formats = []string{"csv", "json", "parquet", "arrow", "arrows"}

// IsBinary reports whether a format is unfit for a terminal, and holds only one result.
func IsBinary(format string) bool { return format == "parquet" || strings.HasPrefix(format, "arrow") }

// Write copies a result, and counts its rows.
func Write(out io.Writer, format string, result *pgconn.ResultReader) (rows int64, err error) {
	if format == "csv" {
		return writeCSV(out, result)
	}
	var fields []types.Field
	read := readBlocks
	if described, isBlocks := strings.CutPrefix(result.FieldDescriptions()[0].Name, pgtypes.BlocksPrefix); !isBlocks {
		read = readText
		for _, field := range result.FieldDescriptions() {
			fields = append(fields, types.Field{Name: field.Name, Type: typeOf(field)})
		}
	} else if err := json.Unmarshal([]byte(described), &fields); err != nil {
		return 0, err
	}
	columns := make([]files.Column, len(fields))
	for c, field := range fields {
		columns[c] = files.Column{Name: field.Name, Type: field.Type}
	}
	var w interface {
		Write(*vector.Batch) error
		Close() ([]types.ColumnStats, error)
	} = parquet.NewWriter(out, columns, files.Format{Compression: "snappy"}) // which every reader has
	switch format {
	case "json":
		w = text.NewWriter(out, columns, files.Format{Text: &files.TextFormat{JSON: true}})
	case "arrow", "arrows":
		w, err = newArrowWriter(out, columns, format == "arrows")
	}
	if err == nil {
		err = read(result, func(batch *vector.Batch) error {
			rows += int64(batch.Len)
			return w.Write(batch)
		})
	}
	// A result that has failed gets no footer, so that a part of it cannot be taken for the whole.
	if _, failure := result.Close(); err == nil && failure == nil {
		_, err = w.Close()
	}
	return rows, err
}

func readBlocks(result *pgconn.ResultReader, emit func(*vector.Batch) error) error {
	for result.NextRow() {
		block, err := exchange.Decode(result.Values()[0])
		if err == nil {
			err = emit(block.Batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readText reads the few rows of a statement that is no query, such as SHOW.
func readText(result *pgconn.ResultReader, emit func(*vector.Batch) error) error {
	fields := result.FieldDescriptions()
	for result.NextRow() {
		row := &vector.Batch{Len: 1}
		for c, text := range result.Values() {
			value, t := types.NullValue, typeOf(fields[c])
			if text != nil {
				var err error
				if value, err = (convert.Rules{}).Parse(string(text), t); err != nil {
					return fmt.Errorf("column %s: %w", fields[c].Name, err)
				}
			}
			row.Columns = append(row.Columns, vector.Of(t, value))
		}
		if err := emit(row); err != nil {
			return err
		}
	}
	return nil
}

// typeOf keeps as text what the wire gives no structure to, and intervals, which other programs spell differently.
func typeOf(field pgconn.FieldDescription) types.Type {
	builtin, isArray, found := pgtypes.Find(pgtypes.OID(field.DataTypeOID))
	switch t := builtin.Held; {
	case !found || t.IsInterval() || t.IsText() && !isArray || t.Kind == types.KindDecimal && isArray:
		return types.String
	case t.Kind == types.KindDecimal:
		return pgtypes.NumericOf(field.TypeModifier)
	case isArray:
		return types.Array(t)
	default:
		return t
	}
}
