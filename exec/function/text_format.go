package function

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"skep/exec/convert"
	"skep/exec/function/numberformat"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

var textFormatting = []declaration{
	{
		Manual: Manual{"format_number(number, places)", "With commas between thousands; a half goes to the even digit.",
			"format_number(12345.678, 2)", "12,345.68"},
		typing: takes(anyNumber, anInteger).gives(types.String),
		body: func(r *row) {
			if r.int(1) < 0 || r.int(1) > numberformat.MaxPlaces {
				r.invalid("the places of format_number must be from 0 to %d", numberformat.MaxPlaces)
				return
			}
			layOut(r, func(n numberformat.Number) string { return fixedPoint(n.Rounded(int(r.int(1)), true), 3) })
		},
	},
	{
		Manual:  Manual{"format_number(number, pattern)", "By a Java pattern of # 0 , . and %.", "format_number(0.256, '0.0%')", "25.6%"},
		variant: "pattern", typing: takes(anyNumber, aText).gives(types.String), kernel: compiling(1, numberformat.Java, layOut),
	},
	{
		Manual: Manual{"to_char(number, pattern)", "By a PostgreSQL pattern of 9 0 , . G D S and FM.", "to_char(1234.5, 'FM9,999.00')", "1,234.50"},
		typing: takes(anyNumber, aText).gives(types.String), kernel: compiling(1, numberformat.Postgres, layOut),
	},
	{
		Manual: Manual{"printf(format, value, ...)", "As Java's String.format, with the conversions s d f e g a x o c b h and n.",
			"printf('%s: %05.1f', 'a', 2.25)", "a: 002.3"},
		names: "printf format_string", typing: takes(aText).repeating(anything).gives(types.String), seesNulls: true,
		kernel: expanding(javaConversion),
	},
	{
		Manual: Manual{"format(format, value, ...)", "As in PostgreSQL: %s is text, %I a name and %L a literal.",
			"format('%I = %L', 'Total', 5)", `"Total" = '5'`},
		typing: takes(aText).repeating(shownAsText).gives(types.String), seesNulls: true,
		kernel: expanding(postgresConversion),
	},
	ofText(Manual{"quote(text)", "As a HiveQL literal.", `quote("it's")`, `'it\'s'`}, func(text string) string {
		return "'" + strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(text) + "'"
	}),
	ofText(Manual{"quote_ident(text)", "As a PostgreSQL name, in quotes if it needs them.", "quote_ident('Total')", `"Total"`}, quoteName),
	{
		Manual: Manual{"quote_literal(value)", "As a PostgreSQL literal.", `quote_literal("it's")`, "'it''s'"},
		typing: takes(shownAsText).gives(types.String), body: func(r *row) { r.setText(r.literal(0)) },
	},
	{
		Manual: Manual{"quote_nullable(value)", "quote_literal that spells NULL.", "quote_nullable(NULL) IS NULL", "false"},
		typing: takes(shownAsText).gives(types.String), seesNulls: true, body: func(r *row) { r.setText(r.literal(0)) },
	},
	{
		Manual: Manual{"parse_ident(text)", "The parts of a qualified PostgreSQL name.", `parse_ident('Shop."Sales"')`, `["shop","Sales"]`},
		typing: takes(aText).gives(types.Array(types.String)), body: parseName,
	},
	{
		Manual: Manual{"pg_size_pretty(bytes)", "A size in bytes, kB, MB, GB, TB or PB.", "pg_size_pretty(20480)", "20 kB"},
		typing: takes(aDouble).gives(types.String),
		body: func(r *row) {
			size, units := r.float(0), []string{"bytes", "kB", "MB", "GB", "TB", "PB"}
			for len(units) > 1 && math.Abs(math.Round(size)) >= 10*1024 {
				size, units = size/1024, units[1:]
			}
			r.setText(fmt.Sprintf("%.0f %s", math.Round(size), units[0]))
		},
	},
}

// digits spells a number without an exponent. It reports false for NaN and the infinities.
func (r *row) digits(n int) (text string, finite bool) {
	t := r.args[n].Type
	if !t.IsFloating() {
		return string(convert.AppendDecimal(nil, r.wide(n), int(t.Scale))), true
	}
	x := r.float(n)
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return string(convert.AppendJavaFloat(nil, x, 64)), false
	}
	return strconv.FormatFloat(x, 'f', -1, convert.FloatBits(t)), true
}

func layOut(r *row, layout numberformat.Layout) {
	text, finite := r.digits(0)
	if finite {
		text = layout(numberformat.Parse(text))
	}
	r.setText(text)
}

