//go:build !amd64

package vector

func compareMany(_, _, _ []int64, _ Relation, _ bool, _ int64) (done int) { return 0 }

func chooseMany(_, _, _, _ []int64) (done int) { return 0 }

func keepMany(_, _ []int32, _ []int64, _ int64) (done, kept int) { return 0, 0 }
