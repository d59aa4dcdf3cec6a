package server

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// DefaultMemory is half of what the machine or its container has, which leaves room for the garbage collector and for the
// kernel's cache of blocks. Where that is unknown it is 2 GiB.
func DefaultMemory() int64 {
	var total int64
	info, _ := os.ReadFile("/proc/meminfo")
	if _, err := fmt.Sscanf(string(info), "MemTotal: %d kB", &total); err != nil {
		return 2 << 30
	}
	total <<= 10
	for _, name := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		text, _ := os.ReadFile(name)
		if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
			total = min(total, limit)
		}
	}
	return total / 2
}
