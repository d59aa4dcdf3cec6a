package journal

// Batch is a commit: if every condition holds, all the writes happen, in order.
type Batch struct {
	// ID makes the commit idempotent: a batch whose ID has been committed succeeds without doing anything. Commit makes
	// one up if it is empty.
	ID         string      `cbor:"1,keyasint"`
	Conditions []Condition `cbor:"2,keyasint,omitempty"`
	Writes     []Write     `cbor:"3,keyasint,omitempty"`
}

// Condition demands that a key has a version, where zero means that it does not exist. With Prefix it demands that Count
// keys start with Key and that the newest has the version.
type Condition struct {
	Key     string `cbor:"1,keyasint"`
	Version Index  `cbor:"2,keyasint,omitempty"`
	Prefix  bool   `cbor:"3,keyasint,omitempty"`
	Count   int    `cbor:"4,keyasint,omitempty"`
}

// Write sets or deletes a key.
type Write struct {
	Key    string `cbor:"1,keyasint"`
	Value  []byte `cbor:"2,keyasint,omitempty"`
	Delete bool   `cbor:"3,keyasint,omitempty"`
}

// Unchanged is the condition that a key is still as the view has it.
func (v *View) Unchanged(key string) Condition { return observe(v.entries, key, false) }

// PrefixUnchanged is the condition that no key with the prefix has been added, written or deleted since the view.
func (v *View) PrefixUnchanged(prefix string) Condition { return observe(v.entries, prefix, true) }

func observe(entries *tree, key string, prefix bool) Condition {
	seen := Condition{Key: key, Prefix: prefix}
	if !prefix {
		found, _ := entries.Get(entry{key: key})
		seen.Version = found.version
		return seen
	}
	for e := range under(entries, key) {
		seen.Version = max(seen.Version, e.version)
		seen.Count++
	}
	return seen
}

func (w Write) applyTo(entries *tree, version Index) {
	if w.Delete {
		entries.Delete(entry{key: w.Key})
	} else {
		entries.ReplaceOrInsert(entry{w.Key, w.Value, version})
	}
}
