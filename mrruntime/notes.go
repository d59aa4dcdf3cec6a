package mrruntime

import (
	"context"
	"io"
	"math"
	"strings"
	"sync/atomic"

	"skep/internal/rpc"
	"skep/internal/tail"
	"skep/mrruntime/schedule"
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

// attemptNotes is a copy of notes.
type attemptNotes struct {
	_           struct{} `cbor:",toarray"`
	Progress    float64
	Status, Log string
}

func (n *notes) snapshot(withLog bool) attemptNotes {
	copied := attemptNotes{Progress: math.Float64frombits(n.progress.Load())}
	if status := n.status.Load(); status != nil {
		copied.Status = *status
	}
	if withLog {
		copied.Log = n.log.String()
	}
	return copied
}

// peekMethod asks a worker about a job's running attempts. Nothing is sent while nobody looks.
var peekMethod = rpc.Method[peekRequest, map[schedule.AttemptID]attemptNotes]("mr.Peek")

type peekRequest struct {
	Job  jobKey
	Logs bool
}

// track lets the master peek at an attempt, until the result is called.
func (w *Worker) track(t *task) (untrack func()) {
	t.log.Limit = maxLogBytes
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running[t] = struct{}{}
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.running, t)
	}
}

func (w *Worker) servePeek(_ context.Context, request peekRequest) (map[schedule.AttemptID]attemptNotes, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	found := map[schedule.AttemptID]attemptNotes{}
	for t := range w.running {
		if t.assigned.Job == request.Job {
			found[t.assigned.Attempt] = t.snapshot(request.Logs)
		}
	}
	return found, nil
}
