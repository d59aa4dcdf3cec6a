package wire

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"skep/mrruntime"
	"skep/sql/sqlerr"
)

// watchInterval is how long a statement runs before it is watched, and then how often its progress is sent.
const watchInterval = 400 * time.Millisecond

// watch looks after a statement that runs for long: it cancels it if the client goes away, and sends its progress if
// the client asked for that. A quick statement pays only for a timer. Nothing may be read until stop has returned.
func (c *connection) watch() (stop func()) {
	done := make(chan struct{})
	var watchers sync.WaitGroup
	watchers.Add(1)
	timer := time.AfterFunc(watchInterval, func() {
		defer watchers.Done()
		watchers.Go(c.cancelOnHangUp)
		c.sendProgress(done)
	})
	c.stopWatching = sync.OnceFunc(func() {
		if timer.Stop() {
			return
		}
		close(done)
		_ = c.socket.SetReadDeadline(time.Now())
		watchers.Wait()
		_ = c.socket.SetReadDeadline(time.Time{})
	})
	return c.stopWatching
}

func (c *connection) cancelOnHangUp() {
	if _, err := c.input.Peek(1); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		c.session.Load().Cancel()
	}
}

func (c *connection) sendProgress(done <-chan struct{}) {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		if stages := c.session.Load().Progress(); len(stages) > 0 {
			c.sendNotice(&sqlerr.Error{Code: sqlerr.Progress, Message: describeProgress(stages)})
			if c.output.flush() != nil {
				return
			}
		}
		select {
		case <-done:
			return
		case <-ticker.C:
		}
	}
}

// describeProgress gives, for each stage, its tasks as done(+running)/all.
func describeProgress(stages []mrruntime.StageProgress) string {
	parts := make([]string, len(stages))
	for i, stage := range stages {
		running := ""
		if stage.Running > 0 {
			running = fmt.Sprintf("(+%d)", stage.Running)
		}
		parts[i] = fmt.Sprintf("%s: %d%s/%d", stage.Name, stage.Done, running, stage.Tasks)
	}
	return strings.Join(parts, "  ")
}
