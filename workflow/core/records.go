package core

import (
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/fxamacker/cbor/v2"

	"skep/internal/codec"
	"skep/internal/journal"
	"skep/sql/sqlerr"
)

// Root starts every key of the scheduler.
const Root = "sched/"

const recordFormat = 1

// ErrReplaced is what work finds when the state no longer holds its token.
var ErrReplaced = sqlerr.New(sqlerr.QueryCanceled, "this attempt has been cancelled or replaced")

// Txn is a Step or a journal transaction.
type Txn interface {
	journal.Reader
	Put(key string, value []byte)
	Delete(key string)
}

// Save stores a record.
func Save[T any](txn Txn, key string, record *T) {
	txn.Put(key, append(codec.Encode(record), recordFormat))
}

// Load returns nil if there is no such record.
func Load[T any](state journal.Reader, key string) (*T, error) {
	data, found := state.Get(key)
	if !found {
		return nil, nil
	}
	return decode[T](key, data)
}

// All yields the records under a prefix, in the order of their keys.
func All[T any](state journal.Reader, prefix string) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		for key, data := range state.Scan(prefix) {
			if !yield(decode[T](key, data)) {
				return
			}
		}
	}
}

// List is All as a slice.
func List[T any](state journal.Reader, prefix string) (records []*T, _ error) {
	for record, err := range All[T](state, prefix) {
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, nil
}

// DeleteAll removes the keys under a prefix.
func DeleteAll(txn Txn, prefix string) {
	for key := range txn.Scan(prefix) {
		txn.Delete(key)
	}
}

func decode[T any](key string, data []byte) (*T, error) {
	if len(data) == 0 || data[len(data)-1] != recordFormat {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "the record %q is not in format %d", key, recordFormat)
	}
	return codec.Decode[*T](data[:len(data)-1])
}

// Line is an entry of a Log.
type Line struct {
	Time time.Time `cbor:"1,keyasint"`
	Text string    `cbor:"2,keyasint"`
}

// Log tells what happened to a run or a job. It keeps its newest lines, since the journal is held in memory.
type Log []Line

const (
	maxLogBytes  = 32 << 10
	maxLineBytes = 4 << 10
)

// Add formats a line as fmt.Sprintf does.
func (l *Log) Add(now time.Time, format string, args ...any) {
	l.Append(Line{now, Shorten(fmt.Sprintf(format, args...), maxLineBytes)})
}

// Append adds lines.
func (l *Log) Append(lines ...Line) {
	*l = append(*l, lines...)
	for size, i := 0, len(*l)-1; i >= 0; i-- {
		if size += len((*l)[i].Text) + 32; size > maxLogBytes {
			*l = (*l)[i+1:]
			return
		}
	}
}

// Shorten makes text valid UTF-8 of about the given size at most.
func Shorten(text string, bytes int) string {
	if len(text) > bytes {
		text = text[:bytes] + "..."
	}
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "")
}

// Cause words an error for a log or an alert.
func Cause(err error) string {
	return Shorten(strings.TrimSpace(err.Error()+"\n"+sqlerr.From(err).Detail), maxLineBytes)
}

// Fingerprint is the same for two records only if they hold the same, in whatever order their maps are.
func Fingerprint[T any](record *T) string {
	data, err := sortedEncoder.Marshal(record)
	if err != nil {
		panic(err)
	}
	return string(data)
}

var sortedEncoder, _ = cbor.EncOptions{Sort: cbor.SortBytewiseLexical, String: cbor.StringToByteString, Time: cbor.TimeRFC3339Nano}.EncMode()
