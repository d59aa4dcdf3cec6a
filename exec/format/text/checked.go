package text

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"skep/exec/convert"
	"skep/exec/files"
	"skep/exec/format/cell"
	"skep/exec/vector"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// ErrNotUTF8 refuses a record in an encoding that was not given.
var ErrNotUTF8 = sqlerr.New(sqlerr.CharacterNotInRepertoire, "the text is not UTF-8").
	WithHint("Give the file's encoding, such as encoding => 'windows-1252'.")

// Cell is a field of a CSV record.
type Cell struct {
	Text   string
	Quoted bool
}

// maxCells is more than a table has columns, and more than a spreadsheet has, whose rows may end in empty cells.
const maxCells = 1 << 15

// Cells takes a copy of a CSV record apart, as far as maxCells.
func Cells(record []byte, format *files.TextFormat) (cells []Cell) {
	for rest := append([]byte{}, record...); rest != nil && len(cells) < maxCells; {
		var field []byte
		var quoted bool
		field, rest, quoted = cutCSV(rest, format)
		cells = append(cells, Cell{convert.View(field), quoted})
	}
	return cells
}

// isBlank reports whether a record has only spaces, separators and empty quotes.
func isBlank(record []byte, format *files.TextFormat) bool {
	between, width := separator(format, 0), format.Checked.Width
	for i, c := range record {
		emptyQuotes := c == format.Quote && width > 1 && (i+1 < len(record) && record[i+1] == c) != (i > 0 && record[i-1] == c)
		if c != ' ' && c != '\t' && c != '\r' && (format.JSON || c != between && !emptyQuotes) {
			return false
		}
	}
	return true
}

// checkedReader reads for read_csv and read_json, which account for every record.
type checkedReader struct {
	*files.Checked
	format *files.TextFormat
	line   *int64
	path   string

	// outs has a vector for each field that is read, and nil for the others.
	outs []*vector.Vector
	// byPosition has a reader for each field of a CSV record, or nil.
	byPosition []func(text []byte, quoted bool)
	object     *objectReader
	// fault is the first of the record in hand, in the column faultColumn.
	fault       *sqlerr.Error
	faultColumn string
	original    []byte

	rows                     int
	good                     []int32
	rejects, shown, gathered *vector.Batch
	blanks, skipped          incidents
}

func newCheckedReader(format *files.TextFormat, wanted []int, line *int64, path string) *checkedReader {
	r := &checkedReader{Checked: format.Checked, format: format, line: line, path: path, shown: &vector.Batch{}}
	r.outs, r.byPosition = make([]*vector.Vector, len(r.Fields)), make([]func([]byte, bool), r.Width)
	if format.JSON {
		r.object = &objectReader{closed: true}
		for _, name := range r.Ignored {
			r.object.ignore(name)
		}
	}
	for c, field := range r.Fields {
		// Whether a record is a reject must not depend on which columns a query reads.
		if r.Rejects != files.RejectsFail || slices.Contains(wanted, c) {
			r.outs[c] = vector.New(field.Type)
			r.prepare(field, r.outs[c])
		} else if format.JSON {
			r.object.ignore(field.Name)
		}
	}
	source := r.outs
	if r.Rejects == files.RejectsOnly {
		r.rejects = &vector.Batch{}
		for _, column := range files.RejectColumns {
			r.rejects.Columns = append(r.rejects.Columns, vector.New(column.Type))
		}
		source = r.rejects.Columns
	}
	for _, c := range wanted {
		r.shown.Columns = append(r.shown.Columns, source[c])
	}
	r.gathered = vector.NewBatch(r.shown.Types())
	return r
}

func (r *checkedReader) refuse(field files.CheckedField, text string, t types.Type) {
	if r.fault != nil {
		return
	}
	r.fault, r.faultColumn = convert.TextError(text, t), field.Name
	if _, isNumber := convert.ParseFloat(text, 64); isNumber && strings.ContainsAny(text, "0123456789") && t.Kind == types.KindDecimal && !field.Rounds {
		r.fault = sqlerr.New(sqlerr.NumericValueOutOfRange, "%s has more digits than type %s", convert.Excerpt(text), t).
			WithHint("Widen the column, or give round => true to round fractions.")
	}
	if _, isNumber := convert.ParseFloat(text, 64); isNumber && t.IsDatetime() && field.Serials == 0 {
		r.fault = r.fault.WithHint("If it is a date as a spreadsheet counts days, give serial_dates => '1900'.")
	} else if field.Guessed {
		r.fault = r.fault.WithHint("The type was guessed from a sample. Give sample => 'all', or types => '%s STRING'.", field.Name)
	}
}

func (r *checkedReader) prepare(field files.CheckedField, out *vector.Vector) {
	values := jsonReaders{
		closed: field.Guessed, refused: func(text string, t types.Type) { r.refuse(field, text, t) },
		scalar: func(t types.Type) convert.Parser {
			part := field
			part.Type = t
			if parse := cell.Parser(part); parse != nil {
				return parse
			}
			return func(*vector.Vector, int, string) bool { return false }
		},
	}
	switch {
	case r.format.JSON:
		r.object.add(field.Name, out, values.value(field.Type))
	case field.Position >= 0:
		r.byPosition[field.Position] = r.cellReader(field, out, values)
	}
}

