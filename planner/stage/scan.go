package stage

import (
	"fmt"
	"slices"

	"skep/exec/files"
	"skep/exec/format/text"
	"skep/exec/plan"
	"skep/planner/cost"
	"skep/planner/logical"
)

func (b *builder) scan(n *logical.Node, needed logical.Set, hints []hint) *fragment {
	emitted := only(n.Columns, needed)
	spec := &plan.Scan{Formats: []files.Format{n.Table.Format}, Emitted: len(emitted)}
	splits, fileCount := b.splits(n.Table, spec)
	if len(splits) == 0 {
		return b.values(&logical.Node{Columns: emitted})
	}
	layout := slices.Concat(emitted, only(n.Columns, n.Uses().Minus(needed)))
	for _, at := range placeColumns(n.Columns, layout) {
		field := n.Fields[at]
		if spec.Columns = append(spec.Columns, field); field.Kind == plan.StoredColumn && field.Index >= len(spec.Stored) {
			spec.Stored = n.Table.Stored[:field.Index+1]
		}
	}
	if slices.ContainsFunc(spec.Formats, func(format files.Format) bool { return format.Text != nil || format.Sequence != nil }) {
		spec.Stored = n.Table.Stored
	}
	spec.Filters = placeExprs(layout, n.Conditions...)
	hints = hintsOn(hints, logical.SetOf(layout...))
	p := b.newPipe(plan.Source{Scan: spec}, len(splits), func() string {
		line := fmt.Sprintf("Scan %s [%s], %d of %d files", n.Table.Name, b.names(emitted), fileCount, n.Table.AllFiles)
		if len(n.Conditions) > 0 {
			line += ", where " + b.show(plan.And(n.Conditions...))
		}
		for _, h := range hints {
			line += fmt.Sprintf(", %s in %s", b.names([]plan.Column{h.column}), h.table.name)
		}
		return line + b.expected(n)
	})
	p.Splits = splits
	for _, h := range hints {
		spec.KeyFilters = append(spec.KeyFilters, plan.KeyFilter{Table: p.use(h.table), Key: h.key, Column: plan.Column(slices.Index(layout, h.column))})
	}
	p.hinted = hints
	return &fragment{pipes: []*pipe{p}, layout: emitted}
}

// What reading costs, as a number of rows of Parquet.
const (
	fileCost    = 2000
	textRowCost = 8
)

// splits cuts the files, in order, into runs of about equal work. It adds the formats that it meets to spec.
func (b *builder) splits(table *logical.Table, spec *plan.Scan) (splits []plan.Split, fileCount int) {
	type input struct {
		plan.Piece
		hosts []string
		work  float64
	}
	var inputs []input
	var total float64
	for _, partition := range table.Partitions {
		format := 0
		if partition.Format != nil {
			format, spec.Formats = len(spec.Formats), append(spec.Formats, *partition.Format)
		}
		for _, file := range partition.Files {
			work := cost.FileRows(table, file)
			if spec.Formats[format].Text != nil {
				work *= textRowCost
			}
			piece := plan.Piece{File: file.Ref, End: file.Size, Number: table.Numbers[file.Identity], Format: format, Partition: partition.Values, Names: file.Names}
			inputs, total = append(inputs, input{Piece: piece, hosts: file.Hosts, work: work + fileCost}), total+work+fileCost
		}
	}
	tasks := b.tasks(total, rowsPerMapTask, maxMapRounds)
	share, room := total/float64(tasks), 0.0
	for _, in := range inputs {
		// Rows of text are numbered from the start of their piece, so a file whose rows will be replaced stays whole.
		format := spec.Formats[in.Format].Text
		splittable := format == nil || table.Numbers == nil && text.Splittable(in.File, *format)
		for more := true; more; {
			if room < share/16 && len(splits) < tasks {
				splits, room = append(splits, plan.Split{Hosts: in.hosts}), share+room
			}
			piece, work := in.Piece, in.work
			if more = splittable && work > room+share/16 && len(splits) < tasks; more {
				work = room
				piece.End = piece.Start + int64(float64(piece.End-piece.Start)*work/in.work)
			}
			last := &splits[len(splits)-1]
			last.Pieces, room = append(last.Pieces, piece), max(room-work, 0)
			in.Start, in.work = piece.End, in.work-work
		}
	}
	return splits, len(inputs)
}
