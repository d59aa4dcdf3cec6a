package sniff

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"skep/exec/convert"
	"skep/exec/format/cell"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// Past these, a value is kept as JSON text, or an object is taken for a map.
const (
	maxShapeDepth   = 20
	maxStructFields = 200
)

// shape gathers what values say of a type. Values of several kinds are text.
type shape struct {
	cell.Guess
	declared *types.Type

	kinds    map[byte]bool
	elements *shape
	members  map[string]*shape
	order    []string
}

func (s *shape) declare(t types.Type) { s.declared, s.Declared = &t, !t.IsText() }

func (s *shape) typeOf(decimalComma bool) types.Type {
	switch {
	case s.declared != nil:
		return *s.declared
	case len(s.kinds) > 1:
		return types.String
	case s.elements != nil:
		return types.Array(s.elements.innerType())
	case len(s.order) > maxStructFields:
		return types.Map(types.String, types.String)
	case len(s.order) > 0:
		var fields []types.Field
		for _, name := range s.order {
			fields = append(fields, types.Field{Name: name, Type: s.members[name].innerType()})
		}
		return types.Struct(fields...)
	}
	return s.Type(decimalComma)
}

// innerType keeps as text the dates whose spelling would have to be settled.
func (s *shape) innerType() types.Type {
	if leaning := s.DayFirst(); leaning.Other || leaning.Ambiguous != "" {
		return types.String
	}
	return s.typeOf(false)
}

func (s *shape) observeJSON(value gjson.Result, depth int) {
	if value.Type == gjson.Null {
		return
	}
	kind := value.Raw[0]
	switch value.Type {
	case gjson.Number:
		kind, s.NumbersOnly = '0', true
		s.Observe(value.Raw)
	case gjson.True, gjson.False:
		kind = 't'
		s.Observe(value.Raw)
	case gjson.String:
		s.TextOnly = s.declared == nil
		s.Observe(value.Str)
	}
	if s.kinds == nil {
		s.kinds, s.members = map[byte]bool{}, map[string]*shape{}
	}
	if s.kinds[kind] = true; value.Type != gjson.JSON || depth == maxShapeDepth {
		return
	}
	if kind == '[' && s.elements == nil {
		s.elements = &shape{}
	}
	for key, item := range value.ForEach {
		if kind == '[' {
			s.elements.observeJSON(item, depth+1)
		} else if len(s.order) <= maxStructFields {
			name := keyName(key.Str)
			if s.members[name] == nil {
				s.members[name], s.order = &shape{}, append(s.order, name)
			}
			s.members[name].observeJSON(item, depth+1)
		}
	}
}

func keyName(key string) string {
	if name := cell.Name(key); name != "" {
		return name
	}
	return strings.ToLower(key)
}

// notNumbers finds the words that Python writes for floats that JSON cannot spell.
var notNumbers = regexp.MustCompile(`([:,\[]\s*)(?:NaN|-?Infinity)\b`)

func (s *sniffer) examineJSON(f *file) error {
	// It has a value on each line if its first line is a whole object.
	lines := f.format
	lines.JSON = false
	_, err := f.read(&lines, 0, s.budget, func(line []byte, _ int64) (bool, error) {
		line = bytes.TrimSpace(line)
		if len(line) > 0 && (line[0] != '{' || !json.Valid(notNumbers.ReplaceAll(line, []byte("${1}0")))) {
			f.format.Checked.Serial = true
		}
		return len(line) == 0, nil
	})
	if err != nil && !sqlerr.HasCode(err, sqlerr.ProgramLimitExceeded) {
		return err
	}
	f.format.Checked.Serial = f.format.Checked.Serial || err != nil
	byKey, objects := map[string]*column{}, 0
	var stray []byte
	_, err = s.sample(f, func(record []byte, _ int64) (bool, error) {
		record = bytes.TrimRight(record, ", \t\r\n")
		valid := json.Valid(record)
		if !valid {
			// Only a float holds the number that stands in for them.
			record = notNumbers.ReplaceAll(record, []byte("${1}1e-300"))
			valid = json.Valid(record)
		}
		// What is not an object is left for the scan to refuse.
		if object := gjson.ParseBytes(record); valid && object.IsObject() {
			objects++
			for key, value := range object.ForEach {
				if byKey[key.Str] == nil {
					byKey[key.Str] = s.column(keyName(key.Str))
				}
				byKey[key.Str].shape.observeJSON(value, 0)
			}
		} else if stray == nil && len(record) > 0 {
			stray = slices.Clone(record)
		}
		return len(s.columns) <= maxColumns, nil
	})
	if err == nil && objects == 0 && stray != nil {
		return f.fault(sqlerr.BadFileFormat, "holds no JSON objects; it begins with %q", convert.Excerpt(string(stray)))
	}
	return err
}
