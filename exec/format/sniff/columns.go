package sniff

import (
	"fmt"
	"slices"
	"strings"

	"skep/exec/files"
	"skep/exec/format/cell"
	"skep/exec/vector"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

func (s *sniffer) conclude(examined []*file) (result Result, err error) {
	kept, ignored, err := s.matchColumns(examined[0])
	if err != nil {
		return result, err
	}
	if err := s.settle(kept, examined[0]); err != nil {
		return result, err
	}
	for _, c := range kept {
		result.Columns = append(result.Columns, files.Column{Name: c.field.Name, Type: c.field.Type})
	}
	for _, f := range examined {
		checked := f.format.Checked
		var lacking []string
		for _, c := range kept {
			field := c.field
			if field.Position = slices.Index(f.names, c.name); field.Position < 0 && f.names != nil {
				lacking = append(lacking, field.Name)
			}
			checked.Fields = append(checked.Fields, field)
		}
		if checked.Ignored = ignored; lacking != nil {
			checked.Notes = append(checked.Notes, fmt.Sprintf("%s lacks the column(s) %s, which are NULL", f.ref.Path, strings.Join(lacking, ", ")))
		}
		result.Formats = append(result.Formats, f.format)
	}
	if s.Rejects == files.RejectsOnly {
		result.Columns = files.RejectColumns
	}
	return result, nil
}

// matchColumns leaves out the columns that the table lacks. If the files also lack some of the table's, a name is
// probably misspelled.
func (s *sniffer) matchColumns(first *file) (kept []*column, ignored []string, err error) {
	for _, field := range s.Types {
		if s.byName[cell.Name(field.Name)] == nil {
			return nil, nil, first.fault(sqlerr.UndefinedColumn, "has no column %s to give a type to", field.Name)
		}
	}
	var absent []string
	for _, field := range s.Like {
		if s.byName[cell.Name(field.Name)] == nil {
			absent = append(absent, field.Name)
		}
	}
	inTable := fieldsByName(s.Like)
	for _, c := range s.columns {
		if _, ok := inTable[c.name]; ok || s.Like == nil {
			kept = append(kept, c)
		} else {
			ignored = append(ignored, c.name)
		}
	}
	notes := &first.format.Checked.Notes
	switch {
	case len(s.columns) == 0:
		err = first.fault(sqlerr.BadFileFormat, "is empty")
	case len(kept) > maxColumns:
		err = first.fault(sqlerr.TooManyColumns, "has more than %d columns", maxColumns)
	case ignored != nil && absent != nil:
		err = first.fault(sqlerr.UndefinedColumn, "has the column(s) %s, which the table lacks, and lacks the table's %s",
			strings.Join(ignored, ", "), strings.Join(absent, ", ")).WithHint("Correct the names, or give header => false to match by position.")
	case ignored != nil:
		*notes = append(*notes, "the table has no column(s) "+strings.Join(ignored, ", ")+", which are left out")
	case absent != nil:
		*notes = append(*notes, "the files have no column(s) "+strings.Join(absent, ", "))
	}
	return kept, ignored, err
}

// question is a matter of spelling that one column may settle for the others.
type question struct {
	given   *bool
	leaning func(*cell.Guess) cell.Leaning
	applies func(types.Type) bool
	// readings says what the ways are, and options how to choose.
	readings, options string
}

func (q question) answer(c *column, all []*column) (other bool, ambiguous string) {
	own := q.leaning(&c.shape.Guess)
	switch {
	case q.given != nil:
		return *q.given, ""
	case own.Settled:
		return own.Other, ""
	}
	var votes [2]bool
	for _, voter := range all {
		if leaning := q.leaning(&voter.shape.Guess); leaning.Settled && q.applies(voter.shape.typeOf(leaning.Other)) {
			votes[vector.Bit(leaning.Other)] = true
		}
	}
	if votes[0] != votes[1] {
		return votes[1], ""
	}
	return false, own.Ambiguous
}

// settle chooses each column's type and spelling.
func (s *sniffer) settle(columns []*column, first *file) error {
	numbers := question{s.DecimalComma, (*cell.Guess).DecimalComma, types.Type.IsNumeric,
		"a fraction or thousands", "decimal => '.' or decimal => ','"}
	dates := question{s.DayFirst, (*cell.Guess).DayFirst, types.Type.IsDatetime,
		"the day or the month first", "date_order => 'dmy' or date_order => 'mdy'"}
	for _, c := range columns {
		comma, number := numbers.answer(c, columns)
		dayFirst, date := dates.answer(c, columns)
		c.field = files.CheckedField{Name: c.name, Type: c.shape.typeOf(comma), DecimalComma: comma, DayFirst: dayFirst, Guessed: true}
		if declared, ok := s.declared(c.name); ok {
			c.field.Name, c.field.Guessed, c.field.Rounds = declared.Name, false, s.Round
		}
		if symbol := c.shape.Currency(); symbol != "" && c.field.Type.IsNumeric() {
			c.field.Currency = symbol
			first.note("the symbol %s is left out of the numbers in column %s", symbol, c.field.Name)
		}
		if err := s.settleSerials(c, first); err != nil {
			return err
		}
		if !s.semicolons && !strings.Contains(number, ",") {
			number = "" // 1.234 is a fraction wherever nothing suggests otherwise
		}
		for value, q := range map[string]question{number: numbers, date: dates} {
			if value != "" && q.applies(c.field.Type) {
				return first.fault(sqlerr.InvalidParameterValue, "is ambiguous: %q in column %s may have %s", value, c.name, q.readings).
					WithHint("Give %s.", q.options)
			}
		}
	}
	return nil
}
