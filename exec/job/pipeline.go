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
	// sharedBytes is the size of the broadcast tables in use.
	sharedBytes int64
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
		if steps[i+1], err = p.newOperator(spec, p.batched(clock.into(i+2, steps[i+2]))); err != nil {
			return err
		}
	}
	err := clock.time(0, func() error { return p.readSource(p.batched(clock.into(1, steps[1]))) })
	for i := 1; i <= last && (err == nil || errors.Is(err, operator.ErrEnough)); i++ {
		err = clock.time(i, steps[i].Finish)
	}
	return err
}

// tinyBatchRows is odd and small, so that tests meet every boundary between batches.
const tinyBatchRows = 3

func (p *pipeline) batched(emit operator.Emit) operator.Emit {
	if !p.settings.TinyBatches {
		return emit
	}
	return func(in *vector.Batch) (err error) {
		part := vector.NewBatch(in.Types())
		for from := 0; from < in.Len && err == nil; from += tinyBatchRows {
			part.Slice(in, from, min(from+tinyBatchRows, in.Len))
			err = emit(part)
		}
		return err
	}
}

func (p *pipeline) input(input int) join.Input {
	return func(visit func(*vector.Batch) error) error {
		return p.runtime.Read(input, func(block mrruntime.Block) error { return visit(block.(exchange.Block).Batch) })
	}
}

func (p *pipeline) output(output int) exchange.Send {
	return func(partition int, rows *vector.Batch) error {
		return p.runtime.Write(output, partition, exchange.Block{Batch: rows})
	}
}

func (p *pipeline) buildTables() error {
	p.built = make([]*join.Table, len(p.stage.Tables))
	for turn := range p.built {
		// Tasks start at different tables, so that they build them side by side.
		i := (turn + p.runtime.Index()) % len(p.built)
		spec := p.stage.Tables[i]
		build := func(account *memory.Account) (*join.Table, error) {
			return join.Build(&p.task, spec, p.input(spec.Input), account)
		}
		var err error
		if spec.Broadcast {
			shared := p.tables.borrow(tableKey{job: p.runner, id: spec.ID, round: p.round, version: p.runtime.InputVersion(spec.Input)})
			p.closers = append(p.closers, func() { p.tables.giveBack(shared) })
			p.built[i], err = shared.get(build)
			p.sharedBytes += shared.size()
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
	case spec.Leaders != nil:
		return operator.NewLeaders(&p.task, spec.Leaders, emit), nil
	case spec.Sample != nil:
		return operator.NewSample(&p.task, spec.Sample, emit), nil
	case spec.Limit != nil:
		return operator.NewLimit(spec.Limit, emit), nil
	case spec.Generate != nil:
		return operator.NewGenerate(&p.task, spec.Generate, emit)
	case spec.Transform != nil:
		program := transform.New(&p.task, p.programs, p.runtime.Log(), spec.Transform, emit, p.notify)
		p.closers = append(p.closers, program.Close)
		return program, nil
	case spec.Window != nil:
		return window.New(&p.task, spec.Window, emit), nil
	}
	return join.NewProbe(&p.task, spec.Join, p.built[spec.Join.Table], p.input(p.stage.Tables[spec.Join.Table].Input), emit, func(marks *vector.Batch) error {
		return p.output(spec.Join.MarksOutput)(p.runtime.Index()%p.stage.Outputs[spec.Join.MarksOutput], marks)
	})
}

func (p *pipeline) newSink() operator.Operator {
	switch sink := p.stage.Sink; {
	case sink.Client:
		return operator.Streaming(func(in *vector.Batch) error { return p.runtime.Send(exchange.Copy(in)) })
	case sink.Exchange != nil && sink.Exchange.Order != nil:
		return exchange.NewRanger(&p.task, sink.Exchange.Order, p.input(sink.Exchange.Sample), p.stage.Outputs[sink.Exchange.Output], p.output(sink.Exchange.Output))
	case sink.Exchange != nil:
		return exchange.NewWriter(&p.task, sink.Exchange.Keys, p.stage.Outputs[sink.Exchange.Output], p.output(sink.Exchange.Output))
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
		share, shares := 0, 1
		if source.BuildRows.Broadcast {
			share, shares = p.runtime.Index(), p.runtime.Count()
		}
		return join.EmitMarked(&p.task, p.input(source.BuildRows.Rows), p.input(source.BuildRows.Marks), share, shares, emit)
	default:
		part := vector.NewBatch(source.Shuffle.Types)
		return p.input(source.Shuffle.Input)(func(rows *vector.Batch) error {
			return p.task.InParts(rows.Len, func(from, to int) error {
				part.Slice(rows, from, to)
				return emit(part)
			})
		})
	}
}

func (p *pipeline) scan(spec *plan.Scan, emit operator.Emit) error {
	filters := make([]*keys.Filter, len(spec.KeyFilters))
	for turn := range filters {
		// As with the tables, tasks make different filters side by side.
		i := (turn + p.runtime.Index()) % len(filters)
		table := p.built[spec.KeyFilters[i].Table]
		if table.Len == 0 {
			return nil
		}
		filters[i] = table.Filter(spec.KeyFilters[i].Key)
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
