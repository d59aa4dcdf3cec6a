package journal

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"skep/internal/codec"
)

const (
	commandFormat = 1
	// The journal's own keys remember which batches are committed: by ID, and in order so that old ones can go.
	committedPrefix = "journal/committed/"
	orderPrefix     = "journal/order/"
	// idempotencyWindow is for how many log entries a batch's ID is remembered.
	idempotencyWindow = 200_000
)

// machine is the replicated state. Applying the same entries gives the same state on every master.
type machine struct {
	current atomic.Pointer[View]

	mu          sync.Mutex
	subscribers []subscriber
	advanced    chan struct{}
}

type subscriber struct {
	prefix string
	apply  func(*View, []Write)
}

type outcome struct {
	index Index
	err   error
}

func newMachine() *machine {
	m := &machine{advanced: make(chan struct{})}
	m.current.Store(&View{entries: newTree()})
	return m
}

func encodeCommand(batch Batch) []byte { return append(codec.Encode(batch), commandFormat) }

func decodeCommand(data []byte) (Batch, error) {
	if len(data) == 0 || data[len(data)-1] != commandFormat {
		return Batch{}, fmt.Errorf("it is not in format %d", commandFormat)
	}
	return codec.Decode[Batch](data[:len(data)-1])
}

// Apply implements raft.FSM.
func (m *machine) Apply(log *raft.Log) any {
	batch, err := decodeCommand(log.Data)
	if err != nil {
		// Skipping the entry would part this master from the others for good.
		panic(fmt.Sprintf("cannot apply journal entry %d: %v", log.Index, err))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	next := &View{index: Index(log.Index), entries: m.current.Load().clone()}
	result := execute(next, batch)
	m.publish(next, func(prefix string) (changes []Write) {
		if result.index != next.index {
			return nil
		}
		for _, write := range batch.Writes {
			if strings.HasPrefix(write.Key, prefix) {
				changes = append(changes, write)
			}
		}
		return changes
	})
	return result
}

func execute(next *View, batch Batch) outcome {
	if earlier := next.Version(committedPrefix + batch.ID); earlier != 0 {
		return outcome{index: earlier}
	}
	for _, condition := range batch.Conditions {
		if observe(next.entries, condition.Key, condition.Prefix) != condition {
			return outcome{err: fmt.Errorf("%w on %q", ErrConflict, condition.Key)}
		}
	}
	for _, write := range batch.Writes {
		write.applyTo(next.entries, next.index)
	}
	next.entries.ReplaceOrInsert(entry{key: committedPrefix + batch.ID, version: next.index})
	next.entries.ReplaceOrInsert(entry{fmt.Sprintf("%s%016x", orderPrefix, next.index), []byte(batch.ID), next.index})
	forgetOldBatches(next)
	return outcome{index: next.index}
}

func forgetOldBatches(next *View) {
	var expired []entry
	for e := range under(next.entries, orderPrefix) {
		if e.version+idempotencyWindow > next.index {
			break
		}
		expired = append(expired, e, entry{key: committedPrefix + string(e.value)})
	}
	for _, e := range expired {
		next.entries.Delete(e)
	}
}

// publish tells subscribers first, so that whoever sees a view finds their state at least as new.
func (m *machine) publish(next *View, changesUnder func(prefix string) []Write) {
	for _, s := range m.subscribers {
		if changes := changesUnder(s.prefix); len(changes) > 0 {
			s.apply(next, changes)
		}
	}
	m.current.Store(next)
	close(m.advanced)
	m.advanced = make(chan struct{})
}

func (m *machine) subscribe(prefix string, apply func(*View, []Write)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	view := m.current.Load()
	apply(view, view.changesSince(&View{entries: newTree()}, prefix))
	m.subscribers = append(m.subscribers, subscriber{prefix, apply})
}

// await returns a view that includes the commit.
func (m *machine) await(ctx context.Context, index Index) (*View, error) {
	for {
		if view := m.current.Load(); view.index >= index {
			return view, nil
		}
		m.mu.Lock()
		advanced, behind := m.advanced, m.current.Load().index < index
		m.mu.Unlock()
		if behind {
			select {
			case <-advanced:
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
	}
}
