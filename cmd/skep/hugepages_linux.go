package main

import (
	"runtime/debug"

	"golang.org/x/sys/unix"
)

// preferHugePages has the heap's next bytes backed by huge pages, which make large hash tables and sorts much quicker. Many
// systems give them only to those who ask, and Go does not. So the heap is grown once, without being touched, and marked.
func preferHugePages(bytes int) {
	// Go would die where there is no room for so much address space.
	probe, err := unix.Mmap(-1, 0, 2*bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil || unix.Munmap(probe) != nil {
		return
	}
	_ = unix.Madvise(untouched(bytes), unix.MADV_HUGEPAGE) // without them it is only slower
	debug.FreeOSMemory()
}
