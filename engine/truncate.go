package engine

import (
	"context"

	"skep/internal/auth"
	"skep/sql/ast"
	"skep/sql/sqlerr"
)

func (x *execution) truncate(ctx context.Context, truncate *ast.Truncate) error {
	for _, name := range truncate.Tables {
		table, err := x.baseTable(name, auth.Delete)
		if err != nil {
			return err
		}
		if table.External && !ownsExternalData(table) && !truncate.Force {
			return sqlerr.New(sqlerr.WrongObjectType, "%q is external, so its files are not the warehouse's to delete", table.Name).
				WithHint("Add FORCE to delete them all the same.")
		}
		partitions, err := x.somePartitions(ctx, table, truncate.Partition)
		for i := 0; i < len(partitions) && err == nil; i++ {
			err = x.changePartition(ctx, table, &partitionChange{partition: partitions[i], overwrite: true})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
