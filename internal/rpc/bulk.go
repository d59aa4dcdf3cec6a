package rpc

import "errors"

// Bulk is bytes that stay in the message in which they arrive, which saves copying them. They keep all of it alive.
type Bulk []byte

// UnmarshalCBOR may keep its argument because each message has a buffer of its own, which nothing reuses.
func (b *Bulk) UnmarshalCBOR(item []byte) error {
	const shortString, longString, longestString, null = 0x40, 0x58, 0x5b, 0xf6
	// The decoder has checked that the item is well formed, so its length need not be read.
	switch head := item[0]; {
	case head == null:
		*b = nil
	case head >= shortString && head < longString:
		*b = item[1:len(item):len(item)]
	case head >= longString && head <= longestString:
		*b = item[1+1<<(head-longString) : len(item) : len(item)]
	default:
		return errors.New("expected a byte string")
	}
	return nil
}
