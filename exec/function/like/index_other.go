//go:build !amd64

package like

import "strings"

func index(text, needle string) int { return strings.Index(text, needle) }
