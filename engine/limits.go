package engine

// The limits on sessions and definitions.
const (
	MaxPreparedStatements = 10000
	MaxCursors            = 100
	MaxVariables          = 10000
	MaxNameBytes          = 255
	MaxColumns            = 10000
	// MaxAttempts bounds how often a statement outside a transaction block starts again after a conflict.
	MaxAttempts = 50
)
