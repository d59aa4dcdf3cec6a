package rpc

import (
	"context"
	"errors"
	"time"

	"skep/sql/sqlerr"
)

// Class is a sentinel error that errors.Is still finds after it has crossed the network, as an *sqlerr.Error is too.
type Class string

func (c Class) Error() string { return string(c) }

// ErrUnreachable means that no answer came.
const ErrUnreachable Class = "node unreachable"

type remoteError struct {
	Message string
	Class   Class         `cbor:",omitempty"`
	SQL     *sqlerr.Error `cbor:",omitempty"`
}

func describe(err error) *remoteError {
	described := &remoteError{Message: err.Error()}
	described.Class, _ = errors.AsType[Class](err)
	described.SQL, _ = errors.AsType[*sqlerr.Error](err)
	return described
}

func (e *remoteError) Error() string { return e.Message }

func (e *remoteError) Unwrap() []error {
	var causes []error
	if e.Class != "" {
		causes = append(causes, e.Class)
	}
	if e.SQL != nil {
		causes = append(causes, e.SQL)
	}
	return causes
}

// Pause waits before a retry. It returns early, with the context's error, if the context ends.
func Pause(ctx context.Context, duration time.Duration) error {
	timer := time.NewTimer(duration)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
