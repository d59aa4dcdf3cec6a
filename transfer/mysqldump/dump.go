// Package mysqldump reads the tables and rows of a dump of MySQL or MariaDB, statement by statement, with TiDB's parser.
package mysqldump

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pingcap/tidb/pkg/parser"
	"github.com/pingcap/tidb/pkg/parser/ast"

	"skep/exec/convert"
)

// Dump is what a dump holds.
type Dump struct {
	Tables []*Table
	// Skipped names what is not a table or a row, as in "trigger audit".
	Skipped []string
}

var (
	carriesData = regexp.MustCompile(`(?i)^(?:insert|replace|use|create\s+table)\b`)
	// housekeeping changes no row.
	housekeeping = regexp.MustCompile(`(?i)^(?:$|(?:set|lock|unlock|drop|start|begin|commit|flush|change|analyze|(?:create|alter)\s+(?:database|schema|index|unique))\b|` +
		`alter\s+table\s+\S+\s+(?:(?:disable|enable)\s+keys|add\s+(?:primary|unique|key|index|constraint|fulltext)|modify\s[^,]*auto_increment))`)
	otherObject = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("(?is)^(?:/\\*!\\d*\\s*)?create\\b.{0,400}?\\b(trigger|procedure|function|view|event|sequence)\\s+`?([^\\s`(]+)")
	})
)

type reader struct {
	Dump
	folder, database string
	parser           *parser.Parser
	writer           *tableWriter
}

// Read writes each table's rows to Parquet files in a folder.
func Read(ctx context.Context, source io.Reader, folder string) (Dump, error) {
	r, statements := &reader{folder: folder, parser: parser.New()}, newSplitter(source)
	for {
		statement, line, err := statements.next()
		if errors.Is(err, io.EOF) {
			return r.Dump, r.writer.close()
		}
		if err == nil {
			err = cmp.Or(r.read(statement), ctx.Err())
		}
		if err != nil {
			_ = r.writer.close() // the first error is the one that matters
			return Dump{}, fmt.Errorf("line %d: %w", line, err)
		}
	}
}

func (r *reader) read(written []byte) error {
	statement := trimComments(written)
	head := statement[:min(len(statement), 1000)]
	switch object := otherObject().FindSubmatch(written[:min(len(written), 1000)]); {
	case carriesData.Match(head):
		return r.apply(string(statement))
	case object != nil:
		if name := strings.ToLower(string(object[1])) + " " + string(object[2]); !slices.Contains(r.Skipped, name) {
			r.Skipped = append(r.Skipped, name)
		}
	case !housekeeping.Match(head):
		return fmt.Errorf("this statement is not one that a dump has: %s", convert.Excerpt(string(head)))
	}
	return nil
}

func (r *reader) parse(statement string) (node ast.StmtNode, err error) {
	// The parser's literals panic on a number that they cannot hold.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil {
			err = fmt.Errorf("cannot parse the statement: %s", convert.Excerpt(err.Error()))
		}
	}()
	return r.parser.ParseOneStmt(statement, "", "")
}

func (r *reader) find(name *ast.TableName) *Table {
	at := slices.IndexFunc(r.Tables, func(t *Table) bool { return t.Name == name.Name.L && t.Database == cmp.Or(name.Schema.L, r.database) })
	if at < 0 {
		return nil
	}
	return r.Tables[at]
}

func (r *reader) apply(statement string) error {
	node, err := r.parse(statement)
	switch node := node.(type) {
	case *ast.UseStmt:
		r.database = strings.ToLower(node.DBName)
	case *ast.CreateTableStmt:
		if r.find(node.Table) != nil || len(node.Cols) == 0 || node.Select != nil {
			return fmt.Errorf("table %s is created twice, or from another", node.Table.Name.O)
		}
		r.Tables = append(r.Tables, newTable(r.database, node))
	case *ast.InsertStmt:
		return r.insert(node)
	}
	return err
}

func (r *reader) insert(insert *ast.InsertStmt) (err error) {
	name := insert.Table.TableRefs.Left.(*ast.TableSource).Source.(*ast.TableName)
	table := r.find(name)
	if table == nil {
		return fmt.Errorf("the dump has rows for table %s but does not create it", name.Name.O)
	}
	if r.writer == nil || r.writer.Table != table {
		finished := r.writer.close()
		if r.writer, err = newTableWriter(table, r.folder); finished != nil || err != nil {
			return cmp.Or(finished, err)
		}
	}
	return r.writer.insert(insert)
}
