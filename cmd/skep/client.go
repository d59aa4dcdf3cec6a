package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/term"

	"skep/sql/dialect"
	"skep/sql/parser"
	"skep/sql/sqlerr"
)

// client runs statements one at a time, and prints as Hive's command does: rows to one stream, all else to the other.
type client struct {
	conn            *pgconn.PgConn
	rows            *bufio.Writer
	messages        io.Writer
	silent, verbose bool
	// format is one of export.Formats, or "" for Hive's output; exported counts the results written in it.
	format   string
	exported int
	// targetFlags send another skep command to the same warehouse.
	targetFlags []string
	// showsProgress is set while the last line of messages is a progress line.
	showsProgress bool

	// file and line say where the statement is, and depth counts the files that are open.
	file        string
	line, depth int
}

var errQuit = errors.New("quit")

// interrupted is the exit status of a process that Ctrl-C ended.
const interrupted exitCode = 130

func isTerminal[Stream any](stream Stream) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func openClient(ctx context.Context, t *target, rows, messages io.Writer) (*client, error) {
	c := &client{rows: bufio.NewWriterSize(rows, 64<<10), messages: messages}
	c.targetFlags = []string{"--server=" + t.url, "--data=" + t.data}
	settings := map[string]string{"dialect": dialect.Hive.Name, "application_name": "skep sql"}
	if isTerminal(messages) {
		settings["report_progress"] = "on"
	}
	var err error
	c.conn, err = t.connect(ctx, settings, c.showNotice)
	return c, err
}

func (c *client) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	c.conn.Close(ctx)
}

func (c *client) dialect() *dialect.Features {
	return cmp.Or(dialect.Named(c.conn.ParameterStatus("dialect")), dialect.Hive)
}

// runScript stops at the first statement that fails.
func (c *client) runScript(ctx context.Context, script string) error {
	for line := 1; script != ""; {
		statement, rest, _ := parser.Cut(script, c.dialect())
		c.line = line
		if err := c.runCommand(ctx, statement); err != nil {
			return err
		}
		line, script = line+strings.Count(statement, "\n"), rest
	}
	return nil
}

func (c *client) runStatement(ctx context.Context, text string) error {
	if strings.Contains(text, "\x00") {
		return errors.New(`a statement cannot hold a zero byte: write it as \0`)
	}
	started, wasInterrupted := time.Now(), c.cancelOnInterrupt(ctx)
	if c.verbose {
		fmt.Fprintln(c.messages, strings.TrimSpace(text))
	}
	fetched, err := c.printResults(c.conn.Exec(ctx, text))
	stopped := wasInterrupted()
	c.clearProgress()
	failure, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	case refused:
		c.printFailure(failure, text)
		err = exitCode(1)
	case err == nil && !c.silent:
		summary := ""
		if fetched > 0 {
			summary = fmt.Sprintf(", Fetched: %d row(s)", fetched)
		}
		fmt.Fprintf(c.messages, "OK\nTime taken: %.3f seconds%s\n", time.Since(started).Seconds(), summary)
	}
	if stopped {
		return interrupted
	}
	return err
}

// cancelOnInterrupt makes Ctrl-C cancel the statement. A second one ends the process, as it normally would.
func (c *client) cancelOnInterrupt(ctx context.Context) (stop func() bool) {
	signals, done, outcome := make(chan os.Signal, 1), make(chan struct{}), make(chan bool)
	signal.Notify(signals, os.Interrupt)
	go func() {
		select {
		case <-done:
			signal.Stop(signals)
			outcome <- false
			return
		case <-signals:
			signal.Stop(signals)
		}
		// The request is repeated, since one that arrives before the statement does has no effect.
		for {
			limited, cancel := context.WithTimeout(ctx, connectTimeout)
			_ = c.conn.CancelRequest(limited) // if the server cannot be reached, the statement fails by itself
			cancel()
			select {
			case <-done:
				outcome <- true
				return
			case <-time.After(250 * time.Millisecond):
			}
		}
	}()
	return func() bool {
		close(done)
		return <-outcome
	}
}

func (c *client) showNotice(notice *pgconn.Notice) {
	if c.silent && notice.Severity == "NOTICE" {
		return
	}
	c.clearProgress()
	if notice.Code != string(sqlerr.Progress) {
		fmt.Fprintf(c.messages, "%s: %s\n", notice.Severity, notice.Message)
		return
	}
	line := notice.Message
	if terminal, ok := c.messages.(*os.File); ok {
		// The last stages are the ones at work, and a line that wraps could not be erased.
		if width, _, err := term.GetSize(int(terminal.Fd())); err == nil && width > 0 && len(line) >= width {
			line = line[len(line)-width+1:]
		}
	}
	fmt.Fprint(c.messages, line)
	c.showsProgress = true
}

func (c *client) clearProgress() {
	if c.showsProgress {
		fmt.Fprint(c.messages, "\r\x1b[K")
		c.showsProgress = false
	}
}

// textQuery returns the rows of a statement. Its error holds the server's hint.
func textQuery(ctx context.Context, conn *pgconn.PgConn, statement string, arguments ...string) (rows [][]string, _ error) {
	var values [][]byte
	for _, argument := range arguments {
		values = append(values, []byte(argument))
	}
	result := conn.ExecParams(ctx, statement, values, nil, nil, nil).Read()
	if refusal, ok := errors.AsType[*pgconn.PgError](result.Err); ok {
		return nil, errors.New(strings.TrimSpace(refusal.Message + "\n" + refusal.Hint))
	}
	for _, row := range result.Rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = string(cell)
		}
		rows = append(rows, cells)
	}
	return rows, result.Err
}
