// Package dialect is the one table of the conflicts between HiveQL and PostgreSQL. Both grammars always parse; a feature
// decides only what the same text means. Nothing after the binder reads it.
package dialect

// Features says, for each conflict, whether Hive's side is taken.
type Features struct {
	// Name is what `SET dialect` takes.
	Name string

	// DoubleQuotedStrings: "a" is a string, not a name.
	DoubleQuotedStrings bool
	// BackslashEscapes: '\t' is a tab, and adjacent literals are joined, so 'it''s' is "its".
	BackslashEscapes bool
	// CaretIsXor: 2 ^ 3 is 1, not 8.
	CaretIsXor bool
	// HivePrecedence: a comma joins as tightly as JOIN does, INTERSECT binds no more tightly than UNION, and || binds more
	// tightly than &, and & than |.
	HivePrecedence bool
	// HiveTypeNames: FLOAT has 4 bytes, and a bare DECIMAL is (10,0).
	HiveTypeNames bool

	// FractionalDivision: 7/2 is 3.5.
	FractionalDivision bool
	// NullOnDomainError: 1/0, ln(0) and sqrt(-1) are NULL.
	NullOnDomainError bool
	// HiveDecimalScale: decimal / and avg follow Hive's scales, not 16 digits; avg of integers is a double.
	HiveDecimalScale bool
	// LenientCasts: an explicit CAST truncates, and gives NULL for what it cannot convert.
	LenientCasts bool
	// ImplicitTextConversion: text mixes with numbers and dates in operators and arguments.
	ImplicitTextConversion bool
	// ZeroBasedSubscripts: the first element is a[0].
	ZeroBasedSubscripts bool
	// HiveFunctions: a name that both have (concat, substr, log, stddev, ...) means Hive's function.
	HiveFunctions bool
	// HiveDateArithmetic: date - date is an interval, and date + months is a date.
	HiveDateArithmetic bool

	// HiveOutput: nested values and intervals print as in Hive, and unnamed columns are _c0, _c1, ...
	HiveOutput bool
	// DefaultPartitionMarker: a NULL partition value of a string column reads as __HIVE_DEFAULT_PARTITION__.
	DefaultPartitionMarker bool
	// QuietDrop: dropping what does not exist succeeds.
	QuietDrop bool
}

// The two dialects.
var (
	Postgres = &Features{Name: "postgres"}
	Hive     = &Features{
		Name: "hive", DoubleQuotedStrings: true, BackslashEscapes: true, CaretIsXor: true, HiveTypeNames: true,
		FractionalDivision: true, NullOnDomainError: true, HiveDecimalScale: true, LenientCasts: true,
		ImplicitTextConversion: true, ZeroBasedSubscripts: true, HiveFunctions: true, HiveDateArithmetic: true,
		HivePrecedence: true, HiveOutput: true, DefaultPartitionMarker: true, QuietDrop: true,
	}
)

// Named finds a dialect by its name, or returns nil.
func Named(name string) *Features {
	switch name {
	case Hive.Name:
		return Hive
	case Postgres.Name:
		return Postgres
	}
	return nil
}

// Other gives the dialect that f is not.
func (f *Features) Other() *Features {
	if f == Hive {
		return Postgres
	}
	return Hive
}
