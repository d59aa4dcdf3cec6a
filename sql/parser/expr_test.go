package parser

import (
	"fmt"
	"strings"
	"testing"

	"skep/sql/ast"
	"skep/sql/dialect"
)

// prefix prints an expression with every operator before its operands.
func prefix(e ast.Expr) string {
	var head string
	switch e := e.(type) {
	case *ast.Literal:
		if e.Kind == ast.StringLiteral {
			return fmt.Sprintf("%q", e.Text)
		}
		return e.Text
	case *ast.Name:
		return strings.Join(e.Parts, ".")
	case *ast.Call:
		head = e.Name
	case *ast.Cast:
		head = e.Type.String()
	case *ast.Interval:
		head = strings.TrimSpace("interval " + e.From + " " + e.To)
	case *ast.Quantified:
		head = fmt.Sprintf("%s all=%t", e.Operator, e.All)
	default:
		head = strings.ToLower(strings.TrimPrefix(fmt.Sprintf("%T", e), "*ast."))
	}
	for _, child := range ast.Children(e) {
		head += " " + prefix(child)
	}
	return "(" + head + ")"
}

func TestExpressions(t *testing.T) {
	hive, postgres := dialect.Hive, dialect.Postgres
	for _, c := range []struct {
		dialect    *dialect.Features
		text, want string
	}{
		{postgres, "a OR b AND NOT c = d OR e", "(or a (and b (not (= c d))) e)"},
		{postgres, "1 - 2 - 3 * 4", "(- (- 1 2) (* 3 4))"},
		{postgres, "a = b IS NOT NULL", "(not (isnull (= a b)))"},
		{postgres, "a NOT BETWEEN 1 AND 2 AND b", "(and (not (between a 1 2)) b)"},
		{postgres, "a IS DISTINCT FROM b", "(not (<=> a b))"},
		{postgres, "-2147483648", "-2147483648"},
		{postgres, "- -1", "(- -1)"},
		{postgres, "-1::text", "(- (string 1))"},
		{postgres, "2 * 3 ^ 2", "(* 2 (power 3 2))"},
		{hive, "2 * 3 ^ 2", "(* 2 (^ 3 2))"},
		{postgres, "1 | 2 & 3", "(& (| 1 2) 3)"},
		{hive, "1 | 2 & 3", "(| 1 (& 2 3))"},
		{postgres, `"Aa".B`, "Aa.b"},
		{hive, "`Aa`.B = \"x\"", `(= aa.b "x")`},
		{postgres, `'it''s\t'`, `"it's\\t"`},
		{hive, `'it''s\t\001\.\%\u00e9'`, `"its\t\x01.\\%é"`},
		{postgres, `E'a\n''\x41' || $q$'$q$`, `(|| "a\n'A" "'")`},
		{postgres, "a NOT LIKE 'x' ESCAPE '!'", `(not (like a "x" "!"))`},
		{postgres, "a !~ ANY (b)", "(not (rlike all=true a b))"},
		{postgres, "a OPERATOR(pg_catalog.~) b COLLATE pg_catalog.default", "(rlike a b)"},
		{postgres, "a IN ((SELECT 1) UNION SELECT 2)", "(= all=false a)"},
		{postgres, "a IN ((SELECT 1), 2)", "(in a (subquery) 2)"},
		{postgres, "((SELECT 1) + 1)", "(+ (subquery) 1)"},
		{postgres, "extract(YEAR FROM d)", `(extract "year" d)`},
		{postgres, "substring(s FOR 2)", "(substring s 1 2)"},
		{postgres, "trim(LEADING 'x' FROM s)", `(ltrim s "x")`},
		{postgres, "position('a' IN s)", `(position "a" s)`},
		{postgres, "DATE '2020-01-01' + 3 days", `(+ (date "2020-01-01") (interval day 3))`},
		{hive, "INTERVAL '1-2' YEAR TO MONTH", `(interval year month "1-2")`},
		{hive, "a[0].b", "(field (subscript a 0))"},
		{hive, "cast(a AS map<string,array<struct<x:float,y:decimal>>>)", "(map<string,array<struct<x:float,y:decimal(10,0)>>> a)"},
		{postgres, "a::float[]", "(array<double> a)"},
		{postgres, "sum(a) FILTER (WHERE b) OVER (PARTITION BY c ORDER BY d ROWS 2 PRECEDING)", "(sum a b c d 2)"},
		{postgres, "1 /* a /* nested */ comment */ + -- another\n 2", "(+ 1 2)"},
	} {
		e, err := Expression(c.text, c.dialect)
		if err != nil {
			t.Errorf("%s: %v", c.text, err)
		} else if got := prefix(e); got != c.want {
			t.Errorf("%s in %s:\n got %s\nwant %s", c.text, c.dialect.Name, got, c.want)
		}
	}
}
