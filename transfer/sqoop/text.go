package sqoop

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	textfile "skep/exec/format/text"

	"skep/sql/sqlerr"
)

const defaultNull = "null"

// textFormat is Sqoop's delimited text. Escape and Enclose are zero when there is none.
type textFormat struct {
	Field, Line, Escape, Enclose byte
	EncloseAll                   bool
	NullString, NullOther        string
}

// textFormatOf reads the options for writing or, with the prefix "input-", for reading, which default to the former.
func textFormatOf(o options, prefix string) (f textFormat, err error) {
	value := func(name string) (string, bool) {
		if o.has(prefix + name) {
			return o[prefix+name], true
		}
		return o[name], o.has(name)
	}
	f = textFormat{Field: ',', Line: '\n', NullString: defaultNull, NullOther: defaultNull}
	if o.has("mysql-delimiters") {
		f.Escape, f.Enclose = '\\', '\''
	}
	for _, setting := range []struct {
		name string
		into *byte
	}{
		{"fields-terminated-by", &f.Field}, {"lines-terminated-by", &f.Line}, {"escaped-by", &f.Escape},
		{"optionally-enclosed-by", &f.Enclose}, {"enclosed-by", &f.Enclose},
	} {
		if text, given := value(setting.name); given {
			character, ok := parseCharacter(text)
			if *setting.into = character; !ok {
				return f, fmt.Errorf(`--%s needs one ASCII character, or an escape such as \t or \001`, setting.name)
			}
		}
	}
	_, f.EncloseAll = value("enclosed-by")
	for name, into := range map[string]*string{"null-string": &f.NullString, "null-non-string": &f.NullOther} {
		// Sqoop puts the text into Java source, so users double its backslashes.
		if text, given := value(name); given {
			*into = strings.ReplaceAll(text, `\\`, `\`)
		}
	}
	if f.Field == f.Line || f.Field != 0 && (f.Field == f.Escape || f.Field == f.Enclose) {
		err = errors.New("the character between fields must differ from the other special ones")
	}
	return f, err
}

func parseCharacter(text string) (byte, bool) {
	if len(text) > 2 && (text[0] == '\'' || text[0] == '"') && text[len(text)-1] == text[0] {
		text = text[1 : len(text)-1]
	}
	if len(text) == 1 {
		return text[0], text[0] < 0x80
	}
	escape, escaped := strings.CutPrefix(text, `\`)
	if at := strings.Index(`btnr\'"`, escape); escaped && len(escape) == 1 && at >= 0 {
		return "\b\t\n\r\\'\""[at], true
	}
	code, err := strconv.ParseUint(strings.Replace(escape, "u", "0x", 1), 0, 7)
	return byte(code), escaped && err == nil && (escape[0] == '0' || escape[0] == 'u')
}

// appendField refuses a value that could not be read back, where Sqoop would write it and shift the fields.
func (f textFormat) appendField(line, value []byte, name string) ([]byte, error) {
	// A reader takes a CR before a line break, and a byte order mark at the start, for no part of a value.
	isDelimiter := func(at int) bool {
		c := value[at]
		return c == f.Field || c == f.Line || c == '\r' && f.Line == '\n' && at == len(value)-1 || at == 0 && len(line) == 0 && bytes.HasPrefix(value, []byte("\ufeff"))
	}
	enclosed := f.Enclose != 0 && f.EncloseAll
	if looksNull := string(value) == defaultNull && f.NullString == defaultNull; looksNull && (f.Enclose == 0 || f.EncloseAll) {
		return nil, sqlerr.New(sqlerr.DataException, "a value of column %s is the text %q, which would be read back as NULL", name, value).
			WithHint(`Add --null-string '\\N', or use --as-parquetfile or --hive-import.`)
	} else if looksNull {
		enclosed = true
	}
	for at := 0; f.Enclose != 0 && !enclosed && at < len(value); at++ {
		enclosed = isDelimiter(at) || value[at] == f.Enclose
	}
	if enclosed {
		line = append(line, f.Enclose)
	}
	for at, c := range value {
		switch {
		case f.Escape != 0 && (c == f.Escape || enclosed && c == f.Enclose || !enclosed && isDelimiter(at)):
			line = append(line, f.Escape)
		case enclosed && c == f.Enclose:
			line = append(line, c)
		case !enclosed && isDelimiter(at):
			return nil, sqlerr.New(sqlerr.DataException, "a value of column %s holds the delimiter %q, so the file could not be read back", name, c).
				WithHint(`Add --optionally-enclosed-by '"' or --escaped-by '\\', choose other delimiters, or use --as-parquetfile or --hive-import.`)
		}
		line = append(line, c)
	}
	if enclosed {
		line = append(line, f.Enclose)
	}
	return line, nil
}

// record is a line of text. Its slices are valid until the next one is read.
type record struct {
	line   int
	fields [][]byte
	// raw holds each field as it is written, by which a NULL is known, and whole all the record.
	raw   [][]byte
	whole []byte
}

// readRecords passes over a byte order mark, the CR of a CRLF, and an empty line where there are several fields.
func (f textFormat) readRecords(in io.Reader, width int, visit func(*record) error) error {
	buffer, r := bufio.NewReader(in), &record{}
	if start, _ := buffer.Peek(3); string(start) == "\ufeff" {
		_, _ = buffer.Discard(3) // they are in the buffer
	}
	for lines, ended := 0, false; !ended; {
		r.line, r.whole = lines+1, r.whole[:0]
		for whole := false; !whole; {
			piece, err := buffer.ReadSlice(f.Line)
			if r.whole = append(r.whole, piece...); len(r.whole) > textfile.MaxRecordBytes {
				return fmt.Errorf("line %d: the record is longer than %d MiB", r.line, textfile.MaxRecordBytes>>20)
			}
			if errors.Is(err, bufio.ErrBufferFull) {
				continue
			}
			if lines, ended = lines+1, err != nil; ended && err != io.EOF { //nolint:errorlint // A wrapped EOF is a file cut short.
				return err
			}
			// Inside quotes, only a line with one in it can end the record.
			if lines > r.line && !ended && f.Enclose != 0 && f.Escape == 0 && bytes.IndexByte(piece, f.Enclose) < 0 {
				continue
			}
			if whole = f.split(r); !whole && ended {
				return fmt.Errorf("line %d: the file ends inside a field", r.line)
			}
		}
		if len(r.whole) == 0 || width > 1 && len(r.raw) == 1 && len(r.raw[0]) == 0 {
			continue
		}
		var err error
		if len(r.fields) != width {
			err = fmt.Errorf("there are %d fields for %d columns", len(r.fields), width)
		} else {
			err = visit(r)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", r.line, err)
		}
	}
	return nil
}

// split finds a record's fields, and reports whether it is whole.
func (f textFormat) split(r *record) bool {
	r.fields, r.raw = r.fields[:0], r.raw[:0]
	text, values := r.whole, make([]byte, 0, len(r.whole))
	start, valueStart, enclosed := 0, 0, false
	end := func(at int) {
		r.fields, r.raw = append(r.fields, values[valueStart:]), append(r.raw, text[start:at])
		start, valueStart = at+1, len(values)
	}
	for i := 0; i < len(text); i++ {
		c, isLast := text[i], i+1 == len(text)
		switch {
		case f.Escape != 0 && f.Escape != f.Enclose && c == f.Escape, enclosed && c == f.Enclose && !isLast && text[i+1] == c:
			if i++; isLast || i+1 == len(text) && text[i] == f.Line {
				return false
			}
			values = append(values, text[i])
		case f.Enclose != 0 && c == f.Enclose && (enclosed || i == start):
			enclosed = !enclosed
		case enclosed:
			values = append(values, c)
		case c == f.Line || f.Line == '\n' && f.Field != '\r' && c == '\r' && i+2 == len(text) && text[i+1] == '\n':
			end(i)
			return true
		case c == f.Field:
			end(i)
		default:
			values = append(values, c)
		}
	}
	end(len(text))
	return !enclosed
}

func (f textFormat) null(isText bool) string {
	if isText {
		return f.NullString
	}
	return f.NullOther
}

// value gives nil for NULL. As in Sqoop, an empty field is NULL unless its column is text.
func (f textFormat) value(r *record, i int, isText bool) []byte {
	null := f.null(isText)
	if string(r.raw[i]) == null || string(r.fields[i]) == null && (!isText || f.EncloseAll) || !isText && len(r.fields[i]) == 0 {
		return nil
	}
	return r.fields[i]
}
