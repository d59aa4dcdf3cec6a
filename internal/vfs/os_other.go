//go:build !linux

package vfs

// StartSync does nothing, since only Linux can start a write-back without waiting for it.
func (osFile) StartSync(_, _ int64) {}
