package sniff

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"skep/exec/format/cell"
	"skep/exec/format/text"
	"skep/exec/vector"
	"skep/sql/sqlerr"
)

const (
	// separators are tried in this order; the first of those that fit equally well wins.
	separators = "\t\x01;|,"
	// headRecords are what the layout is found from.
	headRecords = 200
)

type record struct {
	cells []text.Cell
	line  int64
}

func (r record) trimmed(position int) string {
	if position >= len(r.cells) {
		return ""
	}
	return strings.TrimSpace(r.cells[position].Text)
}

// count counts the cells whose trimmed text passes a test.
func (r record) count(test func(string) bool) (n int) {
	for position := range r.cells {
		n += vector.Bit(test(r.trimmed(position)))
	}
	return n
}

func (r record) filled() int { return r.count(func(text string) bool { return text != "" }) }

// head reads the first records as if they had a separator.
func (s *sniffer) head(f *file, separator byte, trim bool) (records []record, err error) {
	format, checked := f.format, *f.format.Checked
	format.Separators, format.Checked, checked.Trim = []byte{separator}, &checked, trim
	_, err = f.read(&format, 0, 1<<20, func(written []byte, line int64) (bool, error) {
		records = append(records, record{text.Cells(written, &format), line})
		return len(records) < headRecords, nil
	})
	return records, err
}

// usualWidth is the commonest count of fields among the records that have any, and its share of them.
func usualWidth(records []record) (width int, share float64) {
	counts, total := map[int]int{}, 0
	for _, r := range records {
		if r.filled() > 0 {
			counts[len(r.cells)]++
			total++
		}
	}
	for candidate, count := range counts {
		if count > counts[width] || count == counts[width] && candidate > width {
			width = candidate
		}
	}
	return width, float64(counts[width]) / float64(max(total, 1))
}

var separatorLine = regexp.MustCompile(`(?i)^sep=(.)$`)

// findSeparator prefers one that gives most records the same number of fields, and then one that gives more fields.
func (s *sniffer) findSeparator(f *file) (best []record, err error) {
	candidates := separators
	if first, _ := s.head(f, 0xff, false); s.Separator != 0 {
		candidates = string([]byte{s.Separator})
	} else if len(first) > 0 && separatorLine.MatchString(first[0].cells[0].Text) {
		candidates, f.format.HeaderLines = first[0].cells[0].Text[4:5], 1
	}
	bestScore := -1.0
	for _, separator := range []byte(candidates) {
		records, failure := s.head(f, separator, true)
		if failure != nil {
			err = cmp.Or(err, failure)
		}
		width, share := usualWidth(records)
		score := share + float64(min(width, 50))/1000
		if width < 2 {
			score = 0.4
		}
		if failure == nil && (score > bestScore || width < 2 && score == bestScore) {
			best, bestScore, f.format.Separators = records, score, []byte{separator}
		}
	}
	// A file that one separator fails on is not thereby a file of one column.
	if width, _ := usualWidth(best); bestScore < 0 || width < 2 && err != nil {
		return nil, err
	}
	return best, nil
}

func (s *sniffer) examineCSV(f *file) error {
	f.format.CSV, f.format.Quote, f.format.Escape = true, cmp.Or(s.Quote, '"'), s.Escape
	if s.Skip != nil {
		f.format.HeaderLines = *s.Skip
	}
	if s.Footer != nil {
		f.format.FooterLines = *s.Footer
	}
	records, err := s.findSeparator(f)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(records, func(r record) bool { return r.filled() > 0 }) {
		return f.fault(sqlerr.BadFileFormat, "is empty")
	}
	s.semicolons = s.semicolons || f.format.Separators[0] == ';'
	top, hasHeader := s.findTop(records)
	if slices.ContainsFunc(records[:top], func(r record) bool { return r.filled() > 0 }) {
		f.note("the first %d line(s) of %s are not part of the table, and were skipped", records[top].line-1, f.ref.Path)
	}
	s.findHabits(f, records[top:])
	f.format.HeaderLines += top + vector.Bit(hasHeader)
	body := records[top+vector.Bit(hasHeader):]
	if err := s.nameFields(f, records[top], hasHeader, body); err != nil {
		return err
	}
	if s.SkipAfterHeader != nil {
		f.format.HeaderLines += *s.SkipAfterHeader
	} else if hasHeader && len(body) > 2 && isUnits(body[0], body[1:]) {
		return f.fault(sqlerr.BadFileFormat, "has words where the other lines have values on line %d, below the header", body[0].line).
			WithHint("Give skip_after_header => 1 to leave the line out, or skip_after_header => 0 to read it.")
	}
	return s.observeCells(f)
}

