package engine

import (
	"context"

	"skep/exec/job"
	"skep/sql/ast"
)

const planColumn = "QUERY PLAN"

func (x *execution) explain(ctx context.Context, explain *ast.Explain) (*Result, error) {
	work, err := x.planAny(ctx, explain.Statement)
	if err != nil {
		return nil, err
	}
	if work == nil {
		return textLines("EXPLAIN", planColumn, []string{"This statement runs no job."}), nil
	}
	var profile *job.Result
	if explain.Analyze {
		options := x.jobOptions()
		options.Profile = true
		if profile, err = x.perform(ctx, work, options); err != nil {
			return nil, err
		}
	}
	return textLines("EXPLAIN", planColumn, job.Explain(work.Job, profile)), nil
}
