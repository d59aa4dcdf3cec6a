package wire

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"skep/engine"
	"skep/sql/sqlerr"
)

// connection is one client. Its goroutine owns all of it but session and output.
type connection struct {
	server     *Server
	id         uint32
	secret     [4]byte
	surplus    bool
	disconnect func()

	socket  net.Conn
	input   *bufio.Reader
	decoder *pgproto3.Backend
	// ahead is a message that has been read but not handled.
	ahead  pgproto3.FrontendMessage
	output output

	session  atomic.Pointer[engine.Session]
	reported map[string]string
	portals  map[string]*portal
	// stopWatching ends the watch on the running statement, and may be called again.
	stopWatching func()
	// skipping is set from an error in the extended flow until its Sync.
	skipping bool
}

func newConnection(s *Server, socket net.Conn, id uint32) *connection {
	c := &connection{server: s, id: id, reported: map[string]string{}, portals: map[string]*portal{}}
	c.useSocket(socket)
	return c
}

func (c *connection) useSocket(socket net.Conn) {
	c.socket, c.output.socket, c.input = socket, socket, bufio.NewReader(socket)
	c.decoder = pgproto3.NewBackend(c.input, io.Discard)
	c.decoder.SetMaxBodyLen(maxLoginMessageBytes)
}

func (c *connection) serve() {
	socket := c.socket
	defer socket.Close()
	ctx, cancel := context.WithCancelCause(c.server.ctx)
	defer cancel(nil)
	c.disconnect = func() {
		cancel(sqlerr.New(sqlerr.AdminShutdown, "terminating connection due to administrator command"))
	}
	defer context.AfterFunc(ctx, func() {
		_ = socket.SetReadDeadline(time.Now())
		_ = socket.SetWriteDeadline(time.Now().Add(time.Second))
	})()
	defer func() {
		if fault := recover(); fault != nil {
			c.server.config.Logger.Error("a connection failed", "panic", fault, "stack", string(debug.Stack()))
			c.sendFatal(sqlerr.New(sqlerr.InternalError, "internal error: %v", fault))
		}
	}()

	err := c.start(ctx)
	if session := c.session.Load(); session != nil {
		defer session.Close()
		defer c.closePortals()
		for err == nil {
			err = c.handleNext(ctx)
		}
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if refusal, ok := errors.AsType[*sqlerr.Error](err); ok {
		c.sendFatal(refusal)
	}
}

func (c *connection) sendFatal(err *sqlerr.Error) {
	_ = c.socket.SetWriteDeadline(time.Now().Add(time.Second))
	c.output.send(errorResponse("FATAL", err, ""))
	_ = c.output.flush() // the connection is over either way
}

func protocolViolation(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.ProtocolViolation, format, args...)
}

// receive returns the next message, which is valid until the next call.
func (c *connection) receive() (pgproto3.FrontendMessage, error) {
	if message := c.ahead; message != nil {
		c.ahead = nil
		return message, nil
	}
	message, err := c.decoder.Receive()
	return message, explainReadError(err)
}

// explainReadError turns a client's mistake into an error that it will be sent.
func explainReadError(err error) error {
	if tooLong, ok := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); ok {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a message of %d bytes is over the limit of %d",
			tooLong.ActualBodyLen, tooLong.MaxExpectedBodyLen)
	}
	if _, broken := errors.AsType[net.Error](err); err == nil || broken || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return err
	}
	return protocolViolation("%v", err)
}

// await is receive within the session's limit on idleness.
func (c *connection) await(ctx context.Context) (pgproto3.FrontendMessage, error) {
	if limit := c.session.Load().IdleLimit(); limit > 0 && c.ahead == nil {
		_ = c.socket.SetReadDeadline(time.Now().Add(limit))
		defer func() { _ = c.socket.SetReadDeadline(time.Time{}) }()
	}
	// This comes second: an end that was asked for earlier has just had its deadline replaced.
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	message, err := c.receive()
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = sqlerr.New(sqlerr.IdleInTransactionTimeout, "terminating connection due to idle-in-transaction timeout")
	}
	return message, err
}

// handleNext returns an error only if the connection must end.
func (c *connection) handleNext(ctx context.Context) error {
	message, err := c.await(ctx)
	if err != nil {
		return err
	}
	switch message := message.(type) {
	case *pgproto3.Terminate:
		return io.EOF
	case *pgproto3.Sync:
		c.skipping = false
		return c.ready(ctx)
	case *pgproto3.Flush:
		return c.output.flush()
	case *pgproto3.CopyData, *pgproto3.CopyDone, *pgproto3.CopyFail:
		// A client may still be sending a COPY that was refused.
		return nil
	case *pgproto3.Query:
		if c.skipping {
			return nil
		}
		c.report(c.simpleQuery(ctx, message.String), message.String)
		return c.ready(ctx)
	case *pgproto3.FunctionCall:
		c.report(sqlerr.Unsupported("the function call protocol"), "")
		return c.ready(ctx)
	}
	if c.skipping {
		return nil
	}
	return c.extended(ctx, message)
}

// report sends a statement's error, if it has one, and fails the transaction.
func (c *connection) report(err error, text string) {
	if err == nil {
		return
	}
	c.session.Load().Fail()
	failure := sqlerr.From(err)
	if failure.Code == sqlerr.InternalError && c.output.failure() == nil {
		c.server.config.Logger.Error("a statement failed", "error", err, "detail", failure.Detail)
	}
	c.output.send(errorResponse("ERROR", failure, text))
}

// ready ends an implicit transaction, and invites the next request.
func (c *connection) ready(ctx context.Context) error {
	session := c.session.Load()
	c.report(session.Sync(ctx), "")
	state := session.State()
	if state == engine.Idle {
		c.closePortals()
	}
	for name, value := range session.ReportedSettings() {
		if old, sent := c.reported[name]; !sent || old != value {
			c.reported[name] = value
			c.output.send(&pgproto3.ParameterStatus{Name: name, Value: value})
		}
	}
	c.output.send(&pgproto3.ReadyForQuery{TxStatus: byte(state)})
	return c.output.flush()
}

func (c *connection) simpleQuery(ctx context.Context, text string) error {
	session := c.session.Load()
	defer c.watch()()
	session.Forget("")
	empty := true
	err := session.Run(ctx, text, func(result *engine.Result) error {
		empty = false
		if result.Columns != nil && result.Copy == nil {
			c.output.send(describeRows(result.Columns, result.Style.Hive, nil))
		}
		if err := c.sendAll(result, nil); err != nil {
			return err
		}
		c.output.send(&pgproto3.CommandComplete{CommandTag: []byte(result.Tag())})
		return nil
	})
	if empty && err == nil {
		c.output.send(&pgproto3.EmptyQueryResponse{})
	}
	return err
}

func (c *connection) sendAll(result *engine.Result, formats []int16) error {
	if result.Copy != nil {
		return c.sendCopy(result)
	}
	return result.Stream(c.rowSender(newRowEncoder(result, formats)))
}