func (f *file) note(format string, args ...any) {
	f.format.Checked.Notes = append(f.format.Checked.Notes, fmt.Sprintf(format, args...))
}

// findTop finds the table's first record. Records above it are passed over only if it is a header.
func (s *sniffer) findTop(records []record) (top int, hasHeader bool) {
	first := slices.IndexFunc(records, func(r record) bool { return r.filled() > 0 })
	width, _ := usualWidth(records)
	fullest := slices.MaxFunc(records, func(a, b record) int { return a.filled() - b.filled() }).filled()
	isTitle := func(at int) bool {
		r, next := records[at], records[at+1]
		groupsNames := r.filled() < next.filled() && next.count(cell.IsWords) == next.filled() && r.count(cell.IsWords) == r.filled() &&
			len(records) > at+2 && contrasts(next, records[at+2:]) > 0
		return len(r.cells) < width || r.filled() <= min(fullest/2, 2) || groupsNames
	}
	for top = first; s.Skip == nil && top < len(records)-1 && isTitle(top); {
		top++
	}
	switch {
	case s.Header != nil && !*s.Header:
		return first, false
	case top > first && s.isHeader(records[top], records[top+1:], true):
		return top, true
	}
	return first, s.Header != nil || s.isHeader(records[first], records[first+1:], false)
}

// contrasts counts the columns in which a record has words and the others have values of a type.
func contrasts(r record, others []record) (n int) {
	for position := range r.cells {
		n += vector.Bit(cell.IsWords(r.trimmed(position)) && guessOf(others, position).IsTyped())
	}
	return n
}

func guessOf(records []record, position int) *cell.Guess {
	var guess cell.Guess
	for _, r := range records {
		guess.Observe(r.trimmed(position))
	}
	return &guess
}

// isHeader takes distinct words for a header even above more words, unless it is asked to be sure.
func (s *sniffer) isHeader(r record, below []record, sure bool) bool {
	known := r.count(func(text string) bool {
		_, ok := s.declared(cell.Name(text))
		return ok
	})
	names := map[string]bool{}
	for position := range r.cells {
		names[r.trimmed(position)] = true
	}
	allWords := r.count(cell.IsWords) == r.filled() && len(names) >= r.filled()
	switch {
	case 2*known >= r.filled() && known > 0:
		return true
	case s.Like != nil:
		return allWords && contrasts(r, below) > 0
	case allWords:
		return !sure || len(below) == 0 || slices.ContainsFunc(below, func(b record) bool { return b.count(cell.IsWords) < b.filled() })
	}
	// Names may be years. A record of data with one bad value is not a header.
	return contrasts(r, below) > 0 && r.count(func(text string) bool { return text != "" && !cell.IsWords(text) && len(text) != 4 }) == 0
}

// isUnits reports whether a record has no value in any column in which the others have values of a type.
func isUnits(r record, others []record) bool {
	return contrasts(r, others) > 0 && r.count(cell.IsWords) == r.count(func(text string) bool { return !cell.IsMissing(text) })
}

