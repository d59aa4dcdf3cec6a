package engine

import (
	"context"

	"skep/exec/vector"
	"skep/internal/auth"
	"skep/sql/ast"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// control is a function that acts on a session. Tasks cannot, so it runs here, on the rows of its arguments, and only as
// the whole select list of a statement.
type control struct {
	arguments []types.Type
	result    types.Type
	apply     func(x *execution, ctx context.Context, arguments []types.Value) (types.Value, error)
}

var controls = map[string]control{
	"pg_cancel_backend":    {[]types.Type{types.BigInt}, types.Boolean, signalSession((*Session).Cancel)},
	"pg_terminate_backend": {[]types.Type{types.BigInt}, types.Boolean, signalSession((*Session).terminate)},
	"kill_job":             {[]types.Type{types.String}, types.Boolean, (*execution).killJob},
	"set_config":           {[]types.Type{types.String, types.String, types.Boolean}, types.String, (*execution).setConfig},
}

// controlQuery recognises SELECT control(...) FROM ..., and returns the query for its arguments and its one column.
func controlQuery(query *ast.Query) (c control, arguments *ast.Query, columns []types.Field) {
	block, isSelect := query.Body.(*ast.Select)
	if !isSelect || len(block.Items) != 1 {
		return c, nil, nil
	}
	call, isCall := block.Items[0].Expr.(*ast.Call)
	if !isCall {
		return c, nil, nil
	}
	if c = controls[call.Name]; c.apply == nil || len(call.Args) != len(c.arguments) {
		return c, nil, nil
	}
	copiedQuery, copiedBlock := *query, *block
	copiedQuery.Body, copiedBlock.Items = &copiedBlock, nil
	for i, argument := range call.Args {
		copiedBlock.Items = append(copiedBlock.Items, ast.SelectItem{Expr: &ast.Cast{At: call.At, Operand: argument, Type: c.arguments[i]}})
	}
	columns = []types.Field{{Name: call.Name, Type: c.result}}
	if aliases := block.Items[0].Aliases; aliases != nil {
		columns[0].Name = aliases[0]
	}
	return c, &copiedQuery, columns
}

func (x *execution) runControl(ctx context.Context, c control, arguments *ast.Query, columns []types.Field) (*Result, error) {
	rows, err := x.collect(ctx, arguments)
	if err != nil {
		return nil, err
	}
	results := vector.New(c.result)
	for _, row := range rows {
		value := types.NullValue
		if !row[0].Null {
			if value, err = c.apply(x, ctx, row); err != nil {
				return nil, err
			}
		}
		results.AppendValue(value)
	}
	produce := func(_ context.Context, receive func(*vector.Batch) error) error {
		return receive(&vector.Batch{Len: results.Len, Columns: []*vector.Vector{results}})
	}
	return &Result{Columns: columns, Command: "SELECT", counted: true, produce: produce}, nil
}

func signalSession(signal func(*Session)) func(*execution, context.Context, []types.Value) (types.Value, error) {
	return func(x *execution, _ context.Context, arguments []types.Value) (types.Value, error) {
		target := x.engine.session(arguments[0].Int)
		if target == nil {
			x.notify(sqlerr.New(sqlerr.Warning, "%d is not a session of this master", arguments[0].Int))
			return types.BoolValue(false), nil
		}
		user := target.client.Principal.Name
		if err := x.authorize(auth.Define, auth.Object{Name: "a session of " + user, Owner: user}); err != nil {
			return types.Value{}, err
		}
		signal(target)
		return types.BoolValue(true), nil
	}
}

func (x *execution) killJob(ctx context.Context, arguments []types.Value) (types.Value, error) {
	killed, err := x.engine.config.Cluster.Kill(ctx, x.user, arguments[0].Bytes)
	return types.BoolValue(killed), err
}

func (e *Engine) session(id int64) *Session {
	e.mu.Lock()
	defer e.mu.Unlock()
	for s := range e.sessions {
		if int64(s.client.ID) == id {
			return s
		}
	}
	return nil
}

func (s *Session) terminate() {
	if s.Cancel(); s.client.Disconnect != nil {
		s.client.Disconnect()
	}
}

func (x *execution) setConfig(_ context.Context, arguments []types.Value) (types.Value, error) {
	name := arguments[0].Bytes
	_, err := x.set(&ast.Set{Name: name, Value: arguments[1].Bytes, Reset: arguments[1].Null, Local: arguments[2].Int != 0})
	_, value, _ := x.setting(name)
	return types.Value{Bytes: value}, err
}
