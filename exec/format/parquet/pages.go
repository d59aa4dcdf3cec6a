package parquet

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"skep/exec/format/parquet/codec"
	"skep/exec/format/parquet/encoding"
	"skep/exec/format/parquet/metadata"
	"skep/exec/vector"
	"skep/sql/sqlerr"
)

var (
	errChecksum = errors.New("a page's checksum is wrong")
	errCount    = errors.New("its count of values is wrong")
	errCode     = errors.New("a dictionary code is out of range")
	errLevel    = errors.New("a definition or repetition level is out of range")
)

// pageReader reads one column chunk at a time into buffers that it reuses.
type pageReader struct {
	leaf  *node
	codec format.CompressionCodec
	// count is the number of values, NULLs and empty lists included.
	count int
	// definitions is empty while every value is there. Repetitions is empty outside lists.
	definitions, repetitions []int32
	// absent takes the place of definitions, if the leaf is a column by itself.
	absent []bool
	alone  bool
	// The values are codes of the dictionary for as long as every page is encoded so, and then are all in values.
	// The codes have not been checked.
	codes      []int32
	dictionary stored
	values     stored

	raw, page []byte
}

func (p *pageReader) coded() bool { return len(p.codes) > 0 }

func (p *pageReader) read(r io.ReaderAt, f *File, group int, leaf *node, alone bool) error {
	chunk := &f.groups[group].Chunks[leaf.index]
	p.leaf, p.codec, p.count = leaf, chunk.Codec, 0
	p.definitions, p.repetitions, p.codes = p.definitions[:0], p.repetitions[:0], p.codes[:0]
	p.absent, p.alone = p.absent[:0], alone && leaf.definition == 1 && leaf.repetition == 0
	p.dictionary.reset()
	p.values.reset()

	start := chunk.DataOffset
	if chunk.DictionaryOffset > 0 && (chunk.DictionaryOffset < start || start == 0) {
		start = chunk.DictionaryOffset
	}
	switch rows := f.groups[group].Rows; {
	case leaf.unsupported != nil:
		return leaf.unsupported
	case chunk.Elsewhere:
		return sqlerr.Unsupported("a column that is encrypted or lies in another file")
	case chunk.Values < rows || chunk.Values > rows && leaf.repetition == 0:
		return errCount
	case chunk.Values == 0:
		return nil
	case start < 0 || chunk.Size > f.size-start:
		return errors.New("it lies outside the file")
	case chunk.Values > maxChunkValues || chunk.Size > maxChunkBytes:
		return errChunkTooLarge
	}
	p.raw = vector.Resize(p.raw, int(chunk.Size)+codec.Padding)[:chunk.Size]
	if err := readAt(r, p.raw, start); err != nil {
		return err
	}
	for rest := p.raw; p.count < int(chunk.Values); {
		page, after, err := metadata.ReadPage(rest)
		if err != nil {
			return err
		}
		if err := p.readPage(&page, int(chunk.Values)-p.count); err != nil {
			return err
		}
		rest = after
	}
	return nil
}

func (p *pageReader) readPage(page *metadata.Page, remaining int) error {
	if page.HasCRC && crc32.ChecksumIEEE(page.Stored) != page.CRC {
		return errChecksum
	}
	switch page.Type {
	case format.DictionaryPage:
		if p.count > 0 || p.dictionary.count > 0 {
			return errors.New("a dictionary is out of place")
		}
		body, err := p.decompress(page, &p.dictionary, isBytes(p.leaf.element))
		if err != nil {
			return err
		}
		return p.dictionary.appendPage(p.leaf.element, format.Plain, body, page.Values)
	case format.DataPage, format.DataPageV2:
		if page.Values > remaining {
			return errCount
		}
		return p.readData(page, remaining)
	}
	return nil
}

// decompress returns a page's bytes after any version 2 levels. If they last, they are put at the end of into's data.
func (p *pageReader) decompress(page *metadata.Page, into *stored, lasting bool) (body []byte, err error) {
	levels := page.DefinitionBytes + page.RepetitionBytes
	compression, src, size := p.codec, page.Stored[levels:], page.Size-levels
	if page.Uncompressed {
		compression = format.Uncompressed
	}
	switch {
	case lasting && len(into.data)+size > maxChunkBytes:
		return nil, errChunkTooLarge
	case lasting:
		start := len(into.data)
		if into.data, err = codec.Decompress(compression, into.data, src, size); err != nil {
			return nil, err
		}
		return into.data[start:], nil
	case compression == format.Uncompressed:
		return src, nil
	}
	p.page, err = codec.Decompress(compression, p.page[:0], src, size)
	return p.page, err
}