// findHabits looks for a space after every separator, and for quotes around every field.
func (s *sniffer) findHabits(f *file, table []record) {
	exact, _ := s.head(f, f.format.Separators[0], false) // the records before a fault are enough
	checked := f.format.Checked
	at := slices.IndexFunc(exact, func(r record) bool { return r.line == table[0].line })
	if at >= 0 && len(exact[at].cells) > 1 {
		checked.Trim = checked.Trim || !slices.ContainsFunc(exact[at].cells[1:], func(c text.Cell) bool { return !strings.HasPrefix(c.Text, " ") })
	}
	checked.AllQuoted = len(table[0].cells) > 1 && !slices.ContainsFunc(table, func(r record) bool {
		return r.filled() > 0 && slices.ContainsFunc(r.cells, func(c text.Cell) bool { return !c.Quoted })
	}) && slices.ContainsFunc(table[1:], func(r record) bool { return r.count(cell.IsWords) < r.filled() })
}

func (s *sniffer) nameFields(f *file, top record, hasHeader bool, body []record) error {
	width := len(top.cells)
	for width > 1 && width > len(s.Like)*vector.Bit(!hasHeader) && top.trimmed(width-1) == "" &&
		!slices.ContainsFunc(body, func(r record) bool { return r.trimmed(width-1) != "" }) {
		width--
	}
	if !hasHeader && s.Like != nil && width != len(s.Like) {
		return f.fault(sqlerr.BadFileFormat, "has no header that names the table's columns, and has %d field(s) where the table has %d", width, len(s.Like))
	}
	if width > maxColumns {
		return f.fault(sqlerr.TooManyColumns, "has more than %d columns", maxColumns)
	}
	f.format.Checked.Width = width
	// lastSuffix has every name that is taken, and the number that its latest repetition got.
	lastSuffix := map[string]int{}
	for position := range width {
		name := fmt.Sprint("column", position+1)
		if hasHeader {
			name = cmp.Or(cell.Name(top.trimmed(position)), name)
		} else if s.Like != nil {
			name = cell.Name(s.Like[position].Name)
		}
		for base := name; lastSuffix[name] > 0; name = fmt.Sprint(base, "_", lastSuffix[base]) {
			lastSuffix[base]++
		}
		f.names, lastSuffix[name] = append(f.names, name), 1
	}
	return nil
}

var totalsLabel = regexp.MustCompile(`(?i)^(grand |sub)?(totals?|sum|summe|gesamt|somme|totale|totaal)\s*:?$`)

func (s *sniffer) observeCells(f *file) error {
	columns := make([]*column, len(f.names))
	for position, name := range f.names {
		columns[position] = s.column(name)
	}
	// A record is observed only once it is known not to be in the footer.
	var pending []record
	observe := func(keep int) {
		for ; len(pending) > keep; pending = pending[1:] {
			for position := 0; position < len(columns) && len(pending[0].cells) >= len(columns); position++ {
				if value := pending[0].trimmed(position); value != f.format.Null {
					columns[position].shape.Observe(value)
				}
			}
		}
	}
	whole, err := s.sample(f, func(written []byte, line int64) (bool, error) {
		f.format.Checked.Serial = f.format.Checked.Serial || bytes.ContainsAny(written, "\r\n")
		if r := (record{text.Cells(written, &f.format), line}); r.filled() > 0 && (len(r.cells) <= len(columns) || r.trimmed(len(columns)) == "") {
			pending = append(pending, r)
			observe(max(f.format.FooterLines, 1))
		}
		return true, nil
	})
	if err == nil && whole && s.Footer == nil && len(pending) == 1 {
		last := pending[0]
		if label := slices.IndexFunc(last.cells, func(c text.Cell) bool { return strings.TrimSpace(c.Text) != "" }); totalsLabel.MatchString(last.trimmed(label)) {
			return f.fault(sqlerr.BadFileFormat, "ends in what looks like a row of totals, on line %d", last.line).
				WithHint("Give footer => 1 to leave it out, or footer => 0 to read it.")
		}
	}
	observe(f.format.FooterLines)
	return err
}
