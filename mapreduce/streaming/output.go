package streaming

import (
	"cmp"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

const outputBytes = 1 << 20

type plain struct{ io.Writer }

func (plain) Close() error { return nil }

func compressor(extension string, to io.Writer) (io.WriteCloser, error) {
	switch extension {
	case ".gz":
		return gzip.NewWriter(to), nil
	case ".deflate":
		return zlib.NewWriter(to), nil
	case ".zst":
		return zstd.NewWriter(to, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true))
	}
	return plain{to}, nil
}

type measured struct {
	io.Writer
	bytes *int64
}

func (m measured) Write(data []byte) (int, error) {
	*m.bytes += int64(len(data))
	return m.Writer.Write(data)
}

// writePart writes the records of source to a nameless file, and returns its receipt, or nil if there is no need for one.
func (a *attempt) writePart(source func(sink) error) ([]byte, error) {
	if a.DiscardsOutput {
		return nil, source(func(_, _ []byte) error { return nil })
	}
	staging := a.Store.Stage(a.ctx, a.StagingToken)
	file, err := staging.Create()
	if err != nil {
		return nil, err
	}
	defer file.Abort()
	written := a.tally(outputCounters, "BYTES_WRITTEN")
	out, err := compressor(a.OutputCodec, measured{file, written})
	if err != nil {
		return nil, err
	}
	var lines []byte
	empty := true
	flush := func() error {
		_, err := out.Write(lines)
		lines, empty = lines[:0], empty && len(lines) == 0
		return err
	}
	err = source(func(key, value []byte) error {
		if lines = append(lines, key...); value != nil {
			lines = append(append(lines, a.OutputSeparator...), value...)
		}
		if lines = append(lines, '\n'); len(lines) < outputBytes {
			return nil
		}
		return flush()
	})
	if err != nil {
		return nil, err
	}
	// An empty compressed file still has a header.
	if err := cmp.Or(flush(), out.Close()); err != nil || empty && (a.OutputCodec == "" || a.Lazy) {
		return nil, err
	}
	receipt, err := file.Finish()
	return receipt, cmp.Or(err, staging.Sync())
}
