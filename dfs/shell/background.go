package shell

import (
	"strconv"
	"sync"
)

// A small file's time goes in waiting for the server and its disk, so several are at work at once, unless -t says how many.
const (
	defaultAtOnce = 16
	// MaxAtOnce is the most requests that a command has open.
	MaxAtOnce = 64
)

func (in *invocation) readAtOnce() error {
	if in.has("t") {
		count, err := strconv.Atoi(in.flags["t"])
		if err != nil {
			return usageError("-t needs a number of files to copy at once")
		}
		in.atOnce = max(1, min(count, MaxAtOnce))
	}
	return nil
}

// background is work that has been started.
type background struct {
	done   sync.WaitGroup
	finish func() error
}

// start runs work beside the command. What work returns is run in its turn, so output and failures keep their order.
func (in *invocation) start(work func() (finish func() error)) {
	in.awaitAllBut(in.atOnce - 1)
	b := &background{}
	b.done.Go(func() { b.finish = work() })
	in.started = append(in.started, b)
}

func (in *invocation) awaitAllBut(latest int) {
	for len(in.started) > latest {
		oldest := in.started[0]
		in.started = in.started[1:]
		oldest.done.Wait()
		in.printFailure(oldest.finish())
	}
}

func (in *invocation) awaitAll() { in.awaitAllBut(0) }
