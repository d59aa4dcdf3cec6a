package main

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/jackc/pgx/v5/pgconn"

	"skep/sql/pgtypes"
	"skep/transfer/export"
)

// printResults writes rows with tabs between their values, and counts them.
func (c *client) printResults(results *pgconn.MultiResultReader) (fetched int64, err error) {
	for results.NextResult() {
		result := results.ResultReader()
		fields, line := result.FieldDescriptions(), []byte(nil)
		if c.format != "" && len(fields) > 0 {
			if c.exported++; c.exported > 1 && export.IsBinary(c.format) {
				return fetched, cmp.Or(results.Close(), errors.New("a Parquet or Arrow file holds one result, but the script has a second"))
			}
			rows, err := export.Write(c.rows, c.format, result)
			if fetched += rows; err != nil {
				return fetched, err
			}
			continue
		}
		if c.conn.ParameterStatus("hive.cli.print.header") == "true" && len(fields) > 0 {
			names := make([]string, len(fields))
			for i, field := range fields {
				names[i] = field.Name
			}
			fmt.Fprintln(c.rows, strings.Join(names, "\t"))
		}
		for result.NextRow() {
			line = line[:0]
			for i, value := range result.Values() {
				line = append(appendValue(line, pgtypes.OID(fields[i].DataTypeOID), value), '\t')
			}
			line[len(line)-1] = '\n'
			c.clearProgress()
			if _, err := c.rows.Write(line); err != nil {
				return fetched, err
			}
			fetched++
		}
	}
	return fetched, cmp.Or(results.Close(), c.rows.Flush())
}

// appendValue undoes the two spellings that the protocol imposes.
func appendValue(line []byte, oid pgtypes.OID, value []byte) []byte {
	switch {
	case value == nil:
		return append(line, "NULL"...)
	case oid == pgtypes.Bool:
		return strconv.AppendBool(line, string(value) == "t")
	case oid == pgtypes.Bytea:
		if decoded, err := hex.AppendDecode(line, bytes.TrimPrefix(value, []byte(`\x`))); err == nil {
			return decoded
		}
	}
	return append(line, value...)
}

func (c *client) printFailure(failure *pgconn.PgError, statement string) {
	fmt.Fprintf(c.messages, "FAILED: %s (SQLSTATE %s)\n", failure.Message, failure.Code)
	if text := []rune(statement); failure.Position > 0 && int(failure.Position) <= len(text)+1 {
		c.printPlace(string(text[:failure.Position-1]), string(text[failure.Position-1:]))
	} else if c.file != "" {
		blank := statement[:len(statement)-len(strings.TrimLeftFunc(statement, unicode.IsSpace))]
		fmt.Fprintf(c.messages, "in the statement at %s:%d\n", c.file, c.line+strings.Count(blank, "\n"))
	}
	if failure.Detail != "" {
		fmt.Fprintln(c.messages, "DETAIL:", failure.Detail)
	}
	if failure.Hint != "" {
		fmt.Fprintln(c.messages, "HINT:", failure.Hint)
	}
}

// printPlace shows the line on which before ends and after begins, with a caret there.
func (c *client) printPlace(before, after string) {
	const context = 60
	label := fmt.Sprintf("line %d: ", max(c.line, 1)+strings.Count(before, "\n"))
	if c.file != "" {
		label = c.file + ":" + strings.TrimPrefix(label, "line ")
	}
	after, _, _ = strings.Cut(after, "\n")
	left, right := []rune(before[strings.LastIndex(before, "\n")+1:]), []rune(after)
	lead := label + strings.ReplaceAll(string(left[max(len(left)-context, 0):]), "\t", " ")
	fmt.Fprintf(c.messages, "%s%s\n%*s^\n", lead, string(right[:min(len(right), context)]), len([]rune(lead)), "")
}
