package block

import "testing"

func TestSumsWithoutFolding(t *testing.T) {
	defer func(was bool) { canFold = was }(canFold)
	canFold = false
	TestSumsAreCRC32CAndCatchAnyFlippedBit(t)
}
