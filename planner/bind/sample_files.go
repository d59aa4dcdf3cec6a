package bind

import (
	"slices"
	"strings"

	"skep/planner/catalog"
	"skep/planner/logical"
	"skep/sql/types"
)

// sampleFiles estimates the statistics of Parquet files that Skep did not write, from the first, the middle and the last of
// them. It also sets the table's BytesPerRow. It gives nil for other formats; whatever is wrong with a file, the scan will say.
func (b *Binder) sampleFiles(table *logical.Table, columns []catalog.Column, all []catalog.File) (stats []types.ColumnStats) {
	var bytes, rows int64
	for _, at := range slices.Compact([]int{0, len(all) / 2, len(all) - 1}) {
		summary, err := b.Catalog.Summarize(b.ctx, all[at].Ref)
		if err != nil {
			return nil
		}
		if bytes, rows = bytes+all[at].Size, rows+summary.Rows; stats == nil {
			stats = make([]types.ColumnStats, len(columns))
		}
		for i, column := range columns {
			own := summary.Stats[strings.ToLower(column.Name)]
			own.HasRange = own.HasRange && own.Type.Scale == column.Type.Scale &&
				(own.Type.Kind == column.Type.Kind || own.Type.IsInteger() && column.Type.IsInteger())
			stats[i] = stats[i].Covering(own.ColumnStats)
			// Values that do not repeat in one file, or that take a small part of the range there, will be others in the next.
			if len(all) > 1 && (own.Distinct*10 > summary.Rows || 2*own.Width() < stats[i].Width()) {
				stats[i].Distinct = 0
			}
		}
	}
	table.BytesPerRow = float64(bytes) / float64(max(rows, 1))
	return stats
}

// filesToSample lists the files of a table without statistics, unless they are text.
func filesToSample(table *catalog.Table, contents *catalog.Contents) (all []catalog.File) {
	if contents.Stats != nil || table.Format.Text != nil {
		return nil
	}
	for _, partition := range contents.Partitions {
		if partition.Format == nil {
			all = append(all, partition.Files...)
		}
	}
	return all
}
