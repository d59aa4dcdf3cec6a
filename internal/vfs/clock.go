package vfs

import (
	"sync/atomic"
	"time"
)

// Clock tells the time.
type Clock interface{ Now() time.Time }

// SystemClock is the real clock.
type SystemClock struct{}

// Now returns the time.
func (SystemClock) Now() time.Time { return time.Now() }

// SkewedClock is the real clock plus an offset that a test moves, in either direction.
type SkewedClock struct{ offset atomic.Int64 }

// Now returns the skewed time.
func (c *SkewedClock) Now() time.Time { return time.Now().Add(time.Duration(c.offset.Load())) }

// Step moves the clock.
func (c *SkewedClock) Step(by time.Duration) { c.offset.Add(int64(by)) }
