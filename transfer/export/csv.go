package export

import (
	"bytes"
	"io"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"skep/exec/vector"
	"skep/sql/pgtypes"
)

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
