package engine

import (
	"context"
	"slices"

	"skep/planner"
	"skep/sql/ast"
	"skep/sql/dialect"
	"skep/sql/parser"
	"skep/sql/pgtypes"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// Prepared is a statement that has been parsed and described. It is planned anew each time that it runs.
type Prepared struct {
	// Text is what the positions of errors refer to.
	Text    string
	Dialect *dialect.Features
	// ParameterOIDs are the types that the client declared, or else those of ParameterTypes.
	ParameterOIDs  []pgtypes.OID
	ParameterTypes []types.Type
	// Columns is nil if the statement gives no rows.
	Columns []types.Field

	parsed parser.Parsed
}

// IsEmpty reports whether the text held no statement.
func (p *Prepared) IsEmpty() bool { return p.parsed.Statement == nil }

// Prepare keeps a statement under a name. The name "" may be used again. A type of zero is to be inferred.
func (s *Session) Prepare(ctx context.Context, name, text string, declared []pgtypes.OID) error {
	if name == "" {
		s.Forget(name)
	}
	prepared := &Prepared{Text: text, Dialect: s.settings.dialect}
	if script := parser.NewScript(text); script.More() {
		parsed, expanded, err := s.parseNext(script)
		if err != nil {
			return err
		}
		if script.More() {
			return sqlerr.New(sqlerr.SyntaxError, "cannot insert multiple commands into a prepared statement")
		}
		if prepared.parsed = parsed; expanded {
			prepared.Text = ""
		}
	}
	for _, oid := range declared {
		t, err := declaredType(oid)
		if err != nil {
			return err
		}
		prepared.ParameterTypes = append(prepared.ParameterTypes, t)
	}
	err := s.guarded(ctx, s.deadline(), func(ctx context.Context) error { return s.keep(ctx, name, prepared, declared) })
	s.auditRefusal(prepared.parsed, err)
	return err
}

func declaredType(oid pgtypes.OID) (types.Type, error) {
	builtin, isArray, found := pgtypes.Find(oid)
	switch {
	case oid == 0 || oid == pgtypes.Unknown:
		return types.Null, nil
	case !found:
		return types.Null, sqlerr.New(sqlerr.FeatureNotSupported, "a parameter of the type with OID %d is not supported", oid)
	case isArray:
		return types.Array(builtin.Held), nil
	}
	return builtin.Held, nil
}

func (s *Session) keep(ctx context.Context, name string, prepared *Prepared, declared []pgtypes.OID) error {
	switch {
	case s.prepared[name] != nil:
		return sqlerr.New(sqlerr.DuplicateStatement, "prepared statement %q already exists", name)
	case len(s.prepared) >= MaxPreparedStatements:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a session may keep at most %d prepared statements", MaxPreparedStatements)
	}
	for len(prepared.ParameterTypes) < prepared.parsed.Parameters {
		prepared.ParameterTypes = append(prepared.ParameterTypes, types.Null)
	}
	x := s.newExecution(prepared.parsed, Arguments{Types: slices.Clone(prepared.ParameterTypes)})
	description, err := x.describeStatement(ctx, prepared.parsed.Statement)
	if err != nil {
		return err
	}
	prepared.Columns = description.Columns
	for i, t := range prepared.ParameterTypes {
		if i < len(declared) && t.Kind != types.KindNull {
			prepared.ParameterOIDs = append(prepared.ParameterOIDs, declared[i])
			continue
		}
		if t.Kind == types.KindNull && i < len(description.ParameterTypes) {
			t = description.ParameterTypes[i]
		}
		if t.Kind == types.KindNull {
			t = types.String
		}
		prepared.ParameterTypes[i], prepared.ParameterOIDs = t, append(prepared.ParameterOIDs, pgtypes.Of(t, false))
	}
	s.prepared[name] = prepared
	return nil
}

// describeStatement finds a statement's columns and parameters, and changes nothing.
func (x *execution) describeStatement(ctx context.Context, statement ast.Statement) (*planner.Statement, error) {
	if err := x.admit(statement); err != nil {
		return nil, err
	}
	description := &planner.Statement{}
	var err error
	switch statement := statement.(type) {
	case *ast.Query:
		_, arguments, columns := controlQuery(statement)
		if arguments == nil {
			return x.describePlan(ctx, withObjectNames(statement))
		}
		if description, err = x.describeParameters(ctx, arguments); err == nil {
			description.Columns = columns
		}
	case *ast.Backfill:
		description.Columns = textRows("", BackfillColumns, nil).Columns
	case *ast.Insert, *ast.Update, *ast.Delete, *ast.Merge:
		return x.describeParameters(ctx, statement)
	case *ast.DeclareCursor:
		return x.describeParameters(ctx, statement.Query)
	case *ast.CreateTable:
		if statement.Query != nil {
			return x.describeParameters(ctx, statement.Query)
		}
	case *ast.Explain:
		if description, err = x.describeStatement(ctx, statement.Statement); err == nil {
			description.Columns = []types.Field{{Name: planColumn, Type: types.String}}
		}
	case *ast.Show, *ast.ShowGrants, *ast.Describe:
		var result *Result
		if result, err = x.run(ctx, statement); err == nil {
			description.Columns = result.Columns
		}
	case *ast.Execute:
		if prepared := x.prepared[statement.Name]; prepared != nil {
			description.Columns = prepared.Columns
		}
	case *ast.Fetch:
		if cursor := x.cursors[statement.Cursor]; cursor != nil && !statement.Skip {
			description.Columns = cursor.result.Columns
		}
	}
	return description, err
}

// describeParameters describes a statement that sends no rows.
func (x *execution) describeParameters(ctx context.Context, statement ast.Statement) (*planner.Statement, error) {
	if x.parsed.Parameters == 0 {
		return &planner.Statement{}, nil
	}
	description, err := x.describePlan(ctx, statement)
	if err != nil {
		return nil, err
	}
	return &planner.Statement{ParameterTypes: description.ParameterTypes}, nil
}

// Prepared finds a statement by its name.
func (s *Session) Prepared(name string) (*Prepared, error) {
	if prepared := s.prepared[name]; prepared != nil {
		return prepared, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidStatementName, "prepared statement %q does not exist", name)
}

// Forget drops a prepared statement, if it exists.
func (s *Session) Forget(name string) { delete(s.prepared, name) }

// Execute runs a prepared statement. last says that Sync follows it. If it fails, or its rows do, the caller calls Fail.
func (s *Session) Execute(ctx context.Context, prepared *Prepared, arguments Arguments, last bool) (*Result, error) {
	if prepared.Dialect != s.settings.dialect && (prepared.Columns != nil || len(arguments.Values) > 0) {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "cached plan must not change result type").
			WithDetail("The statement was prepared in the %s dialect.", prepared.Dialect.Name)
	}
	return s.execute(ctx, prepared.parsed, arguments, last)
}

