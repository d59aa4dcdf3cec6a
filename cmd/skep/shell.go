package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/peterh/liner"

	"skep/sql/parser"
)

// shell reads statements from the terminal until Ctrl-D or quit. An error ends only the statement.
func (c *client) shell(ctx context.Context) error {
	cooked, modeErr := liner.TerminalMode()
	editor := liner.NewLiner()
	defer editor.Close()
	editor.SetCtrlCAborts(true)
	editor.SetMultiLineMode(true)
	editing, _ := liner.TerminalMode()
	fmt.Fprintln(c.messages, "End statements with a semicolon. Ctrl-C cancels one, and Ctrl-D leaves.")
	for !c.conn.IsClosed() {
		script, err := c.readStatements(editor)
		if errors.Is(err, io.EOF) {
			fmt.Fprintln(c.messages)
			return nil
		} else if err != nil {
			return err
		}
		editor.AppendHistory(strings.ReplaceAll(strings.TrimSpace(script), "\n", " "))
		// While a statement runs, the terminal echoes and sends Ctrl-C as it normally does.
		if modeErr == nil {
			_ = cooked.ApplyMode()
		}
		err = c.runScript(ctx, script)
		if modeErr == nil {
			_ = editing.ApplyMode()
		}
		if errors.Is(err, errQuit) {
			return nil
		} else if _, reported := errors.AsType[exitCode](err); err != nil && !reported {
			fmt.Fprintln(c.messages, "FAILED:", err)
		}
	}
	return errors.New("the connection to the server was lost")
}

// readStatements reads lines until they end with a whole statement.
func (c *client) readStatements(editor *liner.State) (string, error) {
	for script := ""; ; {
		prompt := "skep> "
		if script != "" {
			prompt = "    > "
		}
		line, err := editor.Prompt(prompt)
		switch {
		case errors.Is(err, liner.ErrPromptAborted):
			script = ""
			continue
		case err != nil:
			return "", err
		case script == "" && (line == "quit" || line == "exit"):
			return line, nil
		}
		if script += line + "\n"; !parser.NewScript(script).More() {
			script = ""
		} else if c.isComplete(script) {
			return script, nil
		}
	}
}

func (c *client) isComplete(script string) bool {
	for found := true; found; {
		if _, script, found = parser.Cut(script, c.dialect()); found && !parser.NewScript(script).More() {
			return true
		}
	}
	return false
}
