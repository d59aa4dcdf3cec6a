package bind

import (
	"skep/exec/plan"
	"skep/planner/logical"
	"skep/sql/ast"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// bucketKeys are those of a sample's ON clause, or else those by which the table is clustered.
func (b *Binder) bucketKeys(table *ast.Table) (keys []ast.Expr) {
	if table.Sample.On != nil {
		return table.Sample.On
	}
	for _, name := range b.lookUp(table.ObjectName).Buckets {
		keys = append(keys, &ast.Name{At: table.At, Parts: []string{name}})
	}
	if keys == nil {
		fail(table.Sample, sqlerr.WrongObjectType, "%s is not bucketed, so its sample needs an ON clause", table.Last())
	}
	return keys
}

func (b *Binder) sample(r relation, table *ast.Table) relation {
	sample := table.Sample
	if sample == nil {
		return r
	}
	k := b.newBlock(r, nil, "TABLESAMPLE")
	integer := func(n int) *plan.Expr { return plan.Const(types.Value{Int: int64(n)}, types.Int) }
	switch sample.Kind {
	case ast.SampleRows:
		r.node = &logical.Node{Op: logical.Limit, Inputs: []*logical.Node{r.node}, Bounds: plan.Limit{Count: int64(sample.Amount)}}
	case ast.SamplePercent:
		var seed []*plan.Expr
		if sample.Seed != nil {
			seed = append(seed, k.expr(sample.Seed))
		}
		r.node = r.node.Where(b.call(sample, "<", b.call(sample, "rand", seed...), plan.Const(types.Value{Float: sample.Amount / 100}, types.Double)))
	case ast.SampleBucket:
		hash := b.call(sample, "&", b.call(sample, "hash", k.exprs(b.bucketKeys(table))...), integer(1<<31-1))
		r.node = r.node.Where(b.call(sample, "=", b.call(sample, "%", hash, integer(sample.Buckets)), integer(sample.Bucket-1)))
	default:
		check(sample, sqlerr.Unsupported("TABLESAMPLE by size").WithHint("Sample by ROWS, PERCENT or BUCKET."))
	}
	return r
}
