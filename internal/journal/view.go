package journal

import (
	"iter"
	"strings"
	"sync"

	"github.com/google/btree"
)

// Index is a commit's place in the journal. It is also the version of every key that the commit wrote.
type Index uint64

// Reader is a View or a Txn. Values are shared, and must not be changed.
type Reader interface {
	Get(key string) (value []byte, found bool)
	// Scan yields the keys that start with prefix, in order.
	Scan(prefix string) iter.Seq2[string, []byte]
}

type entry struct {
	key     string
	value   []byte
	version Index
}

type tree = btree.BTreeG[entry]

func newTree() *tree { return btree.NewG(24, func(a, b entry) bool { return a.key < b.key }) }

// View is the whole store as of one commit. It never changes, costs nothing to keep, and is safe for concurrent use.
type View struct {
	index   Index
	entries *tree
	// cloning guards the copy-on-write mark that cloning a tree changes; readers never look at it.
	cloning sync.Mutex
}

// Index is the last commit in the view.
func (v *View) Index() Index { return v.index }

// Get returns a key's value.
func (v *View) Get(key string) ([]byte, bool) {
	found, ok := v.entries.Get(entry{key: key})
	return found.value, ok
}

// Version is the commit that last wrote the key, or zero if it does not exist.
func (v *View) Version(key string) Index {
	found, _ := v.entries.Get(entry{key: key})
	return found.version
}

// Scan yields the keys that start with prefix, in order.
func (v *View) Scan(prefix string) iter.Seq2[string, []byte] { return v.ScanFrom(prefix, prefix) }

// ScanFrom is Scan without the keys below first.
func (v *View) ScanFrom(prefix, first string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		v.entries.AscendGreaterOrEqual(entry{key: max(prefix, first)}, func(e entry) bool {
			return strings.HasPrefix(e.key, prefix) && yield(e.key, e.value)
		})
	}
}

func (v *View) clone() *tree {
	v.cloning.Lock()
	defer v.cloning.Unlock()
	return v.entries.Clone()
}

func under(entries *tree, prefix string) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		entries.AscendGreaterOrEqual(entry{key: prefix}, func(e entry) bool {
			return strings.HasPrefix(e.key, prefix) && yield(e)
		})
	}
}

// changesSince lists the writes that turn old into v, under a prefix.
func (v *View) changesSince(old *View, prefix string) []Write {
	var changes []Write
	for e := range under(old.entries, prefix) {
		if !v.entries.Has(e) {
			changes = append(changes, Write{Key: e.key, Delete: true})
		}
	}
	for e := range under(v.entries, prefix) {
		if e.version > old.index {
			changes = append(changes, Write{Key: e.key, Value: e.value})
		}
	}
	return changes
}
