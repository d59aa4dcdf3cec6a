package join

import (
	"skep/exec/expr"
	"skep/exec/keys"
	"skep/exec/operator"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

type prober struct {
	task  *operator.Task
	spec  *plan.Join
	table *Table
	index *keys.Index
	// lookup is nil if the index tells all that is needed.
	lookup *lookup
	emit   operator.Emit
	// whole is the table that table is a part of, and passes is then set; otherwise it is table itself.
	whole  *Table
	passes *passes

	residual, test, banded *expr.Branch
	words                  []uint64
	ranges                 [][2]int32
	scratch                keys.Scratch
	ids                    []int32

	// A pair is probeRows[i] of the batch and buildRows[i] of the table.
	probeRows, buildRows, kept []int32
	// matched and unknown are by probe row; unknown is a NULL mark.
	matched, unknown []bool
	// marks has a bit for each build row that has matched.
	marks []int64

	// gathered has a vector for each column of the probe side and of the table, and one for the mark.
	gathered []vector.Vector
	nulls    *vector.Batch
	pairs    vector.Batch
	out      vector.Batch
}

// NewProbe joins the rows pushed into it to a table that was built from read. If the build side is marked, emitMarks
// gets the bitmap at the end.
func NewProbe(task *operator.Task, spec *plan.Join, table *Table, read Input, emit, emitMarks operator.Emit) (operator.Operator, error) {
	keys, err := expr.Compile(task.Env, spec.Keys...)
	if err != nil {
		return nil, err
	}
	if table.rows == nil {
		return &slicedJoin{task: task, spec: spec, table: table, read: read, emit: emit, emitMarks: emitMarks, keys: keys, account: task.Account("a join")}, nil
	}
	p, err := newProber(task, spec, table, emit)
	return &residentJoin{prober: p, keys: keys, emitMarks: emitMarks}, err
}

// residentJoin joins with a table that is in memory.
type residentJoin struct {
	*prober
	keys      *expr.Program
	emitMarks operator.Emit
}

func (j *residentJoin) Push(in *vector.Batch) error {
	keyColumns, err := j.keys.Eval(in)
	if err != nil {
		return err
	}
	return j.probe(in, keyColumns)
}

func (j *residentJoin) Finish() error { return emitBitmap(j.marks, j.emitMarks) }

func newProber(task *operator.Task, spec *plan.Join, table *Table, emit operator.Emit) (*prober, error) {
	p := &prober{task: task, spec: spec, table: table, whole: table, emit: emit}
	p.index, _ = table.index()
	if spec.MarksBuild {
		p.marks = make([]int64, (table.Len+63)/64)
	}
	var err error
	if spec.Residual != nil {
		if p.residual, err = expr.NewBranch(task.Env, spec.Residual); err != nil {
			return nil, err
		}
	}
	if spec.Test != nil {
		if p.test, err = expr.NewBranch(task.Env, spec.Test); err != nil {
			return nil, err
		}
	}
	if p.onlyAsksWhether() && p.isUnconditional() && p.marks == nil && !table.hasNullKey && table.Len > 0 {
		return p, nil
	}
	if p.lookup = table.lookup(); p.lookup.band != nil {
		p.banded, err = expr.NewBranch(task.Env, spec.Banded)
	}
	return p, err
}

func (p *prober) probe(in, keyColumns *vector.Batch) (err error) {
	if p.gathered == nil {
		p.gathered = make([]vector.Vector, len(in.Columns)+len(p.table.rows.Columns)+1)
		p.pairs.Columns = make([]*vector.Vector, len(p.gathered))
	}
	p.ids = vector.Resize(p.ids, in.Len)
	p.index.Find(keyColumns, p.ids, &p.scratch)
	if p.passes != nil {
		p.matched, p.unknown = p.passes.next(in.Len)
	} else {
		p.matched, p.unknown = vector.Resize(p.matched, in.Len), vector.Resize(p.unknown, in.Len)
		clear(p.matched)
		clear(p.unknown)
	}
	switch {
	case p.lookup == nil:
		matched := vector.BoolBytes(p.matched)
		for row, id := range p.ids {
			matched[row] |= uint8(uint32(^id) >> 31)
		}
	case p.lookup.starts == nil:
		p.pairUnique()
		err = p.takePairs(in, true)
	case p.onlyAsksWhether() || p.spec.Kind == plan.SilentJoin:
		err = p.pairAsNeeded(in)
	default:
		err = p.pairAll(in)
	}
	if err != nil || p.passes != nil && !p.passes.last {
		return err
	}
	switch p.spec.Kind {
	case plan.SemiJoin:
		return p.emitUnpaired(in, true)
	case plan.AntiJoin, plan.OuterJoin, plan.SingleJoin:
		return p.emitUnpaired(in, false)
	case plan.MarkJoin:
		p.makeMark(in, keyColumns)
		return p.emitRows(in, in.Len, nil, nil)
	}
	return nil
}

var errManyRows = sqlerr.New(sqlerr.CardinalityViolation, "more than one row returned by a subquery used as an expression")

// takePairs checks, notes and emits the pairs at hand. Distinct says that no probe row is in two of them.
func (p *prober) takePairs(in *vector.Batch, distinct bool) error {
	if err := p.task.Context.Err(); err != nil {
		return err
	}
	if err := p.keepPairs(in, p.residual, distinct); err != nil {
		return err
	}
	if err := p.keepPairs(in, p.test, distinct); err != nil {
		return err
	}
	if p.marks != nil {
		for _, row := range p.buildRows {
			p.marks[uint32(row)/64] |= 1 << (uint32(row) % 64)
		}
	}
	if p.spec.Kind == plan.SilentJoin || len(p.probeRows) == 0 {
		return nil
	}
	if p.spec.Kind != plan.InnerJoin {
		single := p.spec.Kind == plan.SingleJoin
		for _, row := range p.probeRows {
			if single && p.matched[row] {
				return errManyRows
			}
			p.matched[row] = true
		}
	}
	if p.onlyAsksWhether() {
		return nil
	}
	return p.emitRows(in, len(p.probeRows), p.pairedRows(in, distinct), p.buildRows)
}

// pairedRows gives the pairs' probe rows, or nil if they are just the batch.
func (p *prober) pairedRows(in *vector.Batch, distinct bool) []int32 {
	if distinct && len(p.probeRows) == in.Len {
		return nil
	}
	return p.probeRows
}

func (p *prober) keepPairs(in *vector.Batch, condition *expr.Branch, distinct bool) error {
	if condition == nil || len(p.probeRows) == 0 {
		return nil
	}
	p.pairs.Len = len(p.probeRows)
	for _, column := range condition.Columns() {
		p.pairs.Columns[column] = p.column(in, int(column), p.pairs.Len, p.pairedRows(in, distinct), p.buildRows)
	}
	outcome, err := condition.Eval(&p.pairs, vector.AllRows(p.pairs.Len))
	if err != nil {
		return err
	}
	if condition == p.test {
		for i, null := range outcome.Nulls {
			p.unknown[p.probeRows[i]] = p.unknown[p.probeRows[i]] || null
		}
	}
	p.probeRows, p.buildRows = expr.KeepTrue(p.probeRows, p.probeRows, outcome), expr.KeepTrue(p.buildRows, p.buildRows, outcome)
	return nil
}

// column gives one column of some joined rows. Nil probeRows means all, and nil buildRows means NULLs.
func (p *prober) column(in *vector.Batch, column, rows int, probeRows, buildRows []int32) *vector.Vector {
	out, inTable := &p.gathered[column], column-len(in.Columns)
	switch {
	case inTable < 0 && probeRows == nil:
		return in.Columns[column]
	case inTable < 0:
		out.Type = in.Columns[column].Type
		out.Gather(in.Columns[column], probeRows)
	case inTable == len(p.table.rows.Columns):
		// makeMark has filled it.
	case buildRows != nil:
		p.table.gather(out, inTable, buildRows)
	default:
		if p.nulls == nil {
			p.nulls = operator.NullRows(p.table.rows.Types())
		}
		out.Type = p.nulls.Columns[inTable].Type
		out.Slice(p.nulls.Columns[inTable], 0, rows)
	}
	return out
}

func (p *prober) emitRows(in *vector.Batch, rows int, probeRows, buildRows []int32) error {
	p.out.Len, p.out.Columns = rows, p.out.Columns[:0]
	for _, column := range p.spec.Output {
		p.out.Columns = append(p.out.Columns, p.column(in, int(column), rows, probeRows, buildRows))
	}
	return p.emit(&p.out)
}

func (p *prober) emitUnpaired(in *vector.Batch, matched bool) error {
	p.kept = vector.Resize(p.kept, in.Len)
	n := 0
	for row, found := range p.matched {
		p.kept[n] = int32(row)
		n += vector.Bit(found == matched)
	}
	switch n {
	case 0:
		return nil
	case in.Len:
		return p.emitRows(in, n, nil, nil)
	}
	return p.emitRows(in, n, p.kept[:n], nil)
}

func (p *prober) makeMark(in, keyColumns *vector.Batch) {
	mark := &p.gathered[len(p.gathered)-1]
	mark.Type = types.Boolean
	mark.Reset(in.Len)
	nullAware := p.spec.NullAware && p.whole.Len > 0
	for row, found := range p.matched {
		mark.Ints[row] = int64(vector.Bit(found))
		if !found && (p.unknown[row] || nullAware && (p.whole.hasNullKey || keyColumns.Columns[0].IsNull(row))) {
			mark.SetNull(row)
		}
	}
}
