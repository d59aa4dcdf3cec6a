package block

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"testing"

	"skep/internal/seeds"
)

func TestSumsAreCRC32CAndCatchAnyFlippedBit(t *testing.T) {
	seeds.Each(t, 100, func(t *testing.T, random *rand.Rand) {
		data := make([]byte, 8+random.IntN(1<<random.IntN(18)))[random.IntN(8):]
		for i := range data {
			data[i] = byte(random.Uint32())
		}
		want := []byte("before")
		for chunk := range slices.Chunk(data, ChunkBytes) {
			want = binary.BigEndian.AppendUint32(want, crc32.Checksum(chunk, castagnoli))
		}
		if !bytes.Equal(AppendSums([]byte("before"), data), want) || verify(data, want[6:], 0) != nil {
			t.Fatalf("wrong sums for %d bytes", len(data))
		}
		data[random.IntN(len(data))] ^= 1 << random.IntN(8)
		if err := verify(data, want[6:], 0); !errors.Is(err, ErrDamaged) {
			t.Fatalf("got %v", err)
		}
	})
}

func BenchmarkVerify(b *testing.B) {
	data := make([]byte, strideBytes)
	sums := AppendSums(nil, data)
	b.SetBytes(strideBytes)
	for b.Loop() {
		if err := verify(data, sums, 0); err != nil {
			b.Fatal(err)
		}
	}
}
