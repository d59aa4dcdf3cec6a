package mysqldump

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// maxStatementBytes is MySQL's default max_allowed_packet.
const maxStatementBytes = 64 << 20

var (
	errCutShort      = errors.New("the dump is cut short")
	errLongStatement = fmt.Errorf("a statement is longer than %d MiB", maxStatementBytes>>20)
)

// splitter cuts a script into statements, as the mysql client does.
type splitter struct {
	lines     *bufio.Scanner
	line      int
	rest      []byte
	delimiter []byte
	// begun and completed say that mysqldump's first and last comments have been seen.
	begun, completed bool
}

func newSplitter(r io.Reader) *splitter {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxStatementBytes)
	// Unlike ScanLines, this keeps a carriage return, which may be inside a string.
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if end := bytes.IndexByte(data, '\n'); end >= 0 {
			return end + 1, data[:end+1], nil
		} else if atEOF && len(data) > 0 {
			return len(data), data, nil
		}
		return 0, nil, nil
	})
	return &splitter{lines: lines, delimiter: []byte(";")}
}

// next gives a statement and its first line, or io.EOF. Block comments are kept, since they may hold statements.
func (s *splitter) next() (statement []byte, line int, err error) {
	var closing []byte // of the string or comment that is open
	for {
		if len(s.rest) == 0 && !s.nextLine(len(statement) == 0) {
			switch {
			case errors.Is(s.lines.Err(), bufio.ErrTooLong):
				return nil, s.line + 1, errLongStatement
			case s.lines.Err() != nil:
				return nil, s.line, s.lines.Err()
			case closing != nil || len(trimComments(statement)) > 0 || s.begun && !s.completed:
				return nil, s.line, errCutShort
			}
			return nil, s.line, io.EOF
		}
		if len(statement) == 0 {
			s.rest, line = bytes.TrimLeft(s.rest, " \t\r\n\ufeff"), s.line
		}
		end, ended := s.scan(&closing)
		if statement = append(statement, s.rest[:end]...); len(statement) > maxStatementBytes {
			return nil, line, errLongStatement
		}
		if s.rest = s.rest[end:]; ended {
			s.rest = s.rest[len(s.delimiter):]
			return statement, line, nil
		}
		if len(s.rest) > 0 && len(statement) > 0 {
			statement = append(statement, '\n') // in place of a comment
		}
		s.rest = nil
	}
}

func (s *splitter) nextLine(betweenStatements bool) bool {
	if !s.lines.Scan() {
		return false
	}
	s.rest, s.line = s.lines.Bytes(), s.line+1
	if words := bytes.Fields(s.rest[:min(len(s.rest), 40)]); betweenStatements && len(words) == 2 && bytes.EqualFold(words[0], []byte("delimiter")) {
		s.delimiter, s.rest = bytes.Clone(words[1]), nil
	}
	s.begun = s.begun || bytes.HasPrefix(s.rest, []byte("-- MySQL dump")) || bytes.HasPrefix(s.rest, []byte("-- MariaDB dump"))
	s.completed = s.completed || bytes.HasPrefix(s.rest, []byte("-- Dump completed"))
	return true
}

// scan finds where the line's part of a statement ends, and reports whether the delimiter follows.
func (s *splitter) scan(closing *[]byte) (end int, ended bool) {
	for ; end < len(s.rest); end++ {
		switch rest, c := s.rest[end:], s.rest[end]; {
		case *closing != nil && c == '\\' && ((*closing)[0] == '\'' || (*closing)[0] == '"'):
			end++
		case *closing != nil:
			if c == (*closing)[0] && bytes.HasPrefix(rest, *closing) {
				end, *closing = end+len(*closing)-1, nil
			}
		case c == s.delimiter[0] && bytes.HasPrefix(rest, s.delimiter):
			return end, true
		case c == '\'' || c == '"' || c == '`':
			*closing = []byte{c}
		case c == '/' && bytes.HasPrefix(rest, []byte("/*")) && !bytes.HasPrefix(rest, []byte("/*!")):
			end, *closing = end+1, []byte("*/")
		case c == '#' || c == '-' && bytes.HasPrefix(rest, []byte("--")) && (len(rest) == 2 || rest[2] <= ' '):
			return end, false
		}
	}
	return len(s.rest), false
}

// trimComments drops the comments before a statement, those that only MySQL runs too.
func trimComments(statement []byte) []byte {
	for {
		if statement = bytes.TrimSpace(statement); !bytes.HasPrefix(statement, []byte("/*")) {
			return statement
		}
		_, rest, closed := bytes.Cut(statement, []byte("*/"))
		if !closed {
			return statement
		}
		statement = rest
	}
}
