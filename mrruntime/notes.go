package mrruntime

import (
	"io"
	"math"
	"strings"
	"sync/atomic"

	"skep/internal/tail"
)

// What is kept of an attempt's log and status.
const (
	maxLogBytes    = 64 << 10
	maxStatusBytes = 512
)

// notes is what a running attempt says of itself.
type notes struct {
	log      tail.Buffer
	status   atomic.Pointer[string]
	progress atomic.Uint64
}

func (n *notes) Log() io.Writer { return &n.log }

func (n *notes) SetStatus(text string) {
	n.status.Store(new(strings.ToValidUTF8(text[:min(len(text), maxStatusBytes)], "")))
}

func (n *notes) SetProgress(fraction float64) { n.progress.Store(math.Float64bits(fraction)) }
