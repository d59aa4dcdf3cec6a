package wire

import (
	"bytes"

	"github.com/jackc/pgx/v5/pgproto3"

	"skep/engine"
	"skep/exec/convert"
	"skep/exec/vector"
	"skep/sql/ast"
	"skep/sql/types"
)

// binarySignature starts COPY's binary format. Flags and the length of an extension follow it, four bytes each.
const binarySignature = "PGCOPY\n\xff\r\n\x00"

func copyFormats(options ast.CopyOptions, columns int) (overall byte, each []uint16) {
	overall, each = byte(vector.Bit(options.Format == ast.CopyBinary)), make([]uint16, columns)
	for i := range each {
		each[i] = uint16(overall)
	}
	return overall, each
}

// sendCopy streams the rows of COPY TO STDOUT, one a message.
func (c *connection) sendCopy(result *engine.Result) error {
	options := *result.Copy
	response := &pgproto3.CopyOutResponse{}
	response.OverallFormat, response.ColumnFormatCodes = copyFormats(options, len(result.Columns))
	c.output.send(response)
	encoder := newRowEncoder(result, []int16{int16(response.OverallFormat)})
	appendRow := (&lineEncoder{options: options, columns: encoder.columns}).appendRow
	if options.Format == ast.CopyBinary {
		// A binary row is laid out as a DataRow is.
		encoder.message, appendRow = 'd', encoder.appendRow
		c.output.send(&pgproto3.CopyData{Data: append([]byte(binarySignature), make([]byte, 8)...)})
	} else if options.Header {
		c.sendCopyHeader(result.Columns, options)
	}
	if err := result.Stream(func(batch *vector.Batch) error { return c.output.sendRows(appendRow, batch) }); err != nil {
		return err
	}
	if options.Format == ast.CopyBinary {
		c.output.send(&pgproto3.CopyData{Data: []byte{0xff, 0xff}})
	}
	c.output.send(&pgproto3.CopyDone{})
	return nil
}

func (c *connection) sendCopyHeader(columns []types.Field, options ast.CopyOptions) {
	options.QuoteAll = false
	encoder, names := &lineEncoder{options: options}, &vector.Batch{Len: 1}
	for _, column := range columns {
		encoder.columns = append(encoder.columns, convert.Style{}.Formatter(types.String))
		names.Columns = append(names.Columns, vector.Of(types.String, types.Value{Bytes: column.Name}))
	}
	_ = c.output.sendRows(encoder.appendRow, names) // the error sticks, and stops the rows
}

// lineEncoder writes COPY's text and CSV.
type lineEncoder struct {
	options ast.CopyOptions
	columns []convert.Formatter
	value   []byte
}

func (e *lineEncoder) appendRow(dst []byte, batch *vector.Batch, row int) []byte {
	start := len(dst) + 1
	dst = append(dst, 'd', 0, 0, 0, 0)
	for i, format := range e.columns {
		if batch.Columns[i].IsNull(row) {
			dst = append(dst, e.options.Null...)
		} else if e.value = format(e.value[:0], batch.Columns[i], row); e.options.Format == ast.CopyCSV {
			dst = e.appendCSV(dst, e.value)
		} else {
			dst = e.appendText(dst, e.value)
		}
		dst = append(dst, e.options.Delimiter)
	}
	dst[len(dst)-1] = '\n'
	big.PutUint32(dst[start:], uint32(len(dst)-start))
	return dst
}

// The bytes that the text format writes as a backslash and a letter, and their letters.
const (
	escapedBytes  = "\b\f\n\r\t\v"
	escapeLetters = "bfnrtv"
)

func (e *lineEncoder) appendText(dst, value []byte) []byte {
	if rest, marked := bytes.CutPrefix(value, []byte(byteOrderMark)); marked {
		dst, value = append(dst, `\357\273\277`...), rest
	}
	for _, c := range value {
		switch {
		case c >= '\b' && c <= '\r':
			dst = append(dst, '\\', escapeLetters[bytes.IndexByte([]byte(escapedBytes), c)])
		case c == '\\' || c == e.options.Delimiter:
			dst = append(dst, '\\', c)
		default:
			dst = append(dst, c)
		}
	}
	return dst
}

func (e *lineEncoder) appendCSV(dst, value []byte) []byte {
	options := &e.options
	quoted := options.QuoteAll || string(value) == options.Null || string(value) == endOfData || bytes.HasPrefix(value, []byte(byteOrderMark))
	for i := 0; i < len(value) && !quoted; i++ {
		c := value[i]
		quoted = c == options.Delimiter || c == options.Quote || c == '\n' || c == '\r'
	}
	if !quoted {
		return append(dst, value...)
	}
	dst = append(dst, options.Quote)
	for _, c := range value {
		if c == options.Quote || c == options.Escape {
			dst = append(dst, options.Escape)
		}
		dst = append(dst, c)
	}
	return append(dst, options.Quote)
}
