package parquet

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"
	"sync"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"skep/exec/format/parquet/codec"
	"skep/exec/format/parquet/encoding"
	"skep/exec/format/stats"
	"skep/exec/vector"
	"skep/sql/types"
)

// chunkEncoder turns a buffered leaf into a column chunk: one data page, after a dictionary page if one pays.
// Encoders are pooled, so that many open files need no buffers of their own.
type chunkEncoder struct {
	dictionaryPage, dataPage page
	numbers                  numberDictionary
	lengths                  []int64
	out                      bytes.Buffer
}

type page struct {
	header           format.PageHeader
	body, compressed []byte
}

var chunkEncoders = sync.Pool{New: func() any { return &chunkEncoder{} }}

// encode leaves the chunk in e.out. Its offsets are counted from there.
func (e *chunkEncoder) encode(w *leafWriter, compression format.CompressionCodec) (format.ColumnMetaData, types.ColumnStats, error) {
	if w.dictionary != nil && !w.dictionary.pays(len(w.codes)) {
		w.dropDictionary()
	}
	w.values.Nulls = nil
	nulls := int64(w.count - w.values.Len - len(w.codes))
	body := appendLevels(e.dataPage.body[:0], w.repetitions, w.repetition, w.count)
	body = appendLevels(body, w.definitions, w.definition, w.count)

	pages, observed, scheme := []*page{&e.dataPage}, w.values, format.RLEDictionary
	if entries, distinct, codes := e.dictionaryOf(w); entries != nil {
		pages, observed = []*page{&e.dictionaryPage, &e.dataPage}, distinct
		e.dictionaryPage.body = appendPlain(e.dictionaryPage.body[:0], w.physical, entries)
		e.dictionaryPage.header = format.PageHeader{Type: format.DictionaryPage,
			DictionaryPageHeader: thrift.New(format.DictionaryPageHeader{NumValues: int32(entries.Len), Encoding: format.Plain})}
		width := codeWidth(entries.Len)
		e.dataPage.body = encoding.AppendHybrid(append(body, byte(width)), codes, width)
	} else {
		e.dataPage.body, scheme = e.appendValues(body, w)
	}
	e.dataPage.header = format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(format.DataPageHeader{
		NumValues: int32(w.count), Encoding: scheme, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
		Statistics: format.Statistics{NullCount: nulls},
	})}

	described := stats.Of(observed)
	described.Nulls = nulls
	meta := format.ColumnMetaData{
		Type: w.physical, Encoding: []format.Encoding{format.RLE, scheme}, PathInSchema: w.path, NumValues: int64(w.count),
		Statistics: footerStatistics(w, described),
	}
	if len(pages) > 1 {
		meta.Encoding, meta.Statistics.DistinctCount = append(meta.Encoding, format.Plain), int64(observed.Len)
	}
	err := e.writePages(&meta, pages, compression)
	return meta, described, err
}

func appendLevels(dst []byte, levels []int32, deepest int32, count int) []byte {
	if deepest == 0 {
		return dst
	}
	start := len(dst)
	if dst = append(dst, 0, 0, 0, 0); len(levels) == 0 {
		dst = encoding.AppendRun(dst, deepest, count, levelWidth(deepest))
	} else {
		dst = encoding.AppendHybrid(dst, levels, levelWidth(deepest))
	}
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst
}

// dictionaryOf returns nil entries for a leaf that is better stored without a dictionary.
func (e *chunkEncoder) dictionaryOf(w *leafWriter) (entries, distinct *vector.Vector, codes []int32) {
	if w.dictionary != nil {
		return w.dictionary.values, w.dictionary.values, w.codes
	}
	v := w.values
	words := v.Ints
	if v.Type.IsFloating() {
		words = unsafecast.Slice[int64](v.Floats)
	}
	if len(words) == 0 || v.Highs != nil || w.physical == format.Boolean {
		return nil, nil, nil
	}
	rises := words[0] != words[len(words)-1] && slices.IsSorted(words)
	if rises && takesDeltas(w.physical) || !e.numbers.encode(words) {
		return nil, nil, nil
	}
	view := func(words []int64) *vector.Vector {
		if v.Type.IsFloating() {
			return &vector.Vector{Type: v.Type, Len: len(words), Floats: unsafecast.Slice[float64](words)}
		}
		return &vector.Vector{Type: v.Type, Len: len(words), Ints: words}
	}
	return view(e.numbers.entries), view(e.numbers.distinct), e.numbers.codes
}

