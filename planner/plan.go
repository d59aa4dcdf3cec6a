package planner

import (
	"context"
	"slices"

	"skep/exec/plan"
	"skep/planner/bind"
	"skep/planner/catalog"
	"skep/planner/cost"
	"skep/planner/logical"
	"skep/planner/rewrite"
	"skep/planner/stage"
	"skep/sql/ast"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// Plan plans a query, INSERT, UPDATE, DELETE or MERGE.
func Plan(ctx context.Context, statement ast.Statement, request Request) (*Statement, error) {
	switch statement := statement.(type) {
	case *ast.Query:
		return planWith(ctx, request, func(b *bind.Binder) { b.Query(statement) })
	case *ast.Insert:
		return planWith(ctx, request, func(b *bind.Binder) { b.Insert(statement) })
	case *ast.Update:
		return planWith(ctx, request, func(b *bind.Binder) { b.Update(statement) })
	case *ast.Delete:
		return planWith(ctx, request, func(b *bind.Binder) { b.Delete(statement) })
	case *ast.Merge:
		return planWith(ctx, request, func(b *bind.Binder) { b.Merge(statement) })
	}
	return nil, sqlerr.Unsupported("a plan for this kind of statement").At(statement.Offset())
}

// PlanInto plans a query whose columns, in order, are written as those of target.
func PlanInto(ctx context.Context, query *ast.Query, target *catalog.Table, request Request) (*Statement, error) {
	return planWith(ctx, request, func(b *bind.Binder) { b.Into(query, target) })
}

// Constant computes an expression that reads no row, as a value to be stored in a column of type t.
func Constant(ctx context.Context, e ast.Expr, t types.Type, request Request) (value types.Value, err error) {
	_, err = bind.Run(ctx, &logical.Query{Env: request.Env}, request.settings(), func(b *bind.Binder) { value = b.Constant(e, t) })
	return value, err
}

func (r Request) settings() bind.Settings {
	settings := bind.Settings{
		Catalog: r.Catalog, Dialect: r.Dialect, RefuseConflicts: r.RefuseConflicts,
		ParameterTypes: slices.Clone(r.ParameterTypes), MaxPartitions: r.MaxDynamicPartitions, ProgramFormat: r.ProgramFormat,
	}
	if !r.DescribeOnly {
		settings.Parameters = append([]types.Value{}, r.Parameters...)
	}
	return settings
}

func planWith(ctx context.Context, request Request, work func(*bind.Binder)) (*Statement, error) {
	q := &logical.Query{Env: request.Env}
	bound, err := bind.Run(ctx, q, request.settings(), work)
	if err != nil {
		return nil, err
	}
	statement := &Statement{Columns: bound.Columns, ParameterTypes: bound.ParameterTypes}
	for i, t := range statement.ParameterTypes {
		if t.Kind == types.KindNull {
			statement.ParameterTypes[i] = types.String
		}
	}
	if request.DescribeOnly {
		return statement, nil
	}
	if !request.NoRewrites {
		rewrite.PushConditions(q)
	}
	if err := rewrite.ListRows(q); err != nil {
		return nil, err
	}
	if !request.NoRewrites {
		rewrite.Simplify(q)
	}
	rewrite.PruneColumns(q)
	model := cost.NewModel(q)
	if !request.NoRewrites {
		q.Apply(model.OrderJoins)
	}
	statement.Job = stage.Cut(q, model, stage.Cluster{
		Workers: request.Workers, Slots: request.Slots, Memory: request.Memory, ManyTasks: request.ManyTasks, NoBroadcast: request.NoBroadcast,
		NoRewrites: request.NoRewrites,
	})
	for _, target := range bound.Targets {
		write, written := Write{Table: target.Table, Partition: target.Partition}, plan.Target{MaxPartitions: request.MaxDynamicPartitions}
		if target.Overwrite {
			write.Mode, write.Read = Overwrite, bound.FilesRead(target.Table)
		} else if target.Rewrites {
			write.Mode, write.Read = Rewrite, target.Candidates
		}
		for _, file := range target.Candidates {
			written.Candidates = append(written.Candidates, file.Identity)
		}
		statement.Writes, statement.Job.Targets = append(statement.Writes, write), append(statement.Job.Targets, written)
	}
	return statement, nil
}