func (p *pageReader) readData(page *metadata.Page, remaining int) error {
	//nolint:staticcheck // The older name is deprecated for writers, but many files have it.
	coded := page.Encoding == format.PlainDictionary || page.Encoding == format.RLEDictionary
	if !coded {
		if err := p.expandCodes(); err != nil {
			return err
		}
	}
	body, err := p.decompress(page, &p.values, isBytes(p.leaf.element) && !coded)
	if err != nil {
		return err
	}
	repetitions, definitions := page.Stored[:page.RepetitionBytes], page.Stored[page.RepetitionBytes:][:page.DefinitionBytes]
	if page.Type == format.DataPage {
		if repetitions, body, err = cutLevels(body, p.leaf.repetition, page.RepetitionEncoding); err != nil {
			return err
		}
		if definitions, body, err = cutLevels(body, p.leaf.definition, page.DefinitionEncoding); err != nil {
			return err
		}
	}
	present, err := p.readLevels(repetitions, definitions, page.Values)
	switch p.count += page.Values; {
	case err != nil || present == 0:
		return err
	case page.Encoding == format.Plain && present == remaining && p.values.count == 0 && len(p.absent)+len(p.definitions) == 0 &&
		p.values.borrowPage(p.leaf.element, body, present):
		return nil
	case !coded:
		return p.values.appendPage(p.leaf.element, page.Encoding, body, present)
	case len(body) == 0:
		return encoding.ErrTruncated
	}
	if err := encoding.ReadHybrid(grow(&p.codes, present), body[1:], int(body[0])); err != nil || p.values.count == 0 {
		return err
	}
	return p.expandCodes()
}

func (p *pageReader) expandCodes() error {
	err := p.values.appendCoded(p.leaf.element, &p.dictionary, p.codes)
	p.codes = p.codes[:0]
	return err
}

// cutLevels takes the levels off the front of a version 1 page.
func cutLevels(body []byte, deepest int32, scheme format.Encoding) (levels, rest []byte, err error) {
	switch {
	case deepest == 0:
		return nil, body, nil
	case scheme != format.RLE:
		return nil, nil, sqlerr.Unsupported("the encoding " + scheme.String() + " for levels")
	case len(body) < 4 || int(binary.LittleEndian.Uint32(body)) > len(body)-4:
		return nil, nil, encoding.ErrTruncated
	}
	end := 4 + int(binary.LittleEndian.Uint32(body))
	return body[4:end], body[end:], nil
}

func levelWidth(deepest int32) int { return bits.Len32(uint32(deepest)) }

// readLevels counts the page's values that are there.
func (p *pageReader) readLevels(repetitions, definitions []byte, n int) (present int, err error) {
	if p.leaf.repetition > 0 {
		if _, err := decodeLevels(grow(&p.repetitions, n), repetitions, p.leaf.repetition); err != nil {
			return 0, err
		}
	}
	deepest := p.leaf.definition
	if deepest == 0 || len(p.definitions)+len(p.absent) == 0 && encoding.AllEqual(definitions, levelWidth(deepest), n, uint32(deepest)) {
		return n, nil
	}
	if p.alone {
		clear(grow(&p.absent, p.count-len(p.absent)))
		p.absent = slices.Grow(p.absent, n+encoding.AbsentPadding)[:p.count+n]
		return encoding.ReadAbsent(vector.BoolBytes(p.absent[p.count:cap(p.absent)])[:n], definitions)
	}
	p.spellOutDefinitions()
	return decodeLevels(grow(&p.definitions, n), definitions, deepest)
}

func (p *pageReader) spellOutDefinitions() {
	encoding.Fill(grow(&p.definitions, p.count-len(p.definitions)), p.leaf.definition)
}

func decodeLevels(out []int32, src []byte, deepest int32) (atDeepest int, err error) {
	if err := encoding.ReadHybrid(out, src, levelWidth(deepest)); err != nil {
		return 0, err
	}
	var highest int32
	for _, level := range out {
		highest, atDeepest = max(highest, level), atDeepest+vector.Bit(level == deepest)
	}
	if highest > deepest {
		return 0, errLevel
	}
	return atDeepest, nil
}

func checkCodes(codes []int32, size int) error {
	if len(codes) > 0 && uint64(largestCode(codes)) >= uint64(size) {
		return errCode
	}
	return nil
}
