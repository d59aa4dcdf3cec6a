//go:build !amd64

package block

// sumInGroups leaves all the chunks to hash/crc32.
func sumInGroups(_, _ []byte) int { return 0 }
