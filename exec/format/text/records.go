package text

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"skep/exec/files"
	"skep/sql/sqlerr"
)

// MaxRecordBytes is the longest line, or CSV record, that is read.
const MaxRecordBytes = 64 << 20

var (
	errLongRecord = sqlerr.New(sqlerr.ProgramLimitExceeded, "the record is longer than %d MiB", MaxRecordBytes>>20)
	errOpenQuote  = sqlerr.New(sqlerr.BadFileFormat, "a quoted field is never closed")
)

// records cuts a stream into lines, or into CSV records if it has a quote.
type records struct {
	source io.Reader
	format *files.TextFormat
	// unread is a window on buffer.
	buffer, unread []byte
	ended          bool
	// offset and line place the start of unread; line counts from 1 at the start of the stream.
	offset, line int64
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
	for {
		end, inQuotes, lines := bytes.IndexByte(r.unread, '\n'), false, 1
		if r.format.CSV && (end < 0 || bytes.IndexByte(r.unread[:end], r.format.Quote) >= 0) {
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
			return nil, errOpenQuote
		case len(r.unread) == 0:
			return nil, io.EOF
		default:
			end, consumed = len(r.unread), len(r.unread)
		}
		record := r.unread[:end]
		r.unread, r.offset, r.line = r.unread[consumed:], r.offset+int64(consumed), r.line+int64(lines)
		if end > 0 && record[end-1] == '\r' {
			record = record[:end-1]
		}
		return record, nil
	}
}

func (r *records) findUnquotedNewline() (at int, inQuotes bool, lines int) {
	state := newCSVState(r.format)
	for i, c := range r.unread {
		if c == '\n' {
			if lines++; !state.inQuotes {
				return i, false, lines
			}
		}
		state.step(c)
	}
	return -1, state.inQuotes, lines
}

// csvState follows a record byte by byte. A quote is special only in a field that begins with one.
type csvState struct {
	separator, quote, escape byte

	started, quoted, inQuotes bool
	afterEscape, afterQuote   bool
}

func newCSVState(format *files.TextFormat) csvState {
	state := csvState{separator: separator(format, 0), quote: format.Quote, escape: format.Escape}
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
