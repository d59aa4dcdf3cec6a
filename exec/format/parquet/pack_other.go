//go:build !amd64

package parquet

func largestInBlocks([]int32) (done int, largest uint32)   { return 0, 0 }
func lookUpBlocks(_, _ []int32) (done int)                 { return 0 }
func narrowBlocksTo8([]uint8, []int32) (done int)          { return 0 }
func narrowBlocksTo16([]uint16, []int32) (done int)        { return 0 }
func spreadBlocks(_, _ []int32, _ []bool) (rows, used int) { return 0, 0 }
