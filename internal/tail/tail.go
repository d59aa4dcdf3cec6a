// Package tail keeps the end of a stream of text.
package tail

import (
	"strings"
	"sync"
)

// Buffer keeps the last Limit bytes that were written to it. It is safe for concurrent use.
type Buffer struct {
	Limit int

	mu   sync.Mutex
	data []byte
	cut  bool
}

func (b *Buffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.data = append(b.data, data...); len(b.data) > b.Limit {
		b.data, b.cut = b.data[len(b.data)-b.Limit:], true
	}
	return len(data), nil
}

// String gives valid UTF-8 without NULs, which starts with "..." if some text was dropped.
func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	text := strings.ReplaceAll(strings.ToValidUTF8(string(b.data), "\ufffd"), "\x00", "\ufffd")
	if b.cut {
		return "..." + text
	}
	return text
}
