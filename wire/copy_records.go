package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"skep/engine"
	"skep/sql/ast"
	"skep/sql/sqlerr"
)

// MaxRecordBytes bounds one row of COPY FROM.
const MaxRecordBytes = 64 << 20

// endOfData is the line with which older clients end their rows.
const endOfData = `\.`

var errRecordTooLong = sqlerr.New(sqlerr.ProgramLimitExceeded, "a row of COPY is longer than %d bytes", MaxRecordBytes)

func badCopyData(format string, args ...any) error {
	return sqlerr.New(sqlerr.BadFileFormat, format, args...)
}

// recordReader splits the input of COPY into records and fields.
type recordReader struct {
	input   *bufio.Reader
	options ast.CopyOptions
	// number counts the records begun, the header included.
	number int64

	// text holds the present record's values one after another, and ends says where each stops: negative for a NULL.
	text   []byte
	ends   []int
	line   []byte
	fields [][]byte
}

// next returns the fields of a record, nil for a NULL, which are valid until the next call. It ends with io.EOF.
func (r *recordReader) next() ([][]byte, error) {
	r.number++
	if r.text == nil {
		r.text = make([]byte, 0, 256)
	}
	r.text, r.ends, r.fields = r.text[:0], r.ends[:0], r.fields[:0]
	read := r.readText
	switch r.options.Format {
	case ast.CopyCSV:
		read = r.readCSV
	case ast.CopyBinary:
		read = r.readBinary
	}
	if r.number == 1 && r.options.Format != ast.CopyBinary {
		r.skipByteOrderMark()
	}
	if err := read(); err != nil {
		return nil, err
	}
	if len(r.ends) > engine.MaxColumns {
		return nil, sqlerr.New(sqlerr.TooManyColumns, "a row of COPY has more than %d fields", engine.MaxColumns)
	}
	if r.number == 1 && r.options.Header && r.options.Format != ast.CopyBinary {
		return r.next()
	}
	start := 0
	for _, end := range r.ends {
		if end < 0 {
			r.fields = append(r.fields, nil)
		} else {
			r.fields, start = append(r.fields, r.text[start:end]), end
		}
	}
	return r.fields, nil
}

// readLine returns a line with its terminator, if it has one.
func (r *recordReader) readLine() ([]byte, error) {
	for r.line = r.line[:0]; len(r.text) <= MaxRecordBytes; {
		piece, err := r.input.ReadSlice('\n')
		if err == nil && len(r.line) == 0 {
			return piece, nil
		}
		if r.line = append(r.line, piece...); len(r.line)+len(r.text) > MaxRecordBytes {
			break
		}
		if errors.Is(err, io.EOF) && len(r.line) > 0 {
			return r.line, nil
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return r.line, err
		}
	}
	return nil, errRecordTooLong
}

func withoutTerminator(line []byte) []byte {
	return bytes.TrimSuffix(bytes.TrimSuffix(line, []byte{'\n'}), []byte{'\r'})
}

func (r *recordReader) firstLine() ([]byte, error) {
	line, err := r.readLine()
	if err == nil && string(withoutTerminator(line)) == endOfData {
		return nil, io.EOF
	}
	return line, err
}

// byteOrderMark is what spreadsheets and Windows' editors put before UTF-8.
const byteOrderMark = "\uFEFF"

func (r *recordReader) skipByteOrderMark() {
	// An error comes again with the next read.
	if start, _ := r.input.Peek(len(byteOrderMark)); string(start) == byteOrderMark {
		_, _ = r.input.Discard(len(byteOrderMark))
	}
}

// endField closes the value that began at start in text. It stops counting once the record is sure to be refused.
func (r *recordReader) endField(start int, isNull bool) {
	if len(r.ends) > engine.MaxColumns {
		return
	}
	if isNull {
		r.text, r.ends = r.text[:start], append(r.ends, -1)
	} else {
		r.ends = append(r.ends, len(r.text))
	}
}

