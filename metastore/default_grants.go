package metastore

import (
	"maps"

	"skep/internal/auth"
)

// DefaultGrants holds, for each user, the grants that the tables they create start with. Treat it as immutable.
type DefaultGrants map[string]auth.Grants

// With returns a copy in which a creator has the given defaults.
func (d DefaultGrants) With(creator string, grants auth.Grants) DefaultGrants {
	changed := DefaultGrants{}
	maps.Copy(changed, d)
	if changed[creator] = grants; len(grants) == 0 {
		delete(changed, creator)
	}
	return changed
}

func (d DefaultGrants) mentions(role string) bool {
	for creator, grants := range d {
		if creator == role || grants[role] != 0 {
			return true
		}
	}
	return false
}

type globalDefaults struct {
	Grants DefaultGrants `cbor:"1,keyasint,omitempty"`
}

// DefaultGrants returns the defaults that hold in every schema.
func (t *Txn) DefaultGrants() (DefaultGrants, error) {
	defaults, err := load[globalDefaults](t.State(), defaultsKey)
	if defaults == nil || err != nil {
		return nil, err
	}
	return defaults.Grants, nil
}

// PutDefaultGrants replaces the defaults that hold in every schema.
func (t *Txn) PutDefaultGrants(grants DefaultGrants) error {
	value := encode(&globalDefaults{grants})
	return t.record(change{subject: "default privileges", requires: t.unchanged(defaultsKey), apply: func(w *writer) error {
		w.Put(defaultsKey, value)
		return nil
	}})
}
