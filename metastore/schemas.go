package metastore

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"skep/dfs"
	"skep/internal/auth"
	"skep/internal/journal"
)

// The schema that always exists, and where its tables are.
const (
	DefaultSchema = "public"
	Warehouse     = "/user/hive/warehouse"
)

// PostgreSQL gives its public schema this OID, and what users make the OIDs from firstID.
const (
	defaultSchemaID ID = 2200
	firstID         ID = 16384
)

// NewID picks a number for a new schema or table. A rival that picks the same one conflicts at its commit.
func (t *Txn) NewID() ID {
	for {
		id := firstID + rand.N(math.MaxInt32-firstID)
		if _, taken := t.State().Get(id.key(stampPrefix)); !taken {
			return id
		}
	}
}

// Schema returns nil if there is none of that name.
func (t *Txn) Schema(name string) (*Schema, error) { return findSchema(t.State(), name) }

func findSchema(state journal.Reader, name string) (*Schema, error) {
	schema, err := load[Schema](state, schemaPrefix+name)
	if schema == nil && err == nil && name == DefaultSchema {
		schema = &Schema{ID: defaultSchemaID, Name: name, Owner: auth.Administrator, Location: Warehouse}
	}
	return schema, err
}

// Schemas lists the schemas by name.
func (t *Txn) Schemas() ([]*Schema, error) {
	schemas, err := loadAll[*Schema](t.State(), schemaPrefix)
	if err != nil {
		return nil, err
	}
	place, stored := slices.BinarySearchFunc(schemas, DefaultSchema, func(s *Schema, name string) int { return strings.Compare(s.Name, name) })
	if stored {
		return schemas, nil
	}
	public, err := t.Schema(DefaultSchema)
	return slices.Insert(schemas, place, public), err
}

// PutSchema creates a schema, or replaces its definition.
func (t *Txn) PutSchema(schema *Schema) error {
	key, value := schemaPrefix+schema.Name, encode(schema)
	return t.record(change{subject: "schema " + schema.Name, requires: t.unchanged(key, schema.ID.key(stampPrefix)), apply: func(w *writer) error {
		w.Put(key, value)
		w.stamp(schema.ID)
		return nil
	}})
}

// DropSchema drops a schema whose tables have been dropped, and its folder if nothing is left in it.
func (t *Txn) DropSchema(schema *Schema) error {
	key := schemaPrefix + schema.Name
	requires := append(t.unchanged(key), t.snapshot.View.PrefixUnchanged(tableKey(schema.Name, "")))
	return t.record(change{subject: "schema " + schema.Name, requires: requires, apply: func(w *writer) error {
		w.Delete(key)
		w.Delete(schema.ID.key(stampPrefix))
		if !dfs.Within(schema.Location, Warehouse) || schema.Location == Warehouse {
			return nil
		}
		editor := w.fs.Edit(w.Txn, dfs.System)
		folder, err := editor.Stat(schema.Location)
		if errors.Is(err, dfs.ErrNotFound) || err == nil && (!folder.IsDir || editor.CountChildren(folder) > 0) {
			return nil
		}
		if err != nil || (folderGuard{}).CheckChange(w.Txn, folder.Path) != nil {
			return err
		}
		return editor.Remove(folder.Path, false)
	}})
}

// Macro returns nil if there is none of that name.
func (t *Txn) Macro(name string) (*Macro, error) { return load[Macro](t.State(), macroPrefix+name) }

// Macros lists the macros by name.
func (t *Txn) Macros() ([]*Macro, error) { return loadAll[*Macro](t.State(), macroPrefix) }

// PutMacro stores a macro under a name, or drops the name's macro if given nil.
func (t *Txn) PutMacro(name string, macro *Macro) error {
	write := journal.Write{Key: macroPrefix + name, Value: encode(macro)}
	return t.record(change{subject: "macro " + name, requires: t.unchanged(write.Key), apply: func(w *writer) error {
		if macro == nil {
			w.Delete(write.Key)
		} else {
			w.Put(write.Key, write.Value)
		}
		return nil
	}})
}

func (s *Schema) mentions(role string) bool {
	return s.Owner == role || s.Grants[role] != 0 || s.Defaults.mentions(role)
}

// MentionOf names some object that a role owns or has a grant on, or is "".
func MentionOf(state journal.Reader, role string) (string, error) {
	schemas, err := loadAll[Schema](state, schemaPrefix)
	for _, schema := range schemas {
		if schema.mentions(role) {
			return "schema " + schema.Name, nil
		}
	}
	if err != nil {
		return "", err
	}
	defaults, err := load[globalDefaults](state, defaultsKey)
	if err != nil {
		return "", err
	}
	if defaults != nil && defaults.Grants.mentions(role) {
		return "future tables", nil
	}
	tables, err := loadAll[Table](state, tablePrefix)
	for _, table := range tables {
		granted := func(column Column) bool { return table.ColumnGrants[column.ID][role] != 0 }
		if table.Owner == role || table.Grants[role] != 0 || slices.ContainsFunc(table.AllColumns(), granted) {
			return "table " + table.Schema + "." + table.Name, nil
		}
	}
	if err != nil {
		return "", err
	}
	macros, err := loadAll[Macro](state, macroPrefix)
	for _, macro := range macros {
		if macro.Owner == role {
			return "macro " + macro.Name, nil
		}
	}
	return "", err
}