func fixedPoint(n numberformat.Number, groupSize int) string {
	text := numberformat.Grouped(n.Whole, groupSize)
	if text == "" {
		text = "0"
	}
	if n.Fraction != "" {
		text += "." + n.Fraction
	}
	if n.Negative {
		return "-" + text
	}
	return text
}

// specifier is one conversion of a format. Precision is negative if it is not given.
type specifier struct {
	flags            string
	width, precision int
	verb             byte
}

func (s specifier) has(flag string) bool { return strings.Contains(s.flags, flag) }

var specifierSyntax = regexp.MustCompile(`%(?:(\d{1,4})\$)?([-#+ 0,]*)(\d{0,4})(?:\.(\d{1,3}))?([a-zA-Z%]?)`)

// formatPiece is some plain text, and then a conversion of an argument unless written is empty.
type formatPiece struct {
	text, written string
	argument      int
	specifier
}

func compileFormat(format string) (pieces []formatPiece, _ error) {
	next, copied := 0, 0
	for _, at := range specifierSyntax.FindAllStringSubmatchIndex(format, -1) {
		group := func(n int) string { return format[max(at[2*n], 0):max(at[2*n+1], 0)] }
		piece := formatPiece{text: format[copied:at[0]]}
		switch copied = at[1]; group(5) {
		case "%":
			piece.text += "%"
		case "n":
			piece.text += "\n"
		case "":
			piece.written = group(0)
		default:
			piece.written, piece.specifier = group(0), specifier{flags: group(2), precision: -1, verb: group(5)[0]}
			if piece.argument, _ = strconv.Atoi(group(1)); group(1) == "" {
				next++
				piece.argument = next
			}
			if piece.width, _ = strconv.Atoi(group(3)); piece.has("-") {
				piece.width = -piece.width
			}
			if group(4) != "" {
				piece.precision, _ = strconv.Atoi(group(4))
			}
		}
		pieces = append(pieces, piece)
	}
	return append(pieces, formatPiece{text: format[copied:]}), nil
}

func expanding(show func(r *row, n int, s specifier) string) func(*site) (Kernel, error) {
	return func(s *site) (Kernel, error) {
		last := memo[[]formatPiece]{compile: compileFormat}
		return s.eachRow(func(r *row) {
			if r.null(0) {
				r.setNull()
				return
			}
			pieces, _ := last.get(r.text(0))
			buffer := r.buffer()
			for i := 0; i < len(pieces) && r.hasRoom(int64(len(buffer)-len(r.buffer()))); i++ {
				piece := &pieces[i]
				switch buffer = append(buffer, piece.text...); {
				case piece.written == "":
				case piece.argument < 1 || !r.has(piece.argument):
					r.invalid("the format's %q is not valid or has no argument", piece.written)
				default:
					buffer = appendAligned(buffer, show(r, piece.argument, piece.specifier), piece.width)
				}
			}
			r.setAppended(buffer)
		}, true), nil
	}
}

// appendAligned fills with spaces on the left, or on the right if the width is negative.
func appendAligned(buffer []byte, text string, width int) []byte {
	if width == 0 {
		return append(buffer, text...)
	}
	missing := max(max(width, -width)-countCharacters(text), 0)
	if width > 0 {
		return append(appendRepeated(buffer, " ", missing), text...)
	}
	return appendRepeated(append(buffer, text...), " ", missing)
}

func postgresConversion(r *row, n int, s specifier) string {
	switch {
	case s.verb == 'L':
		return r.literal(n)
	case s.verb == 's' && r.null(n):
		return ""
	case s.verb == 's':
		return r.text(n)
	case s.verb == 'I' && !r.null(n):
		return quoteName(r.text(n))
	}
	r.invalid("%%%c cannot show argument %d of format", s.verb, n)
	return ""
}

