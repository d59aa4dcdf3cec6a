package shell

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"path"
	"strconv"
	"time"

	"github.com/klauspost/compress/zstd"

	"skep/internal/rpc"
)

// peekBytes is how much -head and -tail show.
const peekBytes = 1024

func (in *invocation) print(data io.Reader) error {
	_, err := io.Copy(in.Stdout, data)
	return err
}

func cat(in *invocation) error {
	return in.eachFile(in.operands, func(file item) error {
		// A large file that is opened early might wait longer than the server allows.
		const smallBytes = 32 << 10
		if file.Length > smallBytes || file.isLocal() {
			in.awaitAll()
			return file.read(0, in.print)
		}
		in.start(func() func() error {
			data, err := file.disk.open(file.path, 0)
			if err != nil {
				return func() error { return err }
			}
			return func() error { return errors.Join(in.print(data), data.Close()) }
		})
		return nil
	})
}

func head(in *invocation) error {
	return in.eachFile(in.operands, func(file item) error {
		return file.read(0, func(data io.Reader) error { return in.print(io.LimitReader(data, peekBytes)) })
	})
}

func tail(in *invocation) error {
	pause := 5 * time.Second
	if in.has("s") {
		milliseconds, err := strconv.ParseUint(in.flags["s"], 10, 31)
		if err != nil {
			return usageError("-s needs a number of milliseconds")
		}
		pause = time.Duration(milliseconds) * time.Millisecond
	}
	return in.eachFile(in.operands, func(file item) error {
		for offset := max(0, file.Length-peekBytes); ; {
			err := file.read(offset, func(data io.Reader) error {
				n, err := io.Copy(in.Stdout, data)
				offset += n
				return err
			})
			if err != nil || !in.has("f") || rpc.Pause(in.ctx, pause) != nil {
				return err
			}
		}
	})
}

func text(in *invocation) error {
	return in.eachFile(in.operands, func(file item) error {
		return file.read(0, func(data io.Reader) error {
			plain, err := decompress(bufio.NewReader(data), path.Ext(file.path))
			if err != nil {
				return file.fail(err.Error())
			}
			defer plain.Close()
			return in.print(plain)
		})
	})
}

func decompress(data *bufio.Reader, extension string) (io.ReadCloser, error) {
	// A file too short for any magic number is shown as it is; a real failure comes up again in reading.
	start, _ := data.Peek(4)
	switch {
	case bytes.HasPrefix(start, []byte{0x1f, 0x8b}):
		return gzip.NewReader(data)
	case bytes.Equal(start, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		decoder, err := zstd.NewReader(data)
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	case extension == ".bz2":
		return io.NopCloser(bzip2.NewReader(data)), nil
	case extension == ".deflate":
		return zlib.NewReader(data)
	case extension == ".snappy" || extension == ".lz4" || bytes.HasPrefix(start, []byte("SEQ")) && len(start) == 4 && start[3] < ' ':
		return nil, errors.New("-text reads plain text, gzip, zstd, bzip2 and deflate, and this is another format")
	}
	return io.NopCloser(data), nil
}

func checksum(in *invocation) error {
	return in.eachFile(in.operands, func(file item) error {
		answer, err := in.do("GETFILECHECKSUM", file, nil)
		if sum := orZero(answer.FileChecksum); err == nil {
			in.printf("%s\t%s\t%s\n", file.name, sum.Algorithm, sum.Bytes)
		}
		return err
	})
}
