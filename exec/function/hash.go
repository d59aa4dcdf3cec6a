package function

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/binary"
	"encoding/hex"
	"hash"
	"hash/crc32"
	"math"
	"math/big"
	"slices"

	"skep/exec/calendar"
	"skep/exec/vector"
	"skep/sql/types"
)

var sha2Hashes = map[int64]func() hash.Hash{0: sha256.New, 224: sha256.New224, 256: sha256.New, 384: sha512.New384, 512: sha512.New}

var hashes = []declaration{
	{
		Manual: Manual{"hash(value, ...)", "Hive's hash code, which follows Java's.", "hash(1, 2, 3)", "1026"},
		typing: takes(anything).repeating(anything).gives(types.Int), seesNulls: true, cannotFail: true,
		body: func(r *row) {
			var code int32
			for n, v := range r.in {
				code = 31*code + javaHash(r.args[n].Type, v, r.i)
			}
			r.setInt(int64(code))
		},
	},
	{
		Manual: Manual{"md5(bytes)", "The MD5 digest in hexadecimal.", "md5('ABC')", "902fbdd2b1df0c4f70b4a5d23525e932"},
		typing: takes(textOrBinary).gives(types.String), kernel: digesting(md5.New),
	},
	{
		Manual: Manual{"sha1(bytes)", "The SHA-1 digest in hexadecimal.", "sha1('ABC')", "3c01bdbb26f358bab27f267924aa2c9a03fcfdb8"},
		names:  "sha1 sha", typing: takes(textOrBinary).gives(types.String),
		kernel: digesting(sha1.New),
	},
	{
		Manual: Manual{"sha2(bytes, bits)", "The SHA-2 digest of 224, 256, 384 or 512 bits in hexadecimal.", "left(sha2('ABC', 256), 8)", "b5d4045c"},
		typing: takes(textOrBinary, anInteger).gives(types.String),
		kernel: stateful(func(*site) func(*row) {
			var h hash.Hash
			var bits int64
			scratch := make([]byte, 0, sha512.Size)
			return func(r *row) {
				if h == nil || bits != r.int(1) {
					if h, bits = nil, r.int(1); sha2Hashes[bits] == nil {
						r.setNull()
						return
					}
					h = sha2Hashes[bits]()
				}
				r.setDigest(h, scratch)
			}
		}),
	},
	{
		Manual: Manual{"sha256(bytes)", "The SHA-256 digest as a binary.", "left(hex(sha256('ABC')), 8)", "B5D4045C"},
		typing: takes(textOrBinary).gives(types.Binary),
		body: func(r *row) {
			sum := sha256.Sum256(r.bytes(0))
			r.setText(string(sum[:]))
		},
	},
	{
		Manual: Manual{"crc32(bytes)", "The CRC-32 checksum.", "crc32('ABC')", "2743272264"},
		typing: takes(textOrBinary).gives(types.BigInt), body: func(r *row) { r.setInt(int64(crc32.ChecksumIEEE(r.bytes(0)))) },
	},
}

func (r *row) setDigest(h hash.Hash, scratch []byte) {
	h.Reset()
	h.Write(r.bytes(0))
	r.setAppended(hex.AppendEncode(r.buffer(), h.Sum(scratch)))
}

func digesting(newHash func() hash.Hash) func(*site) (Kernel, error) {
	return stateful(func(*site) func(*row) {
		h := newHash()
		scratch := make([]byte, 0, h.Size())
		return func(r *row) { r.setDigest(h, scratch) }
	})
}

func foldHalves(n uint64) int32 { return int32(n ^ n>>32) }

func foldBytes(code int32, data []byte) int32 {
	// Four steps at once need not wait for each other.
	for ; len(data) >= 4; data = data[4:] {
		code = 31*31*31*31*code + (31*31*31*int32(int8(data[0])) + 31*31*int32(int8(data[1])) + 31*int32(int8(data[2])) + int32(int8(data[3])))
	}
	for _, c := range data {
		code = 31*code + int32(int8(c))
	}
	return code
}

func javaHash(t types.Type, v *vector.Vector, i int) (code int32) {
	if v.IsNull(i) {
		return 0
	}
	switch t.Kind {
	case types.KindBigInt:
		return foldHalves(uint64(v.Ints[i]))
	case types.KindFloat:
		return int32(math.Float32bits(float32(v.Floats[i])))
	case types.KindDouble:
		return foldHalves(math.Float64bits(v.Floats[i]))
	case types.KindDecimal:
		return decimalHash(v.Wide(i).Big(), int32(t.Scale))
	case types.KindString:
		return foldBytes(0, v.Bytes(i))
	case types.KindVarchar, types.KindChar, types.KindBinary:
		return foldBytes(1, v.Bytes(i))
	case types.KindTimestamp, types.KindTimestampTZ:
		return foldHalves(uint64(calendar.FloorDiv(v.Ints[i], calendar.Second)<<30 | calendar.FloorMod(v.Ints[i], calendar.Second)*1000))
	case types.KindIntervalDayTime, types.KindInterval:
		return (17*37+foldHalves(uint64(v.Ints[i]/calendar.Second)))*37 + int32(v.Ints[i]%calendar.Second*1000)
	case types.KindStruct:
		for f, child := range v.Children {
			code = 31*code + javaHash(t.Fields[f].Type, child, i)
		}
	case types.KindArray, types.KindMap:
		for at := int(v.Spans[i].Start); at < int(v.Spans[i].Start+v.Spans[i].Len); at++ {
			if entry := javaHash(t.Key(), v.Children[0], at); t.Kind == types.KindArray {
				code = 31*code + entry
			} else {
				code += entry ^ javaHash(t.Element(), v.Children[1], at)
			}
		}
	default:
		return int32(v.Ints[i])
	}
	return code
}

// decimalHash is that of Java's BigDecimal, without trailing zeros in the fraction.
func decimalHash(n *big.Int, scale int32) int32 {
	for ten, rest := big.NewInt(10), new(big.Int); scale > 0 && rest.Rem(n, ten).Sign() == 0; scale-- {
		n.Quo(n, ten)
	}
	var code int32
	for word := range slices.Chunk(n.FillBytes(make([]byte, 16)), 4) {
		code = 31*code + int32(binary.BigEndian.Uint32(word))
	}
	return 31*code*int32(n.Sign()) + scale
}
