package journal

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"skep/internal/codec"
)

const (
	commandFormat = 1
	// The journal's own keys remember what became of batches: by name, and in order so that old ones can go.
	committedPrefix = "journal/committed/"
	refusedPrefix   = "journal/refused/"
	orderPrefix     = "journal/order/"
	// idempotencyWindow is for how many log entries a batch's ID is remembered.
	idempotencyWindow = 200_000
)

// machine is the replicated state. Applying the same entries gives the same state on every master.
type machine struct {
	current atomic.Pointer[View]
	// logBytes is the size of the entries applied since the last checkpoint, and checkpointBytes that of the checkpoint.
	logBytes, checkpointBytes atomic.Int64
	logEntries                atomic.Uint64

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

// command is an entry of the log.
type command struct {
	Batch Batch `cbor:"1,keyasint"`
	// Call names the call of Commit. Resent is set once an earlier copy may still be on its way.
	Call   uint64 `cbor:"2,keyasint"`
	Resent bool   `cbor:"3,keyasint,omitempty"`
}

func (c command) encode() []byte { return append(codec.Encode(c), commandFormat) }

func decodeCommand(data []byte) (command, error) {
	if len(data) == 0 || data[len(data)-1] != commandFormat {
		return command{}, fmt.Errorf("it is not in format %d", commandFormat)
	}
	return codec.Decode[command](data[:len(data)-1])
}

// Apply implements raft.FSM.
func (m *machine) Apply(log *raft.Log) any {
	decoded, err := decodeCommand(log.Data)
	if err != nil {
		// Skipping the entry would part this master from the others for good.
		panic(fmt.Sprintf("cannot apply journal entry %d: %v", log.Index, err))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.logBytes.Add(int64(len(log.Data)))
	m.logEntries.Add(1)
	next := &View{index: Index(log.Index), entries: m.current.Load().clone()}
	result := execute(next, decoded)
	m.publish(next, func(prefix string) (changes []Write) {
		if result.index != next.index {
			return nil
		}
		for _, write := range decoded.Batch.Writes {
			if strings.HasPrefix(write.Key, prefix) {
				changes = append(changes, write)
			}
		}
		return changes
	})
	return result
}

func execute(next *View, c command) outcome {
	committed, refused := committedPrefix+c.Batch.ID, refusedPrefix+strconv.FormatUint(c.Call, 36)
	if earlier := next.Version(committed); earlier != 0 {
		return outcome{index: earlier}
	}
	if next.Version(refused) != 0 {
		return outcome{err: ErrConflict}
	}
	for _, condition := range c.Batch.Conditions {
		if observe(next.entries, condition.Key, condition.Prefix) != condition {
			// The caller is about to hear that nothing was written, so a copy that comes later must fail too, even if the
			// conditions hold again by then.
			if c.Resent {
				remember(next, refused)
			}
			return outcome{err: fmt.Errorf("%w on %q", ErrConflict, condition.Key)}
		}
	}
	for _, write := range c.Batch.Writes {
		write.applyTo(next.entries, next.index)
	}
	remember(next, committed)
	return outcome{index: next.index}
}

func remember(next *View, key string) {
	next.entries.ReplaceOrInsert(entry{key: key, version: next.index})
	next.entries.ReplaceOrInsert(entry{fmt.Sprintf("%s%016x", orderPrefix, next.index), []byte(key), next.index})
	forgetOldBatches(next)
}

func forgetOldBatches(next *View) {
	var expired []entry
	for e := range under(next.entries, orderPrefix) {
		if e.version+idempotencyWindow > next.index {
			break
		}
		expired = append(expired, e, entry{key: string(e.value)})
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
