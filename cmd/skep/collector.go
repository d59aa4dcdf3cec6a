package main

import (
	"cmp"
	"runtime/debug"
	"strings"
	"unsafe"

	"skep/server/config"
)

// ballast is never touched, so it takes no memory. It keeps the collector from running often while the heap is small.
var ballast []byte

// limitHeap holds the heap near the memory budget, which counts live data and not garbage.
func limitHeap(memory config.Size) {
	const runtimeBytes = 64 << 20
	debug.SetMemoryLimit(int64(cmp.Or(memory, config.DefaultMemory())) + runtimeBytes + int64(len(ballast)))
}

// tuneCollector is for a process that lives long.
func tuneCollector(memory config.Size) {
	const maxHugePageBytes = 8 << 30
	budget := int64(cmp.Or(memory, config.DefaultMemory()))
	ballast = untouched(int(min(budget/64, 256<<20)))
	// Most of the heap has no pointers, so a collection is cheaper than the page faults of growing into new memory.
	debug.SetGCPercent(50)
	go func() {
		preferHugePages(int(min(budget, maxHugePageBytes)))
		limitHeap(memory)
	}()
}

// untouched takes room in the heap without making it resident. A make would clear all of it if its first page had been
// used before (allocNeedsZero in the runtime), and a Builder clears nothing.
func untouched(bytes int) []byte {
	var room strings.Builder
	room.Grow(bytes)
	room.WriteByte(0)
	return unsafe.Slice(unsafe.StringData(room.String()), bytes)
}
