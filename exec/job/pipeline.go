package job

import (
	"errors"
	"slices"

	"skep/exec/exchange"
	"skep/exec/join"
	"skep/exec/keys"
	"skep/exec/operator"
	"skep/exec/plan"
	"skep/exec/scan"
	"skep/exec/transform"
	"skep/exec/vector"
	"skep/exec/window"
	"skep/internal/codec"
	"skep/internal/memory"
	"skep/mrruntime"
)

// pipeline is one attempt at one task.
type pipeline struct {
	*runner
	runtime mrruntime.Task
	stage   *plan.Stage
	round   int
	task    operator.Task
	built   []*join.Table
	// closers end what operators hold, however the task ends.
	closers []func()
	report  report
}

func (p *pipeline) close() {
	for _, closer := range p.closers {
		closer()
	}
	p.task.Close()
}

func (p *pipeline) run() error {
	clock := p.newProfiler()
	if err := clock.time(0, p.buildTables); err != nil {
		return err
	}
	// Steps are numbered from the source, which is step 0 and has no operator.
	steps := make([]operator.Operator, len(p.stage.Operators)+2)
	last := len(steps) - 1
	steps[last] = p.newSink()
	for i, spec := range slices.Backward(p.stage.Operators) {
		var err error
		if steps[i+1], err = p.newOperator(spec, clock.into(i+2, steps[i+2])); err != nil {
			return err
		}
	}
	err := clock.time(0, func() error { return p.readSource(clock.into(1, steps[1])) })
	for i := 1; i <= last && (err == nil || errors.Is(err, operator.ErrEnough)); i++ {
		err = clock.time(i, steps[i].Finish)
	}
	return err
}

func (p *pipeline) readAll(input int) ([]*vector.Batch, error) {
	var blocks []*vector.Batch
	err := p.runtime.Read(input, func(block mrruntime.Block) error {
		blocks = append(blocks, block.(exchange.Block).Batch)
		return nil
	})
	return blocks, err
}

func (p *pipeline) buildTables() error {
	p.built = make([]*join.Table, len(p.stage.Tables))
	for turn := range p.built {
		// Tasks start at different tables, so that they build them side by side.
		i := (turn + p.runtime.Index()) % len(p.built)
		spec := p.stage.Tables[i]
		build := func(account *memory.Account) (*join.Table, error) {
			blocks, err := p.readAll(spec.Input)
			if err != nil {
				return nil, err
			}
			return join.Build(spec, blocks, account)
		}
		var err error
		if spec.Broadcast {
			p.built[i], err = p.sharedTable(tableKey{id: spec.ID, round: p.round, version: p.runtime.InputVersion(spec.Input)}, build)
		} else {
			p.built[i], err = build(p.task.Account("a join"))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *pipeline) newOperator(spec plan.Operator, emit operator.Emit) (operator.Operator, error) {
	switch {
	case spec.Filter != nil:
		return operator.NewFilter(&p.task, spec.Filter, emit)
	case spec.Project != nil:
		return operator.NewProject(&p.task, spec.Project, emit)
	case spec.Aggregate != nil:
		return operator.NewAggregate(&p.task, spec.Aggregate, emit)
	case spec.Sort != nil:
		return operator.NewSort(&p.task, spec.Sort, emit), nil
	case spec.Limit != nil:
		return operator.NewLimit(spec.Limit, emit), nil
	case spec.Generate != nil:
		return operator.NewGenerate(&p.task, spec.Generate, emit)
	case spec.Transform != nil:
		program := transform.New(&p.task, spec.Transform, emit, p.notify)
		p.closers = append(p.closers, program.Close)
		return program, nil
	case spec.Window != nil:
		return window.New(&p.task, spec.Window, emit), nil
	}
	return join.NewProbe(&p.task, spec.Join, p.built[spec.Join.Table], emit, func(marks *vector.Batch) error {
		partition := p.runtime.Index() % p.stage.Outputs[spec.Join.MarksOutput]
		return p.runtime.Write(spec.Join.MarksOutput, partition, exchange.Block{Batch: marks})
	})
}

func (p *pipeline) newSink() operator.Operator {
	switch sink := p.stage.Sink; {
	case sink.Client:
		return operator.Streaming(func(in *vector.Batch) error { return p.runtime.Send(exchange.Copy(in)) })
	case sink.Exchange != nil:
		return exchange.NewWriter(sink.Exchange, p.stage.Outputs[sink.Exchange.Output], p.runtime)
	case sink.Write != nil:
		writer := newTableWriter(&p.task, sink.Write, p.sources.Store.Stage(p.task.Context, p.settings.StagingToken), &p.report)
		p.closers = append(p.closers, writer.abort)
		return writer
	case sink.Replace != nil:
		return operator.Streaming(p.noteReplaced)
	}
	return operator.Streaming(func(*vector.Batch) error { return nil })
}

func (p *pipeline) noteReplaced(in *vector.Batch) error {
	for row := range in.Len {
		if file := in.Columns[0]; !file.IsNull(row) {
			p.report.Replaced = append(p.report.Replaced, int(file.Ints[row]))
		}
		p.report.Changed += in.Columns[1].Ints[row]
	}
	return nil
}

func (p *pipeline) readSource(emit operator.Emit) error {
	switch source := p.stage.Source; {
	case source.Scan != nil:
		return p.scan(source.Scan, emit)
	case source.Values != nil:
		rows := vector.NewBatch(source.Values.Types)
		rows.Reset(len(source.Values.Rows))
		for i, row := range source.Values.Rows {
			for c, value := range row {
				rows.Columns[c].SetValue(i, value)
			}
		}
		return p.task.EmitAll(rows, emit)
	case source.BuildRows != nil:
		bitmaps, err := p.readAll(source.BuildRows.Marks)
		if err != nil {
			return err
		}
		share, shares := 0, 1
		if p.stage.Tables[source.BuildRows.Table].Broadcast {
			share, shares = p.runtime.Index(), p.runtime.Count()
		}
		return p.built[source.BuildRows.Table].EmitMarked(&p.task, bitmaps, share, shares, emit)
	default:
		part := vector.NewBatch(source.Shuffle.Types)
		return p.runtime.Read(source.Shuffle.Input, func(block mrruntime.Block) error {
			rows := block.(exchange.Block).Batch
			return p.task.InParts(rows.Len, func(from, to int) error {
				part.Slice(rows, from, to)
				return emit(part)
			})
		})
	}
}

func (p *pipeline) scan(spec *plan.Scan, emit operator.Emit) error {
	var filters []*keys.Filter
	for _, filter := range spec.KeyFilters {
		table := p.built[filter.Table]
		if table.Rows.Len == 0 {
			return nil
		}
		filters = append(filters, table.Filter(filter.Key))
	}
	split, err := codec.Decode[plan.Split](p.runtime.Split())
	if err != nil {
		return err
	}
	notices, err := scan.Run(&p.task, p.sources, spec, split, filters, emit)
	p.notify(notices)
	return err
}

func (p *pipeline) notify(notices []string) { p.report.Notices = append(p.report.Notices, notices...) }
