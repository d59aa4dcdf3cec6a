// Package sqlerr holds the one error type that users see. It is plain data, so it keeps its class across the network.
package sqlerr

import (
	"context"
	"errors"
	"fmt"
)

// Error is a failure with a SQLSTATE.
type Error struct {
	Code    Code
	Message string
	Detail  string
	Hint    string
	// Position is one more than the byte offset of the fault in the statement's text; zero means unknown.
	Position int
}

func (e *Error) Error() string { return e.Message }

// New formats a message as fmt.Sprintf does.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Unsupported reports valid SQL that Skep does not run.
func Unsupported(what string) *Error {
	return New(FeatureNotSupported, "%s is not supported", what)
}

// At returns a copy that points at a byte offset, unless the error has a place already.
func (e *Error) At(offset int) *Error {
	placed := *e
	if placed.Position == 0 {
		placed.Position = offset + 1
	}
	return &placed
}

// WithHint returns a copy that suggests a remedy.
func (e *Error) WithHint(format string, args ...any) *Error {
	hinted := *e
	hinted.Hint = fmt.Sprintf(format, args...)
	return &hinted
}

// WithDetail returns a copy that says more about the cause.
func (e *Error) WithDetail(format string, args ...any) *Error {
	detailed := *e
	detailed.Detail = fmt.Sprintf(format, args...)
	return &detailed
}

// From finds the Error in err's chain. Anything unclassified is Skep's own fault.
func From(err error) *Error {
	if found, ok := errors.AsType[*Error](err); ok {
		return found
	}
	if errors.Is(err, context.Canceled) {
		return New(QueryCanceled, "canceling statement due to user request")
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return New(QueryCanceled, "canceling statement due to statement timeout")
	}
	return New(InternalError, "%v", err)
}

// HasCode reports whether err carries the given SQLSTATE.
func HasCode(err error, code Code) bool {
	return err != nil && From(err).Code == code
}
