package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"skep/sql/parser"
)

var (
	clientCommand       = regexp.MustCompile(`(?is)^(?:\s|--[^\n]*\n)*(?:(quit|exit)|(source\s+|dfs\s+|!)\s*(\S.*?))\s*$`)
	environmentVariable = regexp.MustCompile(`\$\{env:([^${}]+)\}`)
)

// runCommand handles what is the client's own business, and sends the rest to the server.
func (c *client) runCommand(ctx context.Context, text string) error {
	if !parser.NewScript(text).More() {
		return nil
	}
	text = environmentVariable.ReplaceAllStringFunc(text, func(reference string) string {
		if value, set := os.LookupEnv(environmentVariable.FindStringSubmatch(reference)[1]); set {
			return value
		}
		return reference
	})
	switch command := clientCommand.FindStringSubmatch(text); {
	case command == nil:
		return c.runStatement(ctx, text)
	case command[1] != "":
		return errQuit
	default:
		argument, err := c.substitute(ctx, command[3])
		if err != nil {
			return err
		}
		if word := strings.ToLower(strings.TrimSpace(command[2])); word != "source" {
			return c.runProgram(ctx, word, argument)
		}
		return c.runFile(ctx, argument)
	}
}

// substitute has the server replace the variables in a command's argument, since it holds their values.
func (c *client) substitute(ctx context.Context, text string) (string, error) {
	if !strings.Contains(text, "${") {
		return text, nil
	}
	results, err := c.conn.Exec(ctx, "SELECT "+dollarQuote(text)).ReadAll()
	if err != nil {
		return "", err
	}
	return string(results[0].Rows[0][0]), nil
}

// runProgram runs Hive's "dfs arguments" or "!command" on this machine. As in Hive, no shell reads the line.
func (c *client) runProgram(ctx context.Context, word, line string) error {
	words := splitWords(line)
	if word == "dfs" {
		self, err := os.Executable()
		if err != nil {
			return err
		}
		words = slices.Concat([]string{self, word}, c.targetFlags, words)
	}
	program := exec.CommandContext(ctx, words[0], words[1:]...)
	program.Stdout, program.Stderr = c.rows, c.messages
	if err := cmp.Or(program.Run(), c.rows.Flush()); err != nil {
		return fmt.Errorf("%s %s: %w", word, line, err)
	}
	return nil
}

var (
	commandWord = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\S)+`)
	quotedPart  = regexp.MustCompile(`"([^"]*)"|'([^']*)'`)
)

// splitWords parts a line at the blanks outside quotes, and drops the quotes. It gives at least one word.
func splitWords(line string) []string {
	words := commandWord.FindAllString(line, -1)
	for i := range words {
		words[i] = quotedPart.ReplaceAllString(words[i], "$1$2")
	}
	if words == nil {
		return []string{""}
	}
	return words
}

func (c *client) runFile(ctx context.Context, name string) error {
	const maxDepth = 32
	if c.depth == maxDepth {
		return fmt.Errorf("%s: files source each other more than %d levels deep", name, maxDepth)
	}
	script, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	outer := c.file
	c.file, c.depth = name, c.depth+1
	defer func() { c.file, c.depth = outer, c.depth-1 }()
	return c.runSaved(ctx, script)
}

// runSaved runs a script as an editor saves it, perhaps with a byte order mark of UTF-8 or UTF-16.
func (c *client) runSaved(ctx context.Context, script []byte) error {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), script)
	if err != nil {
		return err
	}
	return c.runScript(ctx, string(text))
}
