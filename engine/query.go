package engine

import (
	"context"

	"skep/exec/function"
	"skep/exec/job"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/internal/auth"
	"skep/planner"
	"skep/sql/ast"
	"skep/sql/parser"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

func (x *execution) env() function.Env {
	env := function.Env{Now: x.started.UnixMicro(), TimeZone: x.settings.zone, User: x.client.Principal.Name}
	if schema, _ := x.currentSchema(); schema != nil {
		env.Schema = x.shownSchema(schema.Name)
	}
	return env
}

func (x *execution) request() planner.Request {
	workers, slots := x.engine.config.Cluster.Capacity()
	request := planner.Request{
		Catalog: x, Dialect: x.settings.dialect, RefuseConflicts: x.parsed.HiveSyntax && !x.settings.dialectChosen(), Env: x.env(),
		ParameterTypes: x.arguments.Types, Parameters: x.arguments.Values,
		Workers: workers, Slots: slots, Memory: x.engine.config.WorkerMemory(),
		MaxDynamicPartitions: x.settings.maxDynamicPartitions, NoRewrites: !x.settings.planRewrites,
		ManyTasks: x.settings.manyTasks, NoBroadcast: !x.settings.broadcastJoins,
	}
	if x.authorize(auth.RunProgram, auth.Object{Name: "TRANSFORM"}) == nil {
		request.ProgramFormat = programFormat
	}
	return request
}

func (x *execution) plan(ctx context.Context, statement ast.Statement) (*planner.Statement, error) {
	if x.parsed.Parameters > len(x.arguments.Values) {
		return nil, sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter $%d", x.parsed.Parameters)
	}
	return planner.Plan(ctx, statement, x.request())
}

// describePlan binds a statement, to learn its columns and parameters.
func (x *execution) describePlan(ctx context.Context, statement ast.Statement) (*planner.Statement, error) {
	if err := x.openCatalog(ctx); err != nil {
		return nil, err
	}
	request := x.request()
	request.DescribeOnly = true
	return planner.Plan(ctx, statement, request)
}

func (x *execution) constant(ctx context.Context, e ast.Expr, t types.Type) (types.Value, error) {
	return planner.Constant(ctx, e, t, x.request())
}

// jobOptions fixes how a job runs, so that it may start after the session has moved on.
func (x *execution) jobOptions() job.Options {
	options := job.Options{
		Name: redacted(x.parsed.Statement, x.parsed.Text), User: x.client.Principal.Name, Queue: x.settings.queue, Env: x.env(), ColumnCache: x.settings.columnCache,
		ShuffleToFiles: x.settings.shuffleToFiles, FailFirstAttempts: x.settings.failFirstAttempts,
		ForceSpill: x.settings.forceSpill, TinyBatches: x.settings.tinyBatches, MaxRecursionRows: int64(x.settings.maxRecursionRows),
	}
	if options.Started = x.onJob; x.settings.reportProgress {
		options.Started = x.watch
	}
	if x.client.OnJob != nil {
		options.Started = x.client.OnJob
	}
	return options
}

func discardRows(*vector.Batch) error { return nil }

func (s *Session) runJob(ctx context.Context, j *plan.Job, options job.Options, receive func(*vector.Batch) error) (*job.Result, error) {
	result, err := job.Run(ctx, s.engine.config.Cluster, j, options, receive)
	if err != nil {
		return nil, err
	}
	for _, message := range result.Notices {
		s.notice(message)
	}
	return result, nil
}

func (x *execution) query(ctx context.Context, query *ast.Query) (*Result, error) {
	planned, err := x.plan(ctx, withObjectNames(query))
	if err != nil {
		return nil, err
	}
	session, options := x.Session, x.jobOptions()
	produce := func(ctx context.Context, receive func(*vector.Batch) error) error {
		_, err := session.runJob(ctx, planned.Job, options, receive)
		return err
	}
	return &Result{Columns: planned.Columns, Command: "SELECT", counted: true, produce: produce}, nil
}

// collect runs a query that the engine made for its own use.
func (x *execution) collect(ctx context.Context, query *ast.Query) (rows [][]types.Value, err error) {
	result, err := x.query(ctx, query)
	if err != nil {
		return nil, err
	}
	err = result.produce(ctx, func(batch *vector.Batch) error {
		for row := range batch.Len {
			values := make([]types.Value, len(batch.Columns))
			for i, column := range batch.Columns {
				values[i] = column.Value(row)
			}
			rows = append(rows, values)
		}
		return nil
	})
	return rows, err
}

// selectFrom makes the query SELECT item FROM source WHERE condition.
func selectFrom(item ast.Expr, source ast.Source, condition ast.Expr) *ast.Query {
	return &ast.Query{Body: &ast.Select{Items: []ast.SelectItem{{Expr: item}}, From: source, Where: condition}}
}

func (x *execution) parseExpression(text string) (ast.Expr, error) {
	e, err := parser.Expression(text, x.settings.dialect)
	return e, withoutPosition(err)
}

func (x *execution) assert(ctx context.Context, assert *ast.Assert) (*Result, error) {
	holds := &ast.Call{At: assert.At, Name: ast.IsTrue, Args: []ast.Expr{assert.Condition}}
	rows, err := x.collect(ctx, selectFrom(holds, nil, nil))
	if err != nil {
		return nil, err
	}
	if len(rows) != 1 || rows[0][0].Int == 0 {
		return nil, sqlerr.New(sqlerr.AssertFailure, "assertion failed: %s", assert.Message)
	}
	return done("ASSERT"), nil
}
