package mrruntime

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"skep/mrruntime/history"
)

const progressEvery = 250 * time.Millisecond

// Narrate prints a job's id, and then its progress, as Hadoop's clients do. Call end once the job is closed: it prints
// the counters of a job that has succeeded, and returns those of any.
func Narrate(ctx context.Context, job Job, to io.Writer) (end func() map[string]map[string]int64) {
	fmt.Fprintln(to, "Running job:", job.ID())
	shown := ""
	show := func(detail history.Detail) {
		if line := detail.ProgressLine(); line != shown {
			shown = line
			fmt.Fprintln(to, "", line)
		}
	}
	watching, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for {
			select {
			case <-watching.Done():
				return
			case <-time.After(progressEvery):
				show(job.Describe(watching, history.Details).Detail)
			}
		}
	})
	return func() map[string]map[string]int64 {
		stop()
		watcher.Wait()
		described := job.Describe(ctx, history.Details)
		if described.State == history.Succeeded {
			show(described.Detail)
			fmt.Fprintf(to, "Job %s completed successfully\n%s", job.ID(), described.Detail.CounterLines())
		}
		return described.Detail.Counters()
	}
}