func (r *checkedReader) cellReader(field files.CheckedField, out *vector.Vector, values jsonReaders) func([]byte, bool) {
	parse, marker := values.scalar(field.Type), r.format.Null
	if field.Type.IsText() {
		return func(text []byte, quoted bool) {
			if r.Trim && !quoted {
				text = bytes.TrimSpace(text)
			}
			switch {
			case (!quoted || r.AllQuoted) && (len(text) == 0 || string(text) == marker):
				out.SetNull(r.rows)
			case field.Type.Kind == types.KindString:
				out.SetBytes(r.rows, text)
			case !parse(out, r.rows, convert.View(text)):
				r.refuse(field, convert.View(text), field.Type)
			}
		}
	}
	readJSON := values.value(field.Type)
	return func(written []byte, _ bool) {
		text := convert.View(written)
		if len(text) == 0 || text[0] <= ' ' || text[len(text)-1] <= ' ' || text[0] >= utf8.RuneSelf || text[len(text)-1] >= utf8.RuneSelf {
			text = strings.TrimSpace(text)
		}
		switch {
		case text == "" || text == marker:
			setNull(out, r.rows)
		case field.Type.IsNested() && (text[0] == '[' || field.Type.Kind != types.KindArray) && !cell.IsMissing(text):
			cursor := jsonCursor{rest: written}
			if readJSON(&cursor, out, r.rows); cursor.err != nil || cursor.peek() != 0 {
				r.refuse(field, text, field.Type)
			}
		case parse(out, r.rows, text):
		case cell.IsMissing(text):
			setNull(out, r.rows)
		default:
			r.refuse(field, text, field.Type)
		}
	}
}

func (r *checkedReader) start() {
	r.rows, r.good = 0, r.good[:0]
	for c, out := range r.outs {
		if out == nil {
			continue
		}
		out.Reset(vector.BatchSize)
		for i := 0; i < vector.BatchSize && r.Fields[c].Position < 0 && !r.format.JSON; i++ {
			setNull(out, i)
		}
	}
	if r.rejects != nil {
		r.rejects.Reset(0)
	}
}

func (r *checkedReader) read(record []byte) error {
	if isBlank(record, r.format) {
		r.blanks.add(*r.line, func() string { return "" })
		return nil
	}
	if r.Rejects == files.RejectsOnly {
		r.original = append(r.original[:0], record...)
	}
	r.fault, r.faultColumn = nil, ""
	switch {
	case !utf8.Valid(record):
		r.fault = ErrNotUTF8
	case r.object == nil:
		r.readCells(record)
	default:
		if err := r.object.readRecord(record, r.rows); err != nil {
			r.fault, r.faultColumn = sqlerr.From(err), ""
		}
	}
	if r.rows++; r.fault == nil {
		r.good = append(r.good, int32(r.rows-1))
		return nil
	}
	return r.reject()
}

func (r *checkedReader) readCells(rest []byte) {
	between, hasQuoting := separator(r.format, 0), r.format.Escape != 0 || r.Trim || bytes.IndexByte(rest, r.format.Quote) >= 0
	count, lastFilled := 0, 0
	for ; rest != nil; count++ {
		var field []byte
		var quoted bool
		if hasQuoting {
			field, rest, quoted = cutCSV(rest, r.format)
		} else {
			field, rest = cut(rest, between, 0)
		}
		if count >= r.Width {
			lastFilled = max(lastFilled, (count+1)*vector.Bit(len(bytes.TrimSpace(field)) > 0))
		} else if read := r.byPosition[count]; read != nil {
			read(field, quoted)
		}
	}
	if count < r.Width || lastFilled > 0 {
		r.fault, r.faultColumn = sqlerr.New(sqlerr.BadFileFormat, "the record has %d field(s) where the others have %d", count, r.Width), ""
	}
}

func (r *checkedReader) reject() error {
	described := *r.fault
	if r.faultColumn != "" {
		described.Message = "column " + r.faultColumn + ": " + described.Message
	}
	switch r.Rejects {
	case files.RejectsFail:
		return &described
	case files.RejectsSkip:
		r.skipped.add(*r.line, described.Error)
	default:
		record := strings.ToValidUTF8(string(r.original), "\uFFFD")
		for c, value := range []types.Value{
			{Bytes: r.path}, {Int: *r.line}, {Bytes: r.faultColumn, Null: r.faultColumn == ""}, {Bytes: r.fault.Message}, {Bytes: record},
		} {
			r.rejects.Columns[c].AppendValue(value)
		}
		r.rejects.Len++
	}
	return nil
}

func (r *checkedReader) finish() *vector.Batch {
	switch {
	case r.rejects != nil:
		r.gathered.Slice(r.shown, 0, r.rejects.Len)
	case len(r.good) == r.rows:
		r.gathered.Slice(r.shown, 0, r.rows)
	default:
		r.gathered.Gather(r.shown, r.good)
	}
	return r.gathered
}

func (r *checkedReader) notices(place func(line int64) string) (notices []string) {
	if n := r.blanks; n.count > 0 && r.rejects == nil {
		notices = append(notices, fmt.Sprintf("%d empty line(s) were skipped; the first is %s", n.count, place(n.firstLine)))
	}
	if n := r.skipped; n.count > 0 {
		notices = append(notices, fmt.Sprintf("%d bad record(s) were skipped; the first is on %s: %s", n.count, place(n.firstLine), n.first))
	}
	return notices
}
