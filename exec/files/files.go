// Package files is how tasks reach data files, and how a file's format and columns are described to them.
package files

import (
	"context"
	"errors"
	"io"
	"time"

	"skep/sql/types"
)

// Ref names one version of one file.
type Ref struct {
	// Path is for messages and for the file's extension. A file on the master's disk starts with "file://".
	Path string `cbor:"1,keyasint"`
	// Identity differs between any two contents, so that caches may use it as their key.
	Identity string `cbor:"2,keyasint"`
	Size     int64  `cbor:"3,keyasint"`
	// Locator is the Store's own note of where the bytes are.
	Locator []byte `cbor:"4,keyasint,omitempty"`
}

// Visit is a worker's last reading of a file.
type Visit struct {
	Path, Identity string
	At             time.Time
}

// Outdated picks the files that are no longer worth a place in a cache.
type Outdated func(context.Context, []Visit) []Visit

// Reader reads a file. It is safe for concurrent use.
type Reader interface {
	io.ReaderAt
	io.Closer
}

// Watched remembers a failure of the storage, so that it is not mistaken for damage.
type Watched struct {
	io.ReaderAt
	Failure error
}

// ReadAt reads.
func (f *Watched) ReadAt(buffer []byte, offset int64) (int, error) {
	n, err := f.ReaderAt.ReadAt(buffer, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		f.Failure = err
	}
	return n, err
}

// Writer writes a new file, which has no name and is seen by no one until a commit publishes it.
type Writer interface {
	io.Writer
	// Finish ends the file, and returns the receipt by which it is published.
	Finish() (receipt []byte, err error)
	// Abort discards the file. It does nothing after Finish.
	Abort()
}

// Staging makes the new files of one task attempt.
type Staging interface {
	Create() (Writer, error)
	// Sync returns when every finished file is durable.
	Sync() error
}

// Store is a worker's access to files.
type Store interface {
	Open(ctx context.Context, file Ref) (Reader, error)
	// Stage starts an attempt's output. The token comes from the transaction that will publish or discard it.
	Stage(ctx context.Context, token []byte) Staging
}

// Format says how rows are stored.
type Format struct {
	// Text is nil for Parquet, and for the files that are only read and say what they are: ORC, Avro and SequenceFile.
	Text *TextFormat `cbor:"1,keyasint,omitempty"`
	// Compression is what new files use: "" for the format's default, or "none", "snappy", "zstd", "gzip" or "lz4".
	Compression string `cbor:"2,keyasint,omitempty"`
	// Sequence describes the values of a SequenceFile, if there may be any.
	Sequence *TextFormat `cbor:"3,keyasint,omitempty"`
}

// TextFormat describes Hive's delimited text, or OpenCSVSerde's when CSV is set.
type TextFormat struct {
	CSV bool `cbor:"1,keyasint,omitempty"`
	// Separators part fields, then collection items, then map keys, and so on for deeper levels.
	Separators []byte `cbor:"2,keyasint"`
	// Quote and Escape are zero when there is none.
	Quote       byte   `cbor:"3,keyasint,omitempty"`
	Escape      byte   `cbor:"4,keyasint,omitempty"`
	Null        string `cbor:"5,keyasint,omitempty"`
	HeaderLines int    `cbor:"6,keyasint,omitempty"`
	FooterLines int    `cbor:"7,keyasint,omitempty"`
	// LastTakesRest gives the last column the rest of the line.
	LastTakesRest bool `cbor:"8,keyasint,omitempty"`
	// Encoding names the character set; "" is UTF-8.
	Encoding string `cbor:"9,keyasint,omitempty"`
	// TimestampPatterns are Java patterns, or "millis", that are tried on a timestamp before its usual form.
	TimestampPatterns []string `cbor:"10,keyasint,omitempty"`
	// JSON makes each record an object, whose members are matched by name.
	JSON bool `cbor:"11,keyasint,omitempty"`
	// Pattern, if it is set, must match each whole line, and has a group for each column.
	Pattern string `cbor:"12,keyasint,omitempty"`
	// Checked is set for CSV or JSON that has been examined, and in which a bad record is an error.
	Checked *Checked `cbor:"13,keyasint,omitempty"`
}

// Checked is what read_csv or read_json has found out about one file.
type Checked struct {
	// Fields has an entry for each column that the file may hold.
	Fields []CheckedField `cbor:"1,keyasint"`
	// Width counts a CSV record's fields.
	Width int `cbor:"2,keyasint,omitempty"`
	// Ignored are the JSON keys that belong to no column, and are still allowed.
	Ignored []string `cbor:"3,keyasint,omitempty"`
	// Codec is the usual extension of the file's compression, or "".
	Codec string `cbor:"4,keyasint,omitempty"`
	// Serial says that the file must be read from its start. For JSON, it is so whenever a value may span lines.
	Serial bool `cbor:"5,keyasint,omitempty"`
	// CarriageReturns says that they alone end the lines.
	CarriageReturns bool `cbor:"6,keyasint,omitempty"`
	// Trim drops the spaces around text that is not quoted. AllQuoted makes "" NULL, as the file has no other way to say it.
	Trim      bool    `cbor:"7,keyasint,omitempty"`
	AllQuoted bool    `cbor:"8,keyasint,omitempty"`
	Rejects   Rejects `cbor:"9,keyasint,omitempty"`
	// Notes become notices when the file is read.
	Notes []string `cbor:"10,keyasint,omitempty"`
}

// CheckedField is a column, with where and how a file spells it.
type CheckedField struct {
	Name string     `cbor:"1,keyasint"`
	Type types.Type `cbor:"2,keyasint"`
	// Position is the place of its field in a CSV record, or -1.
	Position     int  `cbor:"3,keyasint,omitempty"`
	DecimalComma bool `cbor:"4,keyasint,omitempty"`
	DayFirst     bool `cbor:"5,keyasint,omitempty"`
	// Guessed says that the type comes from a sample.
	Guessed bool `cbor:"6,keyasint,omitempty"`
	// Rounds lets a decimal have more fractional digits than its type.
	Rounds bool `cbor:"7,keyasint,omitempty"`
	// Currency is a symbol that numbers may have.
	Currency string `cbor:"9,keyasint,omitempty"`
	// Serials is 1900 or 1904 if a number in a column of dates counts days as a spreadsheet does, from that year.
	Serials int `cbor:"8,keyasint,omitempty"`
}

// Rejects says what becomes of a bad record.
type Rejects uint8

// The choices.
const (
	RejectsFail Rejects = iota
	RejectsSkip
	// RejectsOnly gives RejectColumns for each bad record, and nothing for the others.
	RejectsOnly
)

// RejectColumns describe a bad record.
var RejectColumns = []Column{
	{Name: "file", Type: types.String}, {Name: "line", Type: types.BigInt}, {Name: "column_name", Type: types.String},
	{Name: "reason", Type: types.String}, {Name: "record", Type: types.String},
}

// Column is a table's column as files hold it. Parquet matches by ID if both sides have one, else by name in any letter
// case; text matches by position. A column that a file lacks is NULL, and one of another type is converted.
type Column struct {
	// ID is permanent within the table; it is zero where there is no table.
	ID   int32      `cbor:"1,keyasint,omitempty"`
	Name string     `cbor:"2,keyasint"`
	Type types.Type `cbor:"3,keyasint"`
}

// Written describes a file that a task has made.
type Written struct {
	Receipt []byte
	Size    int64
	Rows    int64
	// Partition holds a value for each of the table's partition columns.
	Partition []types.Value
	// Stats has an entry for each column in the file.
	Stats []types.ColumnStats
}