func (x *execution) prepare(ctx context.Context, statement *ast.Prepare) (*Result, error) {
	parsed := x.parsed
	parsed.Statement, parsed.Parameters = statement.Statement, statement.Parameters
	prepared := &Prepared{Dialect: x.settings.dialect, ParameterTypes: slices.Clone(statement.Types), parsed: parsed}
	return done("PREPARE"), x.keep(ctx, statement.Name, prepared, nil)
}

func (x *execution) executePrepared(ctx context.Context, statement *ast.Execute) (*Result, error) {
	prepared, err := x.Prepared(statement.Name)
	switch {
	case err != nil:
		return nil, err
	case len(statement.Args) != len(prepared.ParameterTypes):
		return nil, sqlerr.New(sqlerr.SyntaxError, "prepared statement %q takes %d parameters, not %d",
			statement.Name, len(prepared.ParameterTypes), len(statement.Args))
	case prepared.IsEmpty():
		return done("EXECUTE"), nil
	}
	if _, nested := prepared.parsed.Statement.(*ast.Execute); nested {
		return nil, sqlerr.Unsupported("EXECUTE of an EXECUTE")
	}
	arguments := Arguments{Types: slices.Clone(prepared.ParameterTypes)}
	for i, argument := range statement.Args {
		if arguments.Types[i].Kind == types.KindDecimal {
			// The scale that was inferred from a column must not round the argument.
			arguments.Types[i] = types.Decimal(types.MaxPrecision, max(int(arguments.Types[i].Scale), 16))
		}
		value, err := x.constant(ctx, argument, arguments.Types[i])
		if err != nil {
			return nil, err
		}
		arguments.Values = append(arguments.Values, value)
	}
	result, err := x.newExecution(prepared.parsed, arguments).run(ctx, prepared.parsed.Statement)
	return result, withoutPosition(err)
}

func (x *execution) deallocate(name string) (*Result, error) {
	if name == "" {
		clear(x.prepared)
		return done("DEALLOCATE ALL"), nil
	}
	_, err := x.Prepared(name)
	x.Forget(name)
	return done("DEALLOCATE"), err
}
