package engine

import (
	"reflect"
	"slices"
	"strings"

	"skep/engine/storage"
	"skep/exec/files"
	"skep/internal/auth"
	"skep/metastore"
	"skep/planner/catalog"
	"skep/sql/sketch"
	"skep/sql/types"
)

// addPartition lists a partition's files.
func (x *execution) addPartition(known *knownContents, table *metastore.Table, partition metastore.Partition) error {
	tableFormat, err := formatOf(storageOf(table, metastore.Partition{}))
	if err != nil {
		return err
	}
	list := x.trackedFiles
	if !table.Tracks(partition) {
		list, known.untracked = x.folderFiles, true
	}
	groups, err := list(table, partition)
	if len(groups) == 0 {
		groups = []catalog.Partition{{Format: &tableFormat}}
	}
	for _, group := range groups {
		if group.Values = partition.Values; sameFormat(*group.Format, tableFormat) {
			group.Format = nil
		}
		known.Partitions, known.names = append(known.Partitions, group), append(known.names, partition.Name)
	}
	return err
}

func sameFormat(a, b files.Format) bool { return reflect.DeepEqual(a.Text, b.Text) }

// folderFiles lists a partition that is whatever its folder holds.
func (x *execution) folderFiles(table *metastore.Table, partition metastore.Partition) ([]catalog.Partition, error) {
	format, err := formatOf(storageOf(table, partition))
	if err != nil {
		return nil, err
	}
	// Whoever may read the table sees what its owner does.
	owner, err := auth.Lookup(x.store.State(), table.Owner)
	if err != nil {
		return nil, err
	}
	defer x.actAs(owner)()
	entries, err := x.lister().Files(table.Folder(partition))
	if err != nil {
		return nil, err
	}
	found, err := x.locateAll(entries)
	if !table.External {
		names := map[int32]string{}
		for _, column := range table.Columns {
			names[column.ID] = column.Name
		}
		for i := range found {
			found[i].Names = names
		}
	}
	return []catalog.Partition{{Files: found, Format: &format}}, err
}

// locateAll drops empty files, and finds where the others are.
func (x *execution) locateAll(entries []storage.Entry) ([]catalog.File, error) {
	found := make([]catalog.File, 0, len(entries))
	for _, entry := range entries {
		if entry.Size == 0 {
			continue
		}
		file, err := x.locate(entry)
		if err != nil {
			return nil, err
		}
		found = append(found, file)
	}
	return found, nil
}

func (x *execution) locate(entry storage.Entry) (catalog.File, error) {
	file := catalog.File{Ref: entry.Ref, Rows: -1}
	if !storage.InDFS(entry.Path) {
		return file, nil
	}
	location, err := x.store.Locate(entry.Content)
	file.Locator, file.Hosts = location.Locator(), location.Hosts(0, entry.Size)
	return file, err
}

// trackedFiles lists a managed partition, in runs of files that share a format.
func (x *execution) trackedFiles(table *metastore.Table, partition metastore.Partition) ([]catalog.Partition, error) {
	records, err := x.store.Files(table, partition.Name)
	if err != nil {
		return nil, err
	}
	return x.describeFiles(table, partition, records)
}

func (x *execution) describeFiles(table *metastore.Table, partition metastore.Partition, records []metastore.File) ([]catalog.Partition, error) {
	var groups []catalog.Partition
	for _, record := range records {
		ref := files.Ref{Path: table.Folder(partition) + "/" + record.Name, Identity: record.Content.Identity(), Size: record.Content.Size()}
		if ref.Size == 0 {
			continue
		}
		file, err := x.locate(storage.Entry{Ref: ref, Content: record.Content})
		if err != nil {
			return nil, err
		}
		file.Rows = record.Rows
		var format files.Format
		switch {
		case !record.Text:
			file.Stats, file.Names = fileStats(table, record), fileNames(table, record)
		case record.Storage != nil:
			format, err = textFormatOf(*record.Storage)
		default:
			format, err = textFormatOf(storageOf(table, partition))
		}
		if err != nil {
			return nil, err
		}
		if len(groups) == 0 || !sameFormat(*groups[len(groups)-1].Format, format) {
			groups = append(groups, catalog.Partition{Format: &format})
		}
		groups[len(groups)-1].Files = append(groups[len(groups)-1].Files, file)
	}
	return groups, nil
}

func heldColumn(record metastore.File, position int, id int32) *metastore.FileColumn {
	if position >= len(record.Columns) || record.Columns[position].ID != id {
		position = slices.IndexFunc(record.Columns, func(held metastore.FileColumn) bool { return held.ID == id })
	}
	if position < 0 {
		return nil
	}
	return &record.Columns[position]
}

// fileStats lines a file's statistics up with the table's present columns. Those of another type no longer apply.
func fileStats(table *metastore.Table, record metastore.File) []types.ColumnStats {
	if len(record.Columns) == 0 || record.Columns[0].Stats == nil {
		return nil
	}
	stats := make([]types.ColumnStats, len(table.Columns))
	for i, column := range table.Columns {
		stats[i].Nulls = -1
		if held := heldColumn(record, i, column.ID); held != nil && held.Stats != nil && held.Type.Equal(column.Type) {
			stats[i] = *held.Stats
		}
	}
	return stats
}

// fileNames says what a foreign file calls each column. A column added since must not pick up one that had its name.
func fileNames(table *metastore.Table, record metastore.File) map[int32]string {
	if !record.Foreign {
		return nil
	}
	names := map[int32]string{}
	for i, column := range table.Columns {
		names[column.ID] = column.Name
		if held := heldColumn(record, i, column.ID); held != nil {
			names[column.ID] = held.Name
		} else if slices.ContainsFunc(record.Columns, func(held metastore.FileColumn) bool { return strings.EqualFold(held.Name, column.Name) }) {
			names[column.ID] = ""
		}
	}
	return names
}

// mergeStats adds the statistics of some files to those given, which may be nil. It gives nil if any file has none.
func mergeStats(merged []types.ColumnStats, partitions []catalog.Partition) []types.ColumnStats {
	for _, partition := range partitions {
		for _, file := range partition.Files {
			if file.Stats == nil {
				return nil
			}
			if merged == nil {
				merged = slices.Repeat([]types.ColumnStats{sketch.NoRows()}, len(file.Stats))
			}
			for i, stats := range file.Stats {
				merged[i] = sketch.MergeStats(merged[i], stats)
			}
		}
	}
	return merged
}
