package operator

import (
	"skep/exec/expr"
	"skep/exec/function"
	"skep/exec/plan"
	"skep/exec/vector"
)

type generator struct {
	task      *Task
	spec      *plan.Generate
	emit      Emit
	program   *expr.Program
	generate  function.Generator
	picker    Picker
	made      *vector.Batch
	part      *vector.Batch
	nulls     *vector.Batch
	origins   []int32
	fruitless []int32
	out       vector.Batch
}

// NewGenerate applies a table-generating function to each row.
func NewGenerate(task *Task, spec *plan.Generate, emit Emit) (Operator, error) {
	g := &generator{task: task, spec: spec, emit: emit, picker: NewPicker(spec.Output)}
	g.made, g.part = vector.NewBatch(spec.Types), vector.NewBatch(spec.Types)
	if spec.Outer {
		g.nulls = NullRows(spec.Types)
	}
	var err error
	if g.program, err = expr.Compile(task.Env, spec.Args...); err != nil {
		return nil, err
	}
	g.generate, err = function.NewGenerator(spec.Func, plan.Describe(spec.Args), task.Env)
	return Streaming(g.push), err
}

func (g *generator) push(in *vector.Batch) error {
	args, err := g.program.Eval(in)
	if err != nil {
		return err
	}
	for _, arg := range args.Columns {
		arg.Flatten()
	}
	var fruitful [vector.BatchSize]bool
	for done := false; !done; {
		g.made.Reset(0)
		g.origins = g.origins[:0]
		if done, err = g.generate(args.Columns, g.made, &g.origins); err != nil {
			return err
		}
		for _, origin := range g.origins {
			fruitful[origin] = true
		}
		err = g.task.InParts(len(g.origins), func(from, to int) error { return g.emitBeside(in, g.origins[from:to], g.made, from) })
		if err != nil {
			return err
		}
	}
	g.fruitless = g.fruitless[:0]
	for row := range in.Len {
		if g.spec.Outer && !fruitful[row] {
			g.fruitless = append(g.fruitless, int32(row))
		}
	}
	if len(g.fruitless) == 0 {
		return nil
	}
	return g.emitBeside(in, g.fruitless, g.nulls, 0)
}

func (g *generator) emitBeside(in *vector.Batch, rows []int32, made *vector.Batch, from int) error {
	g.part.Slice(made, from, from+len(rows))
	g.out.Len, g.out.Columns = len(rows), append(g.picker.Pick(g.out.Columns[:0], in, rows), g.part.Columns...)
	return g.emit(&g.out)
}
