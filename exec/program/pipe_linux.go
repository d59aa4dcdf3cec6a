package program

import (
	"os"

	"golang.org/x/sys/unix"
)

// widen lets a program and its task each work for longer before waking the other. A narrow pipe is only slower.
func widen(pipe *os.File) { _, _ = unix.FcntlInt(pipe.Fd(), unix.F_SETPIPE_SZ, 1<<20) }
