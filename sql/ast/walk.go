package ast

// Children lists the expressions directly inside e, in the order of the text. It does not enter subqueries.
func Children(e Expr) []Expr {
	var children []Expr
	add := func(exprs ...Expr) {
		for _, child := range exprs {
			if child != nil {
				children = append(children, child)
			}
		}
	}
	addKeys := func(items []OrderItem) {
		for _, item := range items {
			add(item.Expr)
		}
	}
	switch e := e.(type) {
	case *Call:
		add(e.Args...)
		addKeys(e.OrderBy)
		add(e.Filter)
		if e.Over != nil {
			add(e.Over.PartitionBy...)
			addKeys(e.Over.OrderBy)
			if frame := e.Over.Frame; frame != nil {
				add(frame.Start.Offset, frame.End.Offset)
			}
		}
	case *Case:
		add(e.Operand)
		for _, when := range e.Whens {
			add(when.Condition, when.Result)
		}
		add(e.Else)
	case *Cast:
		add(e.Operand)
	case *Interval:
		add(e.Value)
	case *Between:
		add(e.Operand, e.Low, e.High)
	case *In:
		add(e.Operand)
		add(e.List...)
	case *Quantified:
		add(e.Operand, e.Array)
	case *Subscript:
		add(e.Operand, e.Index)
	case *Field:
		add(e.Operand)
	case *Row:
		add(e.Items...)
	}
	return children
}

// Walk visits e, and then its children if visit returns true. It does not enter subqueries.
func Walk(e Expr, visit func(Expr) bool) {
	if e == nil || !visit(e) {
		return
	}
	for _, child := range Children(e) {
		Walk(child, visit)
	}
}