func javaConversion(r *row, n int, s specifier) (text string) {
	t, verb := r.args[n].Type, s.verb|0x20
	switch {
	case verb == 'b':
		text = strconv.FormatBool(!r.null(n) && (t.Kind != types.KindBoolean || r.int(n) != 0))
	case r.null(n):
		text = "null"
	case verb == 's' && t.Kind == types.KindString && s.precision < 0:
		text = r.text(n)
	case verb == 's':
		if text = string(r.hiveStyle().Formatter(t)(nil, r.in[n], r.i)); s.precision >= 0 {
			text = text[:convert.CharOffset(text, s.precision)]
		}
	case verb == 'h':
		text = strconv.FormatUint(uint64(uint32(javaHash(t, r.in[n], r.i))), 16)
	case verb == 'c' && t.IsInteger():
		text = string(rune(r.int(n)))
	case t.IsInteger() && strings.IndexByte("dxo", verb) >= 0, t.IsNumeric() && strings.IndexByte("fega", verb) >= 0:
		text = s.signed(javaNumber(r, n, s))
	default:
		r.invalid("%%%c cannot show a value of type %s", s.verb, t)
	}
	if s.verb != verb {
		return strings.ToUpper(text)
	}
	return text
}

func javaNumber(r *row, n int, s specifier) string {
	if s.verb == 'd' && !s.has(",") {
		return strconv.FormatInt(r.int(n), 10)
	}
	digits, finite := r.digits(n)
	if !finite {
		return digits
	}
	x, _ := strconv.ParseFloat(digits, 64)
	groupSize, precision := 0, s.precision
	if s.has(",") {
		groupSize = 3
	}
	if precision < 0 {
		precision = 6
	}
	switch s.verb | 0x20 {
	case 'd':
		precision = 0
	case 'x', 'o':
		_, most := r.args[n].Type.IntegerRange()
		return fmt.Sprintf("%"+strings.Repeat("#", strings.Count(s.flags, "#"))+string(s.verb|0x20), uint64(r.int(n))&(uint64(most)<<1|1))
	case 'a':
		mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(x, 'x', s.precision, 64), "p")
		power, _ := strconv.Atoi(exponent)
		return fmt.Sprint(mantissa, "p", power)
	case 'e':
		return strconv.FormatFloat(x, 'e', precision, 64)
	case 'g':
		precision = max(precision, 1)
		if size := math.Abs(x); size != 0 && (size < 1e-4 || size >= math.Pow10(precision)) {
			return strconv.FormatFloat(x, 'e', precision-1, 64)
		} else if precision--; size != 0 {
			precision -= int(math.Floor(log10(size)))
		}
	}
	return fixedPoint(numberformat.Parse(digits).Rounded(max(precision, 0), false), groupSize)
}

// signed applies the flags for the sign and for leading zeros.
func (s specifier) signed(number string) string {
	digits, negative := strings.CutPrefix(number, "-")
	var sign string
	switch {
	case negative:
		sign = "-"
	case s.has("+"):
		sign = "+"
	case s.has(" "):
		sign = " "
	}
	if s.has("0") {
		sign += strings.Repeat("0", max(s.width-len(sign)-len(digits), 0))
	}
	return sign + digits
}

func (s *site) hiveStyle() convert.Style { return convert.Style{Hive: true, Zone: s.env.TimeZone} }

func (r *row) literal(n int) string {
	if r.null(n) {
		return "NULL"
	}
	quoted := "'" + strings.ReplaceAll(r.text(n), "'", "''") + "'"
	if strings.Contains(quoted, `\`) {
		return "E" + strings.ReplaceAll(quoted, `\`, `\\`)
	}
	return quoted
}

// reservedWords are those that PostgreSQL's manual lists as reserved.
const reservedWords = ` all analyse analyze and any array as asc asymmetric authorization binary both case cast check collate
 collation column concurrently constraint create cross current_catalog current_date current_role current_schema current_time
 current_timestamp current_user default deferrable desc distinct do else end except false fetch for foreign freeze from full
 grant group having ilike in initially inner intersect into is isnull join lateral leading left like limit localtime
 localtimestamp natural not notnull null offset on only or order outer overlaps placing primary references returning right
 select session_user similar some symmetric table tablesample then to trailing true union unique user using variadic verbose
 when where window with `

func quoteName(name string) string {
	plain := name != "" && name[0] > '9' && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
	if plain && !strings.Contains(reservedWords, " "+name+" ") && !strings.Contains(reservedWords, " "+name+"\n") {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

var namePart = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")+)"|([\pL_][\pL\d_$]*))\s*(\.|$)`)

func parseName(r *row) {
	for rest, more := r.text(0), true; more; {
		part := namePart.FindStringSubmatch(rest)
		if part == nil {
			r.fail(sqlerr.InvalidParameterValue, "string is not a valid identifier: %q", convert.Excerpt(r.text(0)))
			return
		}
		r.appendText(strings.ReplaceAll(part[1], `""`, `"`) + strings.ToLower(part[2]))
		rest, more = rest[len(part[0]):], part[3] == "."
	}
}
