package text

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"skep/exec/files"
	"skep/exec/vector"
	"skep/sql/sqlerr"
)

// MaxRecordBytes is the longest line, or CSV record, that is read.
const MaxRecordBytes = 64 << 20

var (
	errLongRecord = sqlerr.New(sqlerr.ProgramLimitExceeded, "the record is longer than %d MiB", MaxRecordBytes>>20)
	// ErrOpenQuote ends a CSV file that stops inside quotes.
	ErrOpenQuote = sqlerr.New(sqlerr.BadFileFormat, "a quoted field is never closed")
	// ErrOpenJSON ends a JSON file that stops inside a value.
	ErrOpenJSON = sqlerr.New(sqlerr.BadFileFormat, "the file ends inside a JSON value")
)

// records cuts a stream into lines, CSV records or JSON values.
type records struct {
	source io.Reader
	format *files.TextFormat
	// unread is a window on buffer.
	buffer, unread []byte
	ended          bool
	// offset and line place the start of unread; line counts from 1 at the start of the stream.
	offset, line int64
	// inArray is set between the brackets of a JSON file that is one array.
	inArray bool
}

func (r *records) newline() byte {
	if r.format.Checked != nil && r.format.Checked.CarriageReturns {
		return '\r'
	}
	return '\n'
}

func (r *records) consume(size, lines int) {
	r.unread, r.offset, r.line = r.unread[size:], r.offset+int64(size), r.line+int64(lines)
}

func (r *records) fill() error {
	if len(r.unread) > MaxRecordBytes {
		return errLongRecord
	}
	if 2*len(r.unread) > len(r.buffer) {
		r.buffer = slices.Grow(r.buffer[:0], 2*len(r.buffer))[:2*len(r.buffer)]
	}
	filled := copy(r.buffer, r.unread)
	for filled < len(r.buffer) && !r.ended {
		n, err := r.source.Read(r.buffer[filled:])
		if filled, r.ended = filled+n, errors.Is(err, io.EOF); err != nil && !r.ended {
			return err
		}
	}
	r.unread = r.buffer[:filled]
	return nil
}

// skipByteOrderMark is for the start of a file.
func (r *records) skipByteOrderMark() error {
	if err := r.fill(); err != nil {
		return err
	}
	if bytes.HasPrefix(r.unread, []byte("\xff\xfe")) || bytes.HasPrefix(r.unread, []byte("\xfe\xff")) {
		return sqlerr.Unsupported("UTF-16 text").WithHint("Convert the file to UTF-8.")
	}
	rest := bytes.TrimPrefix(r.unread, []byte("\xef\xbb\xbf"))
	r.offset, r.unread = int64(len(r.unread)-len(rest)), rest
	return nil
}

// next returns a record without its line ending, or io.EOF. The record may be changed, and lasts until the next call.
func (r *records) next() ([]byte, error) {
	if r.format.JSON && r.format.Checked != nil && r.format.Checked.Serial {
		return r.nextValue()
	}
	for {
		end, inQuotes, lines := bytes.IndexByte(r.unread, r.newline()), false, 1
		if r.format.CSV && (end < 0 && r.ended || end >= 0 && !r.plainlyClosed(r.unread[:end])) {
			end, inQuotes, lines = r.findUnquotedNewline()
		}
		consumed := end + 1
		switch {
		case end >= 0:
		case !r.ended:
			if err := r.fill(); err != nil {
				return nil, err
			}
			continue
		case inQuotes:
			return nil, ErrOpenQuote
		case len(r.unread) == 0:
			return nil, io.EOF
		default:
			end, consumed = len(r.unread), len(r.unread)
		}
		record := r.unread[:end]
		if r.consume(consumed, lines); end > 0 && record[end-1] == '\r' {
			record = record[:end-1]
		}
		return record, nil
	}
}

// plainlyClosed reports that a line leaves no quote open, in the usual cases and without a look at every byte.
func (r *records) plainlyClosed(line []byte) bool {
	quote, escape, between := r.format.Quote, r.format.Escape, separator(r.format, 0)
	for rest := line; ; {
		opening := bytes.IndexByte(rest, quote)
		if opening < 0 {
			return len(rest) == len(line) || escape == 0 || bytes.IndexByte(line, escape) < 0
		}
		closing := bytes.IndexByte(rest[opening+1:], quote)
		if closing < 0 || opening > 0 && rest[opening-1] != between {
			return false
		}
		rest = rest[opening+closing+2:]
	}
}

func (r *records) findUnquotedNewline() (at int, inQuotes bool, lines int) {
	state, newline := newCSVState(r.format), r.newline()
	for i, c := range r.unread {
		if c == newline {
			if lines++; !state.inQuotes {
				return i, false, lines
			}
		}
		state.step(c)
	}
	return -1, state.inQuotes, lines
}

// nextValue cuts JSON that is one array of values, or values one after another, however they are laid out.
func (r *records) nextValue() ([]byte, error) {
	for {
		for len(r.unread) > 0 {
			c := r.unread[0]
			if c > ' ' && c != ',' && (c != '[' || r.inArray) && (c != ']' || !r.inArray) {
				break
			}
			r.inArray = c == '[' || r.inArray && c != ']'
			r.consume(1, vector.Bit(c == '\n'))
		}
		if end := valueEnd(r.unread); end > 0 {
			record := r.unread[:end]
			r.consume(end, bytes.Count(record, []byte{'\n'}))
			return record, nil
		}
		switch {
		case r.ended && (r.inArray || len(r.unread) > 0):
			return nil, ErrOpenJSON
		case r.ended:
			return nil, io.EOF
		}
		if err := r.fill(); err != nil {
			return nil, err
		}
	}
}

// valueEnd finds where brackets balance, or where a line without any ends. It gives 0 if text stops before that.
func valueEnd(text []byte) int {
	depth, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case inString:
			inString, i = c != '"', i+vector.Bit(c == '\\')
		case c == '"':
			inString = true
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']' || c == '\n' && depth == 0:
			if depth--; depth <= 0 {
				return i + 1
			}
		}
	}
	return 0
}

// csvState follows a record byte by byte. A quote is special only in a field that begins with one.
type csvState struct {
	separator, quote, escape byte
	skipsSpaces              bool

	started, quoted, inQuotes bool
	afterEscape, afterQuote   bool
}

func newCSVState(format *files.TextFormat) csvState {
	state := csvState{separator: separator(format, 0), quote: format.Quote, escape: format.Escape}
	state.skipsSpaces = format.Checked != nil && format.Checked.Trim
	if state.escape == state.quote {
		state.escape = 0
	}
	return state
}

// step says whether a byte belongs to the field's value, and whether it ends the field.
func (s *csvState) step(c byte) (kept, ends bool) {
	afterEscape, afterQuote, started := s.afterEscape, s.afterQuote, s.started
	s.afterEscape, s.afterQuote, s.started = false, false, true
	switch {
	case c == 0 && s.separator != 0, afterEscape && (c == s.quote || c == s.escape):
	case c == ' ' && s.skipsSpaces && c != s.separator && (!started || afterQuote):
		s.started = started
		return false, false
	case c == s.escape && c != 0:
		s.afterEscape = true
		return false, false
	case c == s.quote && s.inQuotes:
		s.inQuotes, s.afterQuote = false, true
		return false, false
	case c == s.quote && (!started || afterQuote):
		s.inQuotes, s.quoted = true, true
		return afterQuote, false
	case c == s.separator && !s.inQuotes:
		s.started = false
		return false, true
	}
	return true, false
}
