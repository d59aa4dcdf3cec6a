package wire

import (
	"net"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgproto3"

	"skep/exec/vector"
	"skep/sql/sqlerr"
)

// flushBytes is how much output is gathered before it is written. A write blocks while the client does not read, which
// is the back-pressure on its query.
const flushBytes = 64 << 10

// output buffers messages. It is safe for concurrent use, and its first error sticks.
type output struct {
	mu     sync.Mutex
	socket net.Conn
	buffer []byte
	err    error
}

func (o *output) send(message pgproto3.BackendMessage) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.err != nil {
		return
	}
	if o.buffer, o.err = message.Encode(o.buffer); len(o.buffer) >= flushBytes {
		o.write()
	}
}

func (o *output) sendRows(appendRow func([]byte, *vector.Batch, int) []byte, batch *vector.Batch) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for row := 0; row < batch.Len && o.err == nil; row++ {
		if o.buffer = appendRow(o.buffer, batch, row); len(o.buffer) >= flushBytes {
			o.write()
		}
	}
	return o.err
}

func (o *output) flush() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.write()
	return o.err
}

func (o *output) failure() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.err
}

func (o *output) write() {
	if o.err == nil && len(o.buffer) > 0 {
		_, o.err = o.socket.Write(o.buffer)
	}
	if o.buffer = o.buffer[:0]; cap(o.buffer) > 4*flushBytes {
		o.buffer = nil
	}
}

func (c *connection) rowSender(encoder *rowEncoder) func(*vector.Batch) error {
	return func(batch *vector.Batch) error { return c.output.sendRows(encoder.appendRow, batch) }
}

// errorResponse counts the error's position in characters of the statement's text.
func errorResponse(severity string, err *sqlerr.Error, text string) *pgproto3.ErrorResponse {
	response := &pgproto3.ErrorResponse{
		Severity: severity, SeverityUnlocalized: severity, Code: string(err.Code),
		Message: sendable(err.Message), Detail: sendable(err.Detail), Hint: sendable(err.Hint),
	}
	if err.Position > 0 && err.Position <= len(text)+1 && text != "" {
		response.Position = int32(utf8.RuneCountInString(text[:err.Position-1]) + 1)
	}
	return response
}

// sendable makes text fit for a field that ends at a zero byte and that clients read as UTF-8.
func sendable(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", `\0`), "\uFFFD")
}

func (c *connection) sendNotice(notice *sqlerr.Error) {
	severity := "WARNING"
	if strings.HasPrefix(string(notice.Code), "00") {
		severity = "NOTICE"
	}
	c.output.send((*pgproto3.NoticeResponse)(errorResponse(severity, notice, "")))
}
