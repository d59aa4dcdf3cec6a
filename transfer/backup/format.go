// Package backup copies a running cluster to a folder or to S3, and makes a new data folder from such a copy.
//
// A backup place holds blocks/ID for each block, and snapshots/TIME-CLUSTER for each backup: the journal's records as of one
// commit. Blocks never change, so a backup sends only those that the place lacks. A snapshot is written last.
package backup

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/zeebo/xxh3"

	"skep/dfs/block"
	"skep/internal/journal"
)

const (
	blocksFolder    = "blocks/"
	snapshotsFolder = "snapshots/"
	snapshotName    = "20060102T150405.000Z"

	// Every stored object is the magic, which ends in the format's version, then its content, then the content's hash.
	// The version rises with that of the data folder, whose records a snapshot holds.
	magic     = "SKEPBAK1"
	hashBytes = 16
	sealBytes = int64(len(magic) + hashBytes)

	maxFieldBytes = 256 << 20
)

func blockName(id block.ID) string { return blocksFolder + id.String() }

// seal writes an object.
func seal(out io.Writer, content func(io.Writer) error) error {
	hash := xxh3.New()
	if _, err := io.WriteString(out, magic); err != nil {
		return err
	}
	if err := content(io.MultiWriter(out, hash)); err != nil {
		return err
	}
	sum := hash.Sum128().Bytes()
	_, err := out.Write(sum[:])
	return err
}

// errDamaged marks an object that is there but wrong.
var errDamaged = errors.New("it is damaged")

// unseal passes the content of an object to use, and then checks it. So what use has made must be discarded after an error.
func unseal(object io.Reader, size int64, use func(io.Reader) error) error {
	head, hash := make([]byte, len(magic)), xxh3.New()
	if size < sealBytes {
		return errDamaged
	}
	if _, err := io.ReadFull(object, head); err != nil {
		return err
	}
	if string(head) != magic {
		return fmt.Errorf("%w, or in a format that this version of Skep does not read", errDamaged)
	}
	content := io.TeeReader(io.LimitReader(object, size-sealBytes), hash)
	failure := use(content)
	if _, err := io.Copy(io.Discard, content); err != nil {
		return err
	}
	stored, err := io.ReadAll(object)
	if sum := hash.Sum128().Bytes(); err == nil && !bytes.Equal(stored, sum[:]) {
		return errDamaged
	}
	return errors.Join(err, failure)
}

func writeField(out *bufio.Writer, field []byte) error {
	_, _ = out.Write(binary.AppendUvarint(out.AvailableBuffer(), uint64(len(field)))) // its error sticks
	_, err := out.Write(field)
	return err
}

// readField gives io.EOF only between fields.
func readField(in *bufio.Reader) ([]byte, error) {
	length, err := binary.ReadUvarint(in)
	if err != nil {
		return nil, err
	}
	if length > maxFieldBytes {
		return nil, errDamaged
	}
	field := make([]byte, length)
	if _, err = io.ReadFull(in, field); errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return field, err
}

// writeRecords writes a snapshot's content: keys and values by turns, compressed.
func writeRecords(out io.Writer, each func(visit func(journal.Write) error) error) error {
	compressor, err := zstd.NewWriter(out)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriter(compressor)
	err = each(func(record journal.Write) error {
		return errors.Join(writeField(buffer, []byte(record.Key)), writeField(buffer, record.Value))
	})
	return errors.Join(err, buffer.Flush(), compressor.Close())
}

func readRecords(in io.Reader) (records []journal.Write, _ error) {
	decompressor, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	defer decompressor.Close()
	for buffer := bufio.NewReader(decompressor); ; {
		key, err := readField(buffer)
		if errors.Is(err, io.EOF) {
			return records, nil
		}
		value, missing := readField(buffer)
		if err = errors.Join(err, missing); err != nil {
			return nil, err
		}
		records = append(records, journal.Write{Key: string(key), Value: value})
	}
}
