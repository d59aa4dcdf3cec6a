package ast

// The Call names of operators and special forms.
//
// Other operators are named by their symbol: = <> < <= > >= + - * / % || & | << >> -> ->> @> <@ && with two arguments,
// and - + ~ with one. == is "=" and != is "<>". ^ is "^" (exclusive or) in hive and "power" in postgres, whose # is "^".
//
// Keyword forms become the function of that name, with arguments in the usual order:
//
//	SUBSTRING(s FROM a FOR n)         substring(s, a, n)
//	TRIM([BOTH] [c] FROM s)           trim(s [, c]); LEADING is ltrim and TRAILING is rtrim
//	POSITION(t IN s)                  position(t, s)
//	OVERLAY(s PLACING t FROM a FOR n) overlay(s, t, a, n)
//	ARRAY[a, b]                       array(a, b)
//	CURRENT_DATE                      current_date(); so too current_timestamp, localtimestamp, current_user,
//	                                  session_user, current_schema and current_database (CURRENT_CATALOG)
//	GROUPING__ID                      stays a Name
const (
	And = "and" // two or more arguments
	Or  = "or"  // two or more arguments
	Not = "not"

	IsNull      = "isnull" // also IS UNKNOWN
	IsTrue      = "istrue"
	IsFalse     = "isfalse"
	NotDistinct = "<=>" // also IS NOT DISTINCT FROM

	Like      = "like"       // (text, pattern [, escape])
	ILike     = "ilike"      // (text, pattern [, escape])
	SimilarTo = "similar_to" // (text, pattern [, escape])
	RLike     = "rlike"      // also REGEXP and PostgreSQL's ~
	IRLike    = "~*"

	NamedArgument = "=>" // name => value is ('name', value)

	IntegerDivide = "div"
	Extract       = "extract"     // ('field', source), the field a string literal in lower case
	FloorTo       = "date_trunc"  // FLOOR(t TO unit) is ('unit', t)
	AtTimeZone    = "timezone"    // t AT TIME ZONE z is (z, t)
	Slice         = "slice_range" // a[i:j] is (a, i, j)
)

// IsObjectCast reports whether a call stands for x::regclass, x::regtype or the like, which is regclass(x) and gives the
// object's number.
func IsObjectCast(call *Call) bool {
	switch call.Name {
	case "regclass", "regtype", "regproc", "regnamespace", "regrole":
		return len(call.Args) == 1
	}
	return false
}

// ObjectText is the name of the object that such a cast gives.
func ObjectText(cast *Call) *Call {
	return &Call{At: cast.At, Name: cast.Name + "out", Args: []Expr{cast}}
}
