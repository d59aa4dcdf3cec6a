// Package export writes a query's result, as it comes over the wire, in a format that other programs read.
package export

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"skep/exec/convert"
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

// Write copies a result, and counts its rows. exportTypes is the notice that the setting of that name sent before it, or "".
func Write(out io.Writer, format string, result *pgconn.ResultReader, exportTypes string) (rows int64, err error) {
	if format == "csv" {
		return writeCSV(out, result)
	}
	var columns []files.Column
	var parsers []convert.Parser
	batch := &vector.Batch{}
	var sentAsJSON map[int]types.Type
	if err := json.Unmarshal([]byte(cmp.Or(exportTypes, "{}")), &sentAsJSON); err != nil {
		return 0, err
	}
	for i, field := range result.FieldDescriptions() {
		t, isJSON := sentAsJSON[i]
		parse := text.JSONParser
		if !isJSON {
			t, parse = typeOf(field), convert.Rules{}.Parser
		}
		columns, parsers = append(columns, files.Column{Name: field.Name, Type: t}), append(parsers, parse(t))
		batch.Columns = append(batch.Columns, vector.New(t))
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
	for ; err == nil && result.NextRow(); rows++ {
		for c, value := range result.Values() {
			if batch.Len == 0 {
				batch.Columns[c].Reset(vector.BatchSize)
			}
			if column := batch.Columns[c]; value == nil {
				column.SetNull(batch.Len)
			} else if !parsers[c](column, batch.Len, convert.View(value)) {
				return rows, fmt.Errorf("column %s: %w", columns[c].Name, convert.TextError(string(value), columns[c].Type))
			}
		}
		if batch.Len++; batch.Len == vector.BatchSize {
			err = w.Write(batch)
			batch.Len = 0
		}
	}
	// A result that has failed gets no footer, so that a part of it cannot be taken for the whole.
	if _, failure := result.Close(); err != nil || failure != nil {
		return rows, err
	}
	last := vector.NewBatch(batch.Types())
	last.Slice(batch, 0, batch.Len)
	if err = w.Write(last); err == nil {
		_, err = w.Close()
	}
	return rows, err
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

var (
	truths      = [2][]byte{[]byte("false"), []byte("true")}
	needsQuotes = [256]bool{',': true, '"': true, '\r': true, '\n': true}
)

func appendCSV(line, value []byte) []byte {
	if value == nil || len(value) > 0 && string(value) != `\N` && !slices.ContainsFunc(value, func(c byte) bool { return needsQuotes[c] }) {
		return append(line, value...)
	}
	line = append(line, '"')
	for at := bytes.IndexByte(value, '"'); at >= 0; at = bytes.IndexByte(value, '"') {
		line, value = append(append(line, value[:at+1]...), '"'), value[at+1:]
	}
	return append(append(line, value...), '"')
}

// writeCSV follows RFC 4180. NULL is an empty field, and an empty text is "".
func writeCSV(out io.Writer, result *pgconn.ResultReader) (rows int64, err error) {
	fields := result.FieldDescriptions()
	var line []byte
	write := func(values [][]byte) error {
		line = line[:0]
		for _, value := range values {
			line = append(appendCSV(line, value), ',')
		}
		line[len(line)-1] = '\n'
		_, err := out.Write(line)
		return err
	}
	row := make([][]byte, len(fields))
	for c, field := range fields {
		row[c] = []byte(field.Name)
	}
	for err = write(row); err == nil && result.NextRow(); rows++ {
		for c, value := range result.Values() {
			if row[c] = value; value != nil && pgtypes.OID(fields[c].DataTypeOID) == pgtypes.Bool {
				row[c] = truths[vector.Bit(string(value) == "t")]
			}
		}
		err = write(row)
	}
	return rows, err
}
