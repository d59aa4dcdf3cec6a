package operator

import (
	"cmp"

	"skep/exec/aggregate"
	"skep/exec/expr"
	"skep/exec/keys"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/internal/memory"
	"skep/sql/types"
)

// maxPartialGroups bounds a combiner's table, which is emptied when it is full.
const maxPartialGroups = 1 << 20

// trialRows is how long a combiner that expects many groups waits to see whether rows do combine.
const trialRows = 50_000

type aggregator struct {
	task    *Task
	spec    *plan.Aggregate
	emit    Emit
	account *memory.Account
	// program computes the keys and then each call's inputs. A Final phase gets them, as states, ready made.
	program *expr.Program

	grouper      *keys.Grouper
	accumulators []aggregate.Accumulator
	// widths counts each call's input columns.
	widths []int
	groups []int32
	// overflow sorts the states that did not fit in memory, so that they can be merged a few groups at a time.
	overflow Operator
	// rows counts those in the tables. Once combining has proved useless, every row is passed on as a group of its own.
	rows    int
	passing bool

	out         *vector.Batch
	outIsStates bool
}

// NewAggregate groups rows.
func NewAggregate(task *Task, spec *plan.Aggregate, emit Emit) (Operator, error) {
	a := &aggregator{task: task, spec: spec, emit: emit, account: task.Account("GROUP BY")}
	a.start()
	inputs := append([]*plan.Expr(nil), spec.Keys...)
	for i, call := range spec.Calls {
		if spec.Phase == plan.Final {
			a.widths = append(a.widths, len(a.combiner(i).StateTypes()))
		} else {
			inputs = append(inputs, aggregate.Inputs(call)...)
			a.widths = append(a.widths, len(aggregate.Inputs(call)))
		}
	}
	var err error
	if spec.Phase != plan.Final {
		a.program, err = expr.Compile(task.Env, inputs...)
	}
	if spec.Sorted {
		var columns []plan.Column
		for _, key := range spec.Keys {
			columns = append(columns, key.Column)
		}
		return Groupwise(task, columns, a), err
	}
	return a, err
}

func (a *aggregator) combiner(call int) aggregate.Combiner {
	return a.accumulators[call].(aggregate.Combiner)
}

func (a *aggregator) start() {
	a.accumulators, a.rows = a.accumulators[:0], 0
	for _, call := range a.spec.Calls {
		a.accumulators = append(a.accumulators, aggregate.NewCall(call))
	}
	if len(a.spec.Keys) > 0 && !a.passing {
		a.grouper = keys.NewGrouper(plan.TypesOf(a.spec.Keys))
		a.grouper.MayRepeat = a.spec.Phase == plan.Partial
	}
}

func (a *aggregator) groupCount() int {
	if a.passing {
		return a.rows
	}
	if a.grouper == nil {
		return 1
	}
	return a.grouper.Len()
}

func (a *aggregator) Push(in *vector.Batch) (err error) {
	if err := a.makeRoom(); err != nil {
		return err
	}
	if a.program != nil {
		if in, err = a.program.Eval(in); err != nil {
			return err
		}
	}
	at := len(a.spec.Keys)
	keyColumns := &vector.Batch{Len: in.Len, Columns: in.Columns[:at]}
	if a.rows += in.Len; a.passing {
		a.groups = vector.AllRows(in.Len)
	} else if a.grouper != nil {
		a.groups = vector.Resize(a.groups, in.Len)
		a.grouper.Assign(keyColumns, a.groups)
	}
	args := &vector.Batch{Len: in.Len}
	for i, accumulator := range a.accumulators {
		accumulator.Grow(a.groupCount())
		args.Columns, at = in.Columns[at:at+a.widths[i]], at+a.widths[i]
		if a.spec.Phase == plan.Final {
			err = a.combiner(i).Merge(a.groups, args)
		} else {
			err = accumulator.Update(a.groups, args)
		}
		if err != nil {
			return err
		}
	}
	if a.passing {
		return a.emitGroups(keyColumns, true, a.emit)
	}
	if a.rows > trialRows && a.groupCount() > a.rows/10*9 && a.shuffleIsCheaper() {
		err = a.drain(true, a.emit)
		a.passing, a.grouper = true, nil
	}
	return err
}

// shuffleIsCheaper weighs a table too large for the processor's cache against passing every row on.
func (a *aggregator) shuffleIsCheaper() bool {
	const ofArray, ofHashTable = 4, 12
	expected := a.spec.RowsPerGroup
	return expected > 0 && (expected < ofArray || expected < ofHashTable && a.grouper.Hashes())
}

