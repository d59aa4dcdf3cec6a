package engine

import (
	"strings"

	"skep/sql/parser"
	"skep/sql/sqlerr"
)

// substitutes reports whether ${...} in a statement is looked at.
func (s *settings) substitutes() bool {
	return s.substitution && (s.hasVariables || s.dialect.HiveOutput)
}

// substitute replaces ${name}, ${hivevar:name} and ${hiveconf:name} as Hive does: anywhere in the text, innermost first,
// and leaving unknown names as they are.
func (s *settings) substitute(text string) (string, error) {
	const maxDepth = 40
	for range maxDepth {
		var expansion strings.Builder
		for rest := text; ; {
			before, after, closed := strings.Cut(rest, "}")
			start := strings.LastIndex(before, "${")
			if value, found := s.variable(before[min(start+2, len(before)):]); closed && start >= 0 && found {
				expansion.WriteString(before[:start])
				expansion.WriteString(value)
			} else {
				expansion.WriteString(rest[:len(rest)-len(after)])
			}
			if expansion.Len() > parser.MaxStatementBytes {
				return "", sqlerr.New(sqlerr.ProgramLimitExceeded, "with its variables, the statement is longer than %d bytes", parser.MaxStatementBytes)
			}
			if rest = after; !closed {
				break
			}
		}
		if expansion.String() == text {
			return text, nil
		}
		text = expansion.String()
	}
	return "", sqlerr.New(sqlerr.StatementTooComplex, "variables refer to each other more than %d levels deep", maxDepth)
}

func (s *settings) variable(name string) (string, bool) {
	if !strings.Contains(name, ":") {
		name = variablePrefix + name
	}
	return s.lookup(name)
}