func (r *recordReader) readText() error {
	line, err := r.firstLine()
	if err != nil {
		return err
	}
	line = withoutTerminator(line)
	for i, rawStart, start := 0, 0, 0; ; i++ {
		switch {
		case i >= len(line) || line[i] == r.options.Delimiter:
			// NULL is recognised before escapes are, so that \\N is a value.
			r.endField(start, string(line[rawStart:i]) == r.options.Null)
			if rawStart, start = i+1, len(r.text); i >= len(line) {
				return nil
			}
		case line[i] != '\\':
			r.text = append(r.text, line[i])
		case i+1 == len(line):
			return badCopyData(`a line of COPY's text ends in a backslash; write a line break as \n`)
		default:
			c, length := unescape(line[i+1:])
			r.text, i = append(r.text, c), i+length
		}
	}
}

// unescape reads what follows a backslash, and says how long that is.
func unescape(rest []byte) (c byte, length int) {
	if letter := strings.IndexByte(escapeLetters, rest[0]); letter >= 0 {
		return escapedBytes[letter], 1
	}
	first, base := 0, 8
	if rest[0] == 'x' {
		first, base = 1, 16
	}
	for end := min(3, len(rest)); end > first && (base == 16 || rest[0] >= '0' && rest[0] <= '7'); end-- {
		if code, err := strconv.ParseUint(string(rest[first:end]), base, 16); err == nil {
			return byte(code), end
		}
	}
	return rest[0], 1
}

func (r *recordReader) readCSV() error {
	options := &r.options
	start, inQuotes, hadQuotes := 0, false, false
	endField := func() {
		r.endField(start, !hadQuotes && string(r.text[start:]) == options.Null)
		start, hadQuotes = len(r.text), false
	}
	for line, err := r.firstLine(); ; line, err = r.readLine() {
		if inQuotes && errors.Is(err, io.EOF) {
			return badCopyData("unterminated CSV quoted field")
		} else if err != nil {
			return err
		}
		body := withoutTerminator(line)
		for i := 0; i < len(body); i++ {
			switch c := body[i]; {
			case inQuotes && c == options.Escape && i+1 < len(body) && (body[i+1] == options.Quote || body[i+1] == options.Escape):
				i++
				r.text = append(r.text, body[i])
			case c == options.Quote:
				inQuotes, hadQuotes = !inQuotes, true
			case c == options.Delimiter && !inQuotes:
				endField()
			default:
				r.text = append(r.text, c)
			}
		}
		if !inQuotes {
			endField()
			return nil
		}
		r.text = append(r.text, line[len(body):]...)
	}
}

// take reads bytes of the binary format, and appends them to text.
func (r *recordReader) take(n int64) ([]byte, error) {
	if n+int64(len(r.text)) > MaxRecordBytes {
		return nil, errRecordTooLong
	}
	start := len(r.text)
	r.text = slices.Grow(r.text, int(n))[:start+int(n)]
	_, err := io.ReadFull(r.input, r.text[start:])
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = badCopyData("unexpected end of COPY's binary data")
	}
	return r.text[start:], err
}

// takeNumber reads a signed integer, and leaves text as it was.
func (r *recordReader) takeNumber(size int64) (n int64, err error) {
	data, err := r.take(size)
	if err != nil {
		return 0, err
	}
	r.text = r.text[:len(r.text)-len(data)]
	return signedInteger(data), nil
}

func (r *recordReader) readBinaryHeader() error {
	header, err := r.take(int64(len(binarySignature)) + 8)
	if err != nil {
		return err
	}
	// The upper half of the flags is for what a reader must understand.
	rest, signed := bytes.CutPrefix(header, []byte(binarySignature))
	if !signed || big.Uint16(rest) != 0 {
		return badCopyData("the data does not start as COPY's binary format does")
	}
	_, err = r.take(int64(big.Uint32(rest[4:])))
	r.text = r.text[:0]
	return err
}

func (r *recordReader) readBinary() error {
	if r.number == 1 {
		if err := r.readBinaryHeader(); err != nil {
			return err
		}
	}
	if _, err := r.input.Peek(1); err != nil {
		return err
	}
	count, err := r.takeNumber(2)
	if count == -1 {
		return io.EOF
	}
	for ; count > 0 && err == nil; count-- {
		var length int64
		start := len(r.text)
		if length, err = r.takeNumber(4); length < -1 {
			return badCopyData("a field of COPY's binary data has a negative length")
		} else if length > 0 {
			_, err = r.take(length)
		}
		r.endField(start, length == -1)
	}
	return err
}
