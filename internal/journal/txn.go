package journal

import (
	"iter"
	"maps"
	"slices"
)

// Txn builds a serializable Batch: it sees its own writes, and all that it reads becomes a condition. Several packages
// may add to one Txn, from one goroutine at a time.
type Txn struct {
	// ID becomes the batch's ID.
	ID string

	base       *View
	current    *View
	keys       map[string]struct{}
	prefixes   map[string]struct{}
	writes     map[string]Write
	conditions []Condition
}

// Begin starts a transaction on the view.
func (v *View) Begin() *Txn {
	return &Txn{
		base:     v,
		current:  &View{index: v.index, entries: v.clone()},
		keys:     map[string]struct{}{},
		prefixes: map[string]struct{}{},
		writes:   map[string]Write{},
	}
}

// Base is the view that the transaction began on. Reading it adds no condition.
func (t *Txn) Base() *View { return t.base }

// Peek returns the store with the writes made so far. Reading it adds no condition.
func (t *Txn) Peek() *View { return &View{index: t.base.index, entries: t.current.clone()} }

// Get returns a key's value.
func (t *Txn) Get(key string) ([]byte, bool) {
	if _, own := t.writes[key]; !own {
		t.keys[key] = struct{}{}
	}
	return t.current.Get(key)
}

// Scan yields the keys that start with prefix, in order. Writes made during the scan do not show in it.
func (t *Txn) Scan(prefix string) iter.Seq2[string, []byte] {
	t.prefixes[prefix] = struct{}{}
	return t.Peek().Scan(prefix)
}

// Put sets a key, and keeps value.
func (t *Txn) Put(key string, value []byte) { t.write(Write{Key: key, Value: value}) }

// Delete removes a key, if it exists.
func (t *Txn) Delete(key string) { t.write(Write{Key: key, Delete: true}) }

func (t *Txn) write(w Write) {
	t.writes[w.Key] = w
	w.applyTo(t.current.entries, t.base.index+1)
}

// Require adds a condition.
func (t *Txn) Require(condition Condition) { t.conditions = append(t.conditions, condition) }

// Batch returns the commit, with its writes in key order.
func (t *Txn) Batch() Batch {
	batch := Batch{ID: t.ID, Conditions: slices.Clone(t.conditions)}
	for _, key := range slices.Sorted(maps.Keys(t.keys)) {
		batch.Conditions = append(batch.Conditions, t.base.Unchanged(key))
	}
	for _, prefix := range slices.Sorted(maps.Keys(t.prefixes)) {
		batch.Conditions = append(batch.Conditions, t.base.PrefixUnchanged(prefix))
	}
	for _, key := range slices.Sorted(maps.Keys(t.writes)) {
		batch.Writes = append(batch.Writes, t.writes[key])
	}
	return batch
}