// makeRoom reserves enough for the tables to double. If that is refused, they are emptied: a combiner passes its
// states on, and a later phase spills them.
func (a *aggregator) makeRoom() error {
	var size int64
	if a.grouper != nil {
		size = a.grouper.Size()
	}
	for _, accumulator := range a.accumulators {
		size += accumulator.Size()
	}
	switch {
	case a.spec.Sorted:
		return a.shed(2 * size)
	case a.grouper == nil || a.groupCount() == 0:
		return nil
	case a.spec.Phase == plan.Partial:
		if a.groupCount() < maxPartialGroups && a.task.Fits(a.account, 2*size) {
			return nil
		}
		return a.drain(true, a.emit)
	case a.task.Fits(a.account, 2*size):
		return nil
	case a.overflow == nil:
		if err := a.startOverflow(); err != nil {
			return err
		}
	}
	return a.drain(true, a.overflow.Push)
}

// shed moves the values of percentiles to the disk if they do not fit. Lists and strings must fit, since they are results.
func (a *aggregator) shed(wanted int64) error {
	if a.task.Fits(a.account, wanted) {
		return nil
	}
	var kept int64
	for _, accumulator := range a.accumulators {
		err := aggregate.Shed(accumulator, func(columns []types.Type) aggregate.Overflow {
			pages, keys := NewPages(a.task, columns), []plan.SortKey{{Column: 0}, {Column: 1}}
			return sortedPages{pages: pages, Operator: NewSort(a.task, &plan.Sort{Keys: keys, Limit: plan.NoLimit}, func(rows *vector.Batch) error {
				return cmp.Or(pages.Push(rows), pages.Overflow())
			})}
		})
		if err != nil {
			return err
		}
		kept += accumulator.Size()
	}
	return a.task.Demand(a.account, 2*kept)
}

func (a *aggregator) startOverflow() error {
	merging := &plan.Aggregate{Phase: plan.Final, Calls: a.spec.Calls, Sorted: true}
	sorting := &plan.Sort{Limit: plan.NoLimit}
	for i, key := range a.spec.Keys {
		merging.Keys, sorting.Keys = append(merging.Keys, plan.Ref(plan.Column(i), key.Type)), append(sorting.Keys, plan.SortKey{Column: plan.Column(i)})
	}
	merge, err := NewAggregate(a.task, merging, a.emit)
	a.overflow = chain{Operator: NewSort(a.task, sorting, merge.Push), next: merge}
	return err
}

// chain finishes an operator, and then the one that it emits to.
type chain struct {
	Operator
	next Operator
}

func (c chain) Finish() error {
	if err := c.Operator.Finish(); err != nil {
		return err
	}
	return c.next.Finish()
}

func (a *aggregator) Finish() error {
	if a.overflow == nil {
		return a.drain(a.spec.Phase == plan.Partial, a.emit)
	}
	if err := a.drain(true, a.overflow.Push); err != nil {
		return err
	}
	return a.overflow.Finish()
}

// drain emits every group's results or states, and forgets them.
func (a *aggregator) drain(asStates bool, emit Emit) error {
	defer a.account.Close()
	if a.grouper == nil {
		return a.emitGroups(nil, asStates, emit)
	}
	return a.emitGroups(a.grouper.Keys(), asStates, emit)
}

func (a *aggregator) emitGroups(groupKeys *vector.Batch, asStates bool, emit Emit) error {
	defer a.start()
	outputTypes := plan.TypesOf(a.spec.Keys)
	var outputs [][]types.Type
	for i, call := range a.spec.Calls {
		a.accumulators[i].Grow(a.groupCount())
		outputs = append(outputs, []types.Type{call.Type})
		if asStates {
			outputs[i] = a.combiner(i).StateTypes()
		}
		outputTypes = append(outputTypes, outputs[i]...)
	}
	if a.out == nil || asStates != a.outIsStates {
		a.out, a.outIsStates = vector.NewBatch(outputTypes), asStates
	}
	out := a.out
	return a.task.InParts(a.groupCount(), func(from, to int) error {
		out.Len = to - from
		at := len(a.spec.Keys)
		for k, column := range out.Columns[:at] {
			column.Slice(groupKeys.Columns[k], from, to)
		}
		for i, accumulator := range a.accumulators {
			results := vector.Batch{Columns: out.Columns[at : at+len(outputs[i])]}
			results.Reset(out.Len)
			at += len(outputs[i])
			if asStates {
				a.combiner(i).State(from, results.Columns)
			} else if err := accumulator.Final(from, results.Columns[0]); err != nil {
				return err
			}
		}
		return emit(out)
	})
}
