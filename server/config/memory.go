package config

import (
	"os"
	"strconv"
	"strings"
)

// assumedMemory stands in for the machine's where the system does not say.
const assumedMemory = 4 << 30

// DefaultMemory leaves half of the machine, or of the container, to the garbage collector and the page cache.
func DefaultMemory() Size {
	available := int64(assumedMemory)
	if kibibytes, ok := numberIn("/proc/meminfo", 1); ok {
		available = kibibytes << 10
	}
	for _, file := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		if limit, ok := numberIn(file, 0); ok {
			available = min(available, limit)
		}
	}
	return Size(available / 2)
}

func numberIn(file string, field int) (int64, bool) {
	text, err := os.ReadFile(file)
	fields := strings.Fields(string(text))
	if err != nil || len(fields) <= field {
		return 0, false
	}
	number, err := strconv.ParseInt(fields[field], 10, 64)
	return number, err == nil
}
