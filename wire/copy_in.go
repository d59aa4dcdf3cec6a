package wire

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgproto3"

	"skep/exec/convert"
	"skep/exec/vector"
	"skep/sql/ast"
	"skep/sql/pgtypes"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// copyStream joins a client's CopyData messages into one stream.
type copyStream struct {
	c    *connection
	data []byte
	err  error
}

func (s *copyStream) Read(buffer []byte) (int, error) {
	for len(s.data) == 0 && s.err == nil {
		message, err := s.c.receive()
		switch message := message.(type) {
		case *pgproto3.CopyData:
			s.data = message.Data
		case *pgproto3.CopyDone:
			s.err = io.EOF
		case *pgproto3.CopyFail:
			s.err = sqlerr.New(sqlerr.QueryCanceled, "COPY from stdin failed: %s", message.Message)
		case *pgproto3.Flush, *pgproto3.Sync:
			// The protocol has these ignored, since a client may send them before it learns that a COPY has begun.
		case nil:
			// A broken connection must never look like the end of the data.
			s.err = sqlerr.New(sqlerr.ConnectionFailure, "cannot read the rows of COPY: %v", err)
		default:
			s.err = protocolViolation("unexpected message %T during COPY from stdin", message)
		}
	}
	if len(s.data) == 0 {
		return 0, s.err
	}
	n := copy(buffer, s.data)
	s.data = s.data[n:]
	return n, nil
}

// receiveCopy is the session's engine.CopyIn.
func (c *connection) receiveCopy(ctx context.Context, columns []types.Field, options ast.CopyOptions, receive func(*vector.Batch) error) error {
	rules := convert.Rules{Style: convert.Style{Zone: c.session.Load().Zone()}, KeepWhole: true}
	decoder, err := newCopyDecoder(columns, rules, options.Format == ast.CopyBinary)
	if err != nil {
		return err
	}
	c.stopWatching()
	response := &pgproto3.CopyInResponse{}
	response.OverallFormat, response.ColumnFormatCodes = copyFormats(options, len(columns))
	c.output.send(response)
	if err := c.output.flush(); err != nil {
		return err
	}
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = c.socket.SetReadDeadline(time.Now())
		close(interrupted)
	})
	stream := &copyStream{c: c}
	err = decoder.decodeAll(&recordReader{input: bufio.NewReaderSize(stream, flushBytes), options: options}, receive)
	if err == nil {
		// What follows an end marker is dropped, but the client may still call the COPY off.
		_, err = io.Copy(io.Discard, stream)
	}
	if !stop() {
		<-interrupted
		_ = c.socket.SetReadDeadline(time.Time{})
	}
	return cmp.Or(ctx.Err(), err)
}

// copyDecoder turns records into batches. A value that does not fit its column is an error.
type copyDecoder struct {
	columns []types.Field
	parsers []convert.Parser
	style   convert.Style
	binary  bool
}

func newCopyDecoder(columns []types.Field, rules convert.Rules, binary bool) (*copyDecoder, error) {
	d := &copyDecoder{columns: columns, style: rules.Style, binary: binary}
	for _, column := range columns {
		parser := rules.Parser(column.Type)
		if parser == nil {
			return nil, sqlerr.Unsupported("COPY into a column of type " + column.Type.String())
		}
		d.parsers = append(d.parsers, parser)
	}
	return d, nil
}

func (d *copyDecoder) decodeAll(records *recordReader, receive func(*vector.Batch) error) error {
	const maxBatchBytes = 8 << 20
	batch, size := &vector.Batch{}, 0
	for _, column := range d.columns {
		batch.Columns = append(batch.Columns, vector.New(column.Type))
	}
	for {
		fields, err := records.next()
		ended := errors.Is(err, io.EOF)
		if err == nil {
			err = d.decodeRow(batch, fields, records.number)
		} else if !ended {
			err = sqlerr.From(err).WithDetail("It is in record %d of the data.", records.number)
		}
		if err != nil && !ended {
			return err
		}
		if size += len(records.text); batch.Len > 0 && (ended || batch.Len == vector.BatchSize || size > maxBatchBytes) {
			if err := receive(batch); err != nil {
				return err
			}
			batch.Reset(0)
			size = 0
		}
		if ended {
			return nil
		}
	}
}

func (d *copyDecoder) decodeRow(batch *vector.Batch, fields [][]byte, number int64) error {
	if len(fields) != len(d.columns) {
		return badCopyData("record %d of the data has %d fields, not %d", number, len(fields), len(d.columns))
	}
	for i, field := range fields {
		out := batch.Columns[i]
		var err error
		switch {
		case field == nil:
			out.AppendValue(types.NullValue)
		case d.binary:
			err = d.decodeBinaryField(i, out, field)
		case !utf8.Valid(field):
			err = errNotUTF8
		default:
			err = d.parseField(i, out, convert.View(field))
		}
		if err != nil {
			return sqlerr.From(err).WithDetail("It is in record %d of the data, column %s.", number, d.columns[i].Name)
		}
	}
	batch.Len++
	return nil
}

func (d *copyDecoder) parseField(column int, out *vector.Vector, text string) error {
	if !d.parsers[column](out, out.Extend(1), text) {
		return convert.TextError(text, out.Type)
	}
	return nil
}

func (d *copyDecoder) decodeBinaryField(column int, out *vector.Vector, field []byte) error {
	t, value, err := decodeParameter(pgtypes.Of(out.Type, false), field, true, d.style.Zone)
	if err != nil {
		return err
	}
	if t.Equal(out.Type) {
		out.AppendValue(value)
		return nil
	}
	// The column is narrower than PostgreSQL's type, so the value goes through the checks that text gets.
	return d.parseField(column, out, d.style.Format(t, value))
}