func takesDeltas(physical format.Type) bool {
	return physical == format.Int32 || physical == format.Int64
}

func (e *chunkEncoder) appendValues(dst []byte, w *leafWriter) ([]byte, format.Encoding) {
	switch v := w.values; {
	case v.Len == 0:
	case w.physical == format.Int32:
		return encoding.AppendDelta(dst, v.Ints, 32), format.DeltaBinaryPacked
	case w.physical == format.Int64:
		return encoding.AppendDelta(dst, v.Ints, 64), format.DeltaBinaryPacked
	case w.physical == format.ByteArray:
		e.lengths = vector.Resize(e.lengths, v.Len)
		for i, span := range v.Spans {
			e.lengths[i] = int64(span.Len)
		}
		// Appending has left the values end to end in Data.
		return append(encoding.AppendDelta(dst, e.lengths, 32), v.Data...), format.DeltaLengthByteArray
	}
	return appendPlain(dst, w.physical, w.values), format.Plain
}

func appendPlain(dst []byte, physical format.Type, v *vector.Vector) []byte {
	little := binary.LittleEndian
	for i := range v.Len {
		switch physical {
		case format.Boolean:
			if i%8 == 0 {
				dst = append(dst, 0)
			}
			dst[len(dst)-1] |= byte(v.Ints[i]&1) << (i % 8)
		case format.Int32:
			dst = little.AppendUint32(dst, uint32(v.Ints[i]))
		case format.Int64:
			dst = little.AppendUint64(dst, uint64(v.Ints[i]))
		case format.Float:
			dst = little.AppendUint32(dst, math.Float32bits(float32(v.Floats[i])))
		case format.Double:
			dst = little.AppendUint64(dst, math.Float64bits(v.Floats[i]))
		case format.ByteArray:
			dst = append(little.AppendUint32(dst, v.Spans[i].Len), v.Bytes(i)...)
		default:
			dst = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(v.Wide(i).High)), v.Wide(i).Low)
		}
	}
	return dst
}

func footerStatistics(w *leafWriter, described types.ColumnStats) format.Statistics {
	footer := format.Statistics{NullCount: described.Nulls}
	t, least, most := w.values.Type, described.Min, described.Max
	if !described.HasRange || math.IsNaN(most.Float) {
		return footer
	}
	if w.physical == format.ByteArray {
		footer.MinValue, footer.MaxValue = []byte(least.Bytes), []byte(most.Bytes)
		return footer
	}
	if t.IsFloating() {
		// The specification asks that a bound of zero cover both its signs.
		if footer.NaNCount = thrift.New[int64](0); least.Float == 0 {
			least.Float = math.Copysign(0, -1)
		}
		if most.Float == 0 {
			most.Float = 0
		}
	}
	footer.MinValue, footer.MaxValue = appendPlain(nil, w.physical, vector.Of(t, least)), appendPlain(nil, w.physical, vector.Of(t, most))
	footer.IsMinValueExact, footer.IsMaxValueExact = thrift.New(true), thrift.New(true)
	return footer
}

// writePages leaves a chunk uncompressed if compression saves too little to be worth undoing on every read.
func (e *chunkEncoder) writePages(meta *format.ColumnMetaData, pages []*page, compression format.CompressionCodec) (err error) {
	var size, compressedSize int
	for _, p := range pages {
		if len(p.body) > maxChunkBytes/2 {
			return errChunkTooLarge
		}
		if p.compressed, err = codec.Compress(compression, p.compressed, p.body); err != nil {
			return err
		}
		size, compressedSize = size+len(p.body), compressedSize+len(p.compressed)
	}
	if meta.Codec = compression; compression == format.Lz4Raw && compressedSize > size-size/8 {
		meta.Codec = format.Uncompressed
	}
	e.out.Reset()
	headers := thrift.NewEncoder(new(thrift.CompactProtocol).NewWriter(&e.out))
	for _, p := range pages {
		stored := p.compressed
		if meta.Codec == format.Uncompressed {
			stored = p.body
		}
		p.header.UncompressedPageSize, p.header.CompressedPageSize = int32(len(p.body)), int32(len(stored))
		p.header.CRC = int32(crc32.ChecksumIEEE(stored))
		meta.DataPageOffset = int64(e.out.Len())
		if err := headers.Encode(&p.header); err != nil {
			return err
		}
		meta.TotalUncompressedSize += int64(e.out.Len()+len(p.body)) - meta.DataPageOffset
		e.out.Write(stored)
	}
	meta.TotalCompressedSize = int64(e.out.Len())
	return nil
}
