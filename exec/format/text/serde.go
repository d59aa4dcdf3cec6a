package text

import (
	"bytes"
	"fmt"

	"skep/exec/convert"
	"skep/exec/files"
	"skep/exec/function/regex"
	"skep/exec/vector"
	"skep/sql/types"
)

// slot is a column of the file. Out is nil if the column is not wanted.
type slot struct {
	name           string
	out            *vector.Vector
	read, verbatim fieldReader
	refusals       incidents
}

// incidents counts something, and remembers its first occurrence.
type incidents struct {
	count, firstLine int64
	first            string
}

func (n *incidents) add(line int64, describe func() string) {
	if n.count++; n.count == 1 {
		n.firstLine, n.first = line, describe()
	}
}

// serDe reads as Hive's SerDes do: a value that cannot be read is NULL.
type serDe struct {
	format *files.TextFormat
	line   *int64
	slots  []slot
	// restSlot is the column that takes the rest of a line, or -1.
	restSlot  int
	pattern   *regex.Pattern
	object    *objectReader
	unmatched incidents

	// filled has a vector for each wanted column; batch shows its finished rows.
	filled, batch *vector.Batch
	rows          int
}

func newSerDe(format *files.TextFormat, columns []files.Column, wanted []int, line *int64) *serDe {
	s := &serDe{format: format, line: line, restSlot: -1, filled: &vector.Batch{}}
	if format.LastTakesRest {
		s.restSlot = len(columns) - 1
	}
	if format.Pattern != "" {
		s.pattern, _ = wholeLine(format.Pattern) // the format has been checked
	}
	for _, c := range wanted {
		s.slots = append(s.slots, make([]slot, max(c+1-len(s.slots), 0))...)
	}
	if format.JSON {
		s.object = &objectReader{}
	}
	for _, c := range wanted {
		if s.slots[c].out == nil {
			s.prepare(&s.slots[c], columns[c])
		}
		s.filled.Columns = append(s.filled.Columns, s.slots[c].out)
	}
	s.batch = vector.NewBatch(s.filled.Types())
	return s
}

func (s *serDe) prepare(column *slot, described files.Column) {
	readers := fieldReaders{s.format, func(text string, t types.Type) {
		column.refusals.add(*s.line, func() string { return fmt.Sprintf("%q is not a valid %s", convert.Excerpt(text), t) })
	}}
	column.name, column.out = described.Name, vector.New(described.Type)
	if s.format.JSON {
		values := jsonReaders{refused: readers.refused, scalar: func(t types.Type) convert.Parser {
			if t.Kind == types.KindBinary {
				return convert.Rules{}.Parser(t)
			}
			return readers.scalar(t)
		}}
		s.object.add(described.Name, column.out, values.value(described.Type))
		return
	}
	column.read, column.verbatim = readers.nullable(described.Type, 1), readers.present(described.Type, 1)
	if s.format.CSV && s.format.Null == "" {
		column.read = column.verbatim
	}
}

func (s *serDe) start() {
	s.filled.Reset(vector.BatchSize)
	s.rows = 0
}

func (s *serDe) finish() *vector.Batch {
	s.batch.Slice(s.filled, 0, s.rows)
	return s.batch
}

func (s *serDe) read(record []byte) (err error) {
	switch {
	case s.object != nil:
		if len(bytes.TrimSpace(record)) == 0 {
			return nil
		}
		err = s.object.readRecord(record, s.rows)
	case s.pattern != nil:
		err = s.readGroups(record)
	default:
		s.readFields(record)
	}
	s.rows++
	return err
}

func (s *serDe) readGroups(record []byte) error {
	matches, err := s.pattern.Find(convert.View(record), 1)
	if matches == nil {
		s.unmatched.add(*s.line, func() string { return convert.Excerpt(string(record)) })
		matches = [][]int{nil}
	}
	for c := range s.slots {
		switch column, bounds := &s.slots[c], matches[0][min(2*c+2, len(matches[0])):]; {
		case column.out == nil:
		case len(bounds) == 0 || bounds[0] < 0:
			setNull(column.out, s.rows)
		default:
			column.verbatim(column.out, s.rows, record[bounds[0]:bounds[1]])
		}
	}
	return err
}

func (s *serDe) readFields(rest []byte) {
	between, escape := separator(s.format, 0), s.format.Escape
	hasQuoting := s.format.CSV && len(s.slots) > 0 &&
		(bytes.IndexByte(rest, s.format.Quote) >= 0 || bytes.IndexByte(rest, escape) >= 0)
	if s.format.CSV {
		escape = 0
	}
	for c := range s.slots {
		column, field, quoted := &s.slots[c], rest, false
		switch {
		case rest == nil || c == s.restSlot:
		case hasQuoting:
			field, rest, quoted = cutCSV(rest, s.format)
		default:
			field, rest = cut(rest, between, escape)
		}
		switch {
		case column.out == nil:
		case field == nil:
			setNull(column.out, s.rows)
		case quoted:
			column.verbatim(column.out, s.rows, field)
		default:
			column.read(column.out, s.rows, field)
		}
	}
}

func (s *serDe) notices(place func(line int64) string) (notices []string) {
	if n := s.unmatched; n.count > 0 {
		notices = append(notices, fmt.Sprintf("%d line(s) do not match input.regex, and are read as NULLs; the first is %s: %q",
			n.count, place(n.firstLine), n.first))
	}
	for _, column := range s.slots {
		if n := column.refusals; n.count > 0 {
			notices = append(notices, fmt.Sprintf("column %s has %d bad value(s), read as NULL; the first is on %s: %s",
				column.name, n.count, place(n.firstLine), n.first))
		}
	}
	return notices
}
