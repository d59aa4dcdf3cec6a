package bind

import (
	"skep/exec/files"
	"skep/exec/plan"
	"skep/planner/logical"
	"skep/sql/ast"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// transform binds SELECT TRANSFORM(...) USING 'command'.
func (b *Binder) transform(s *ast.Select, outer *scope) relation {
	if b.ProgramFormat == nil {
		fail(s.Transform, sqlerr.InsufficientPrivilege, "only an administrator may run a program")
	}
	input := b.selectBlock(s, &ast.Query{}, outer)
	spec := &plan.Transform{Command: s.Transform.Command}
	var err error
	spec.InputFormat, err = b.ProgramFormat(s.Transform.Input)
	check(s.Transform, err)
	spec.OutputFormat, err = b.ProgramFormat(s.Transform.Output)
	check(s.Transform, err)
	for _, column := range input.columns {
		spec.Inputs = append(spec.Inputs, files.Column{Name: column.name, Type: column.expr.Type})
	}
	fields := s.Transform.Columns
	if len(fields) == 0 {
		fields, spec.OutputFormat.LastTakesRest = []types.Field{{Name: "key", Type: types.String}, {Name: "value", Type: types.String}}, true
	}
	result := relation{node: &logical.Node{Op: logical.Transform, Inputs: []*logical.Node{input.node}, Exprs: input.exprs(), Program: spec}}
	for _, field := range fields {
		spec.Outputs = append(spec.Outputs, files.Column{Name: field.Name, Type: field.Type})
		b.addColumn(&result, field)
	}
	return result
}
