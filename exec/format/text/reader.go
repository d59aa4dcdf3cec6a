package text

import (
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"skep/exec/files"
	"skep/sql/sqlerr"
)

// decompressors are chosen by a file's extension.
var decompressors = map[string]func(io.Reader) (io.ReadCloser, error){
	".gz":      func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) },
	".bz2":     func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil },
	".deflate": zlib.NewReader,
	".zst": func(r io.Reader) (io.ReadCloser, error) {
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	},
}

// Decompress reads a stream in the codec that has an extension, such as ".gz".
func Decompress(extension string, r io.Reader) (io.ReadCloser, error) {
	if open := decompressors[extension]; open != nil {
		return open(r)
	}
	return io.NopCloser(r), nil
}

// CodecOf gives the extension of the codec whose streams begin so, or "".
func CodecOf(head []byte) string {
	for magic, extension := range map[string]string{"\x1f\x8b": ".gz", "\x28\xb5\x2f\xfd": ".zst"} {
		if bytes.HasPrefix(head, []byte(magic)) {
			return extension
		}
	}
	if len(head) >= 10 && string(head[:3]) == "BZh" && string(head[4:10]) == "1AY&SY" {
		return ".bz2"
	}
	return ""
}

func codecOf(ref files.Ref, format *files.TextFormat) string {
	if format.Checked != nil {
		return format.Checked.Codec
	}
	return strings.ToLower(path.Ext(ref.Path))
}

// Reader gives a file's records as they are written.
type Reader struct {
	file         *files.Watched
	ref          files.Ref
	format       *files.TextFormat
	decompressor io.ReadCloser
	records      records
	// origin is the offset from which records counts lines; line is the last record's.
	origin, line int64
}

// NewReader must be followed by SeekRecord.
func NewReader(r io.ReaderAt, ref files.Ref, format *files.TextFormat) *Reader {
	return &Reader{file: &files.Watched{ReaderAt: r}, ref: ref, format: format}
}

// Close frees the decompressor.
func (r *Reader) Close() {
	if r.decompressor != nil {
		r.decompressor.Close()
	}
}

func (r *Reader) readFrom(offset int64) {
	buffer := r.records.buffer
	if buffer == nil {
		buffer = make([]byte, min(readBytes, r.ref.Size+4096))
	}
	source := io.NewSectionReader(r.file, offset, r.ref.Size-offset)
	r.origin, r.line, r.records = offset, 1, records{source: source, format: r.format, buffer: buffer, offset: offset, line: 1}
}

// SeekRecord moves past the header to the first record that begins at start or later.
func (r *Reader) SeekRecord(start int64) error {
	if r.readFrom(0); r.ref.Size > 0 {
		stream, err := Decompress(codecOf(r.ref, r.format), r.records.source)
		if err != nil {
			return err
		}
		r.decompressor, r.records.source = stream, stream
	}
	if r.format.Checked != nil && r.format.Encoding != "" {
		set, err := anyCharacterSet(r.format.Encoding)
		if err != nil {
			return err
		}
		r.records.source = set.NewDecoder().Reader(r.records.source)
	}
	err := r.records.skipByteOrderMark()
	for n := 0; n < r.format.HeaderLines && err == nil; n++ {
		_, err = r.Next()
	}
	if err == nil && r.records.offset < start {
		// The line in which the split begins may begin inside quotes, so it is read as plain text.
		r.readFrom(start - 1)
		r.records.format = &files.TextFormat{Checked: r.format.Checked}
		_, err = r.Next()
		r.records.format = r.format
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// Next returns a record, which may be changed and lasts until the next call, or io.EOF.
func (r *Reader) Next() ([]byte, error) {
	r.line = r.records.line
	record, err := r.records.next()
	if r.format.JSON && r.format.Checked != nil && r.format.Checked.Serial {
		r.line = r.records.line - int64(bytes.Count(record, []byte{'\n'}))
	}
	return record, err
}

// Offset counts the bytes before the next record, once they are decompressed and decoded.
func (r *Reader) Offset() int64 { return r.records.offset }

// Line numbers the last record, counting from where reading began.
func (r *Reader) Line() int64 { return r.line }

// place names a line that was counted from r.origin, if no more than so many bytes must be read to do so.
func (r *Reader) place(line, affordable int64) string {
	if r.origin > affordable {
		return fmt.Sprintf("line %d after byte %d of %s", line, r.origin, r.ref.Path)
	}
	before := make([]byte, min(readBytes, r.origin))
	for offset := int64(0); offset < r.origin; offset += readBytes {
		n, _ := r.file.ReadAt(before[:min(readBytes, r.origin-offset)], offset)
		line += int64(bytes.Count(before[:n], []byte{r.records.newline()}))
	}
	return fmt.Sprintf("line %d of %s", line, r.ref.Path)
}

// Explain names the file, and the last record's line, in an error.
func (r *Reader) Explain(err error) error {
	if r.file.Failure != nil {
		return fmt.Errorf("reading %s: %w", r.ref.Path, r.file.Failure)
	}
	if classed, ok := errors.AsType[*sqlerr.Error](err); ok {
		placed := *classed
		placed.Message = r.place(r.line, 16*lineCountingBytes) + ": " + placed.Message
		return &placed
	}
	return sqlerr.New(sqlerr.DataCorrupted, "file %s cannot be decompressed: %v", r.ref.Path, err)
}
