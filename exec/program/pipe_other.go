//go:build !linux

package program

import "os"

func widen(*os.File) {}
