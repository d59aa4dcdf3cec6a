package sqoop

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"

	"skep/engine/storage"
	"skep/exec/convert"
	"skep/exec/files"
	"skep/exec/format/avro"
	"skep/exec/format/parquet"
	"skep/exec/vector"
	"skep/mrruntime"
	"skep/sql/sqlerr"
	"skep/sql/types"
	"skep/transfer/maponly"
)

// KindName is the kind of an import's jobs.
const KindName = "sqoop"

// The extensions of the files, which also stand for their formats.
const (
	asText    = ""
	asGzip    = ".gz"
	asParquet = ".parquet"
	asAvro    = ".avro"
)

// plan is what all an import's tasks share. Each task's split is its queries.
type plan struct {
	Source address
	// Snapshot names the snapshot that PostgreSQL has exported, so that all the tasks see one.
	Snapshot string
	Columns  []column
	Format   string
	Text     textFormat
	// Replacement, if set, takes the place of each \n, \r and \001 in text.
	Replacement *string
	Staging     []byte
}

// part is a staged file.
type part struct {
	Receipt []byte
	Rows    int64
}

// NewKind makes what a worker runs.
func NewKind(store *storage.Store) mrruntime.Kind {
	return maponly.Work[plan, []string, []part](func(ctx context.Context, _ mrruntime.Task, p plan, queries []string) ([]part, error) {
		db, err := dial(ctx, p.Source)
		if err != nil {
			return nil, err
		}
		defer db.close()
		parts, err := make([]part, len(queries)), p.enterSnapshot(ctx, db)
		for i := 0; i < len(queries) && err == nil; i++ {
			parts[i], err = p.importSplit(ctx, db, queries[i], store)
		}
		return parts, err
	})
}

func execAll(ctx context.Context, db database, statements ...string) (err error) {
	for i := 0; i < len(statements) && err == nil; i++ {
		_, err = db.exec(ctx, statements[i])
	}
	return err
}

// stageFile makes one durable, staged file of what write gives, compressed if the format says so.
func (p plan) stageFile(ctx context.Context, store *storage.Store, write func(io.Writer) error) ([]byte, error) {
	staging := store.Stage(ctx, p.Staging)
	file, err := staging.Create()
	if err != nil {
		return nil, err
	}
	defer file.Abort()
	out, finish := bufio.NewWriterSize(file, 256<<10), func() error { return nil }
	if p.Format == asGzip {
		compressor := gzip.NewWriter(file)
		out.Reset(compressor)
		finish = compressor.Close
	}
	if err := cmp.Or(write(out), out.Flush(), finish()); err != nil {
		return nil, err
	}
	receipt, err := file.Finish()
	return receipt, cmp.Or(err, staging.Sync())
}

type batchWriter interface {
	Write(*vector.Batch) error
	Close() ([]types.ColumnStats, error)
}

func (p plan) newWriter(out io.Writer) batchWriter {
	columns := make([]files.Column, len(p.Columns))
	for i, c := range p.Columns {
		columns[i] = files.Column{Name: c.Name, Type: c.Type}
	}
	switch p.Format {
	case asParquet:
		return parquet.NewWriter(out, columns, files.Format{Compression: "snappy"})
	case asAvro:
		return avro.NewWriter(out, columns)
	}
	return newTextWriter(out, p.Columns, p.Text)
}

func (p plan) importSplit(ctx context.Context, db querier, query string, store *storage.Store) (result part, err error) {
	const maxBatchBytes = 16 << 20
	batch, parsers := &vector.Batch{}, make([]convert.Parser, len(p.Columns))
	for i, c := range p.Columns {
		batch.Columns, parsers[i] = append(batch.Columns, vector.New(c.Type)), p.parserOf(c.Type)
	}
	result.Receipt, err = p.stageFile(ctx, store, func(out io.Writer) error {
		writer, size := p.newWriter(out), 0
		_, err := db.query(ctx, query, func(values row) error {
			if len(values) != len(parsers) {
				return sqlerr.New(sqlerr.DatatypeMismatch, "the source's columns changed during the import")
			}
			for c, value := range values {
				if v, i := batch.Columns[c], batch.Columns[c].Extend(1); value == nil {
					v.SetNull(i)
				} else if size += len(value); !parsers[c](v, i, convert.View(value)) {
					return sqlerr.New(sqlerr.InvalidTextRepresentation, "column %s holds %.60q, which is no %s", p.Columns[c].Name, value, v.Type).
						WithHint("Cast the column in a --query, or leave the row out with --where.")
				}
			}
			if batch.Len, result.Rows = batch.Len+1, result.Rows+1; batch.Len < vector.BatchSize && size < maxBatchBytes {
				return nil
			}
			defer batch.Reset(0)
			size = 0
			return writer.Write(batch)
		})
		if err = cmp.Or(err, writer.Write(batch)); err == nil {
			_, err = writer.Close()
		}
		return err
	})
	return result, err
}

func (p plan) parserOf(t types.Type) convert.Parser {
	if t.Kind != types.KindBinary && t.Kind != types.KindString {
		return convert.Rules{KeepWhole: true, Exact: true}.Parser(t)
	}
	replace := func(text string) string { return text }
	if with := p.Replacement; with != nil && t.Kind == types.KindString {
		replace = strings.NewReplacer("\n", *with, "\r", *with, "\x01", *with).Replace
	}
	return func(out *vector.Vector, i int, text string) bool {
		out.SetString(i, replace(text))
		return t.Kind == types.KindBinary || utf8.ValidString(text)
	}
}
