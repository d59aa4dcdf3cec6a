package like

import (
	"strings"

	"golang.org/x/sys/cpu"
)

// skipAVX2 returns an offset before which needle does not start: the first at which its first, middle and last bytes
// agree with text, or the first that lies too near the end to be tested 32 at a time.
//
//go:noescape
func skipAVX2(text, needle string) int

// index is strings.Index, for a long text and a needle that is not empty.
func index(text, needle string) int {
	at := 0
	for cpu.X86.HasAVX2 && len(text)-at >= len(needle)+32 {
		at += skipAVX2(text[at:], needle)
		if strings.HasPrefix(text[at:], needle) {
			return at
		}
		at = min(at+1, len(text))
	}
	if found := strings.Index(text[at:], needle); found >= 0 {
		return at + found
	}
	return -1
}
