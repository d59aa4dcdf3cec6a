package main

import (
	"cmp"
	"runtime/debug"

	"skep/server/config"
)

// ballast is never touched, so it takes no memory. It keeps the collector from running often while the heap is small.
var ballast []byte

// tuneCollector holds the heap near the memory budget, which counts live data and not garbage.
func tuneCollector(memory config.Size) {
	const runtimeBytes, maxHugePageBytes = 64 << 20, 8 << 30
	budget := int64(cmp.Or(memory, config.DefaultMemory()))
	ballast = make([]byte, min(budget/64, 256<<20))
	giveBack(ballast)
	// Most of the heap has no pointers, so a collection is cheaper than the page faults of growing into new memory.
	debug.SetGCPercent(50)
	go func() {
		preferHugePages(int(min(budget, maxHugePageBytes)))
		debug.SetMemoryLimit(budget + runtimeBytes + int64(len(ballast)))
	}()
}
