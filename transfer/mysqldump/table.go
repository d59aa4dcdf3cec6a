package mysqldump

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/mysql"
	"github.com/pingcap/tidb/pkg/parser/opcode"
	literal "github.com/pingcap/tidb/pkg/parser/test_driver" // the parser's own literals, which need none of TiDB
	mysqltypes "github.com/pingcap/tidb/pkg/parser/types"

	"skep/exec/convert"
	"skep/exec/files"
	"skep/exec/format/parquet"
	"skep/exec/vector"
	"skep/sql/types"
)

// Table is a table of the dump. Its rows are in Parquet files.
type Table struct {
	Database, Name string
	Columns        []files.Column
	Rows           int64
	Files          []string
	// ZeroDates counts the dates such as 0000-00-00, which are NULL.
	ZeroDates int64
	// Uncomputed names the columns that are NULL where the dump leaves them for MySQL to compute.
	Uncomputed []string

	// isBits marks the BIT columns, whose numbers may be written as bytes.
	isBits []bool
	// defaults has each column's DEFAULT, or what generates it, or nil.
	defaults []ast.ExprNode
}

func typeOf(field *mysqltypes.FieldType) types.Type {
	integers := []byte{mysql.TypeTiny, mysql.TypeShort, mysql.TypeLong, mysql.TypeLonglong}
	widths := []types.Type{types.TinyInt, types.SmallInt, types.Int, types.BigInt, types.Decimal(20, 0)}
	kind := field.GetType()
	if at := slices.Index(integers, kind); at >= 0 {
		return widths[at+vector.Bit(mysql.HasUnsignedFlag(field.GetFlag()))]
	}
	switch kind {
	case mysql.TypeInt24, mysql.TypeYear:
		return types.Int
	case mysql.TypeBit:
		return widths[3+vector.Bit(field.GetFlen() == 64)]
	case mysql.TypeFloat:
		return types.Float
	case mysql.TypeDouble:
		return types.Double
	case mysql.TypeNewDecimal:
		// One that is too wide stays text, which loses nothing.
		if precision, scale := cmp.Or(max(field.GetFlen(), 0), 10), max(field.GetDecimal(), 0); precision <= types.MaxPrecision && scale <= precision {
			return types.Decimal(precision, scale)
		}
	case mysql.TypeDate:
		return types.Date
	case mysql.TypeDatetime, mysql.TypeTimestamp:
		return types.Timestamp
	case mysql.TypeTinyBlob, mysql.TypeBlob, mysql.TypeMediumBlob, mysql.TypeLongBlob, mysql.TypeString, mysql.TypeVarchar, mysql.TypeGeometry:
		if field.GetCharset() == "binary" {
			return types.Binary
		}
	}
	return types.String
}

// tableWriter writes a run of one table's statements to one file.
type tableWriter struct {
	*Table
	file    *os.File
	buffer  *bufio.Writer
	writer  *parquet.Writer
	batch   *vector.Batch
	parsers []convert.Parser
}

func newTableWriter(table *Table, folder string) (*tableWriter, error) {
	file, err := os.CreateTemp(folder, "rows-*.parquet")
	if err != nil {
		return nil, err
	}
	w := &tableWriter{Table: table, file: file, buffer: bufio.NewWriter(file), batch: &vector.Batch{}}
	w.writer, w.Files = parquet.NewWriter(w.buffer, table.Columns, files.Format{}), append(w.Files, file.Name())
	for _, column := range table.Columns {
		w.batch.Columns = append(w.batch.Columns, vector.New(column.Type))
		w.parsers = append(w.parsers, convert.Rules{Style: convert.Style{Hive: column.Type.Kind == types.KindBinary}}.Parser(column.Type))
	}
	return w, nil
}

func (w *tableWriter) flush() error {
	defer w.batch.Reset(0)
	return w.writer.Write(w.batch)
}

func (w *tableWriter) close() error {
	if w == nil {
		return nil
	}
	err := w.flush()
	_, finished := w.writer.Close()
	return cmp.Or(err, finished, errors.Join(w.buffer.Flush(), w.file.Close()))
}

// places gives each column's position in a statement's rows, or -1.
func (w *tableWriter) places(insert *ast.InsertStmt) (places []int, width int, err error) {
	width = cmp.Or(len(insert.Columns), len(w.Columns))
	found := 0
	for c, column := range w.Columns {
		if insert.Columns != nil {
			c = slices.IndexFunc(insert.Columns, func(name *ast.ColumnName) bool { return name.Name.L == column.Name })
		}
		places, found = append(places, c), found+vector.Bit(c >= 0)
	}
	if found != width || insert.Select != nil || insert.OnDuplicate != nil {
		err = errors.New("the statement is not a plain INSERT of the table's columns")
	}
	return places, width, err
}

func (w *tableWriter) insert(insert *ast.InsertStmt) error {
	places, width, err := w.places(insert)
	for n := 0; n < len(insert.Lists) && err == nil; n++ {
		row := insert.Lists[n]
		if len(row) != width {
			return fmt.Errorf("row %d has %d values for %d columns", n+1, len(row), width)
		}
		for c, out := range w.batch.Columns {
			value := w.defaults[c]
			if places[c] >= 0 {
				value = row[places[c]]
			}
			if i := out.Extend(1); value == nil {
				out.SetNull(i)
			} else if places[c] < 0 && !isLiteral(value) {
				out.SetNull(i)
				w.noteUncomputed(w.Columns[c].Name)
			} else if err := w.store(c, i, value); err != nil {
				return fmt.Errorf("row %d, column %s: %w", n+1, w.Columns[c].Name, err)
			}
		}
		if w.batch.Len, w.Rows = w.batch.Len+1, w.Rows+1; w.batch.Len == vector.BatchSize {
			err = w.flush()
		}
	}
	if err == nil && w.batch.Size() > maxStatementBytes {
		err = w.flush()
	}
	return err
}

func (w *tableWriter) store(c, i int, expression ast.ExprNode) error {
	out, sign := w.batch.Columns[c], ""
	if negation, ok := expression.(*ast.UnaryOperationExpr); ok && negation.Op == opcode.Minus {
		expression, sign = negation.V, "-"
	}
	value, ok := expression.(*literal.ValueExpr)
	if !ok {
		return errors.New("the value is not a literal")
	}
	text, isNumber := "", true
	switch value.Kind() {
	case literal.KindNull:
		out.SetNull(i)
		return nil
	case literal.KindFloat32, literal.KindFloat64:
		text = strconv.FormatFloat(value.GetFloat64(), 'g', -1, 64)
	case literal.KindInt64, literal.KindUint64, literal.KindMysqlDecimal:
		text = fmt.Sprint(value.GetValue())
	default:
		text, isNumber = string(value.GetBytes()), false
	}
	if !isNumber && w.isBits[c] {
		text = new(big.Int).SetBytes([]byte(text)).String()
	}
	switch t := out.Type; {
	case t.Kind == types.KindString && !utf8.ValidString(text):
		return errors.New("the text is not UTF-8; make the dump with --default-character-set=utf8mb4")
	case w.parsers[c](out, i, sign+text):
	case t.IsDatetime() && len(text) >= len("0000-00-00") && (text[4:7] == "-00" || text[7:10] == "-00"):
		out.SetNull(i)
		w.ZeroDates++
	default:
		return convert.TextError(sign+text, t)
	}
	return nil
}

func newTable(database string, create *ast.CreateTableStmt) *Table {
	table := &Table{Database: cmp.Or(create.Table.Schema.L, database), Name: create.Table.Name.L}
	for _, column := range create.Cols {
		table.Columns = append(table.Columns, files.Column{Name: strings.ToLower(column.Name.Name.O), Type: typeOf(column.Tp)})
		table.isBits = append(table.isBits, column.Tp.GetType() == mysql.TypeBit)
		table.defaults = append(table.defaults, defaultOf(column))
	}
	return table
}

func defaultOf(column *ast.ColumnDef) ast.ExprNode {
	for _, option := range column.Options {
		if option.Tp == ast.ColumnOptionDefaultValue || option.Tp == ast.ColumnOptionGenerated {
			return option.Expr
		}
	}
	return nil
}

func isLiteral(expression ast.ExprNode) bool {
	if negation, ok := expression.(*ast.UnaryOperationExpr); ok && negation.Op == opcode.Minus {
		expression = negation.V
	}
	_, ok := expression.(*literal.ValueExpr)
	return ok
}

func (t *Table) noteUncomputed(column string) {
	if !slices.Contains(t.Uncomputed, column) {
		t.Uncomputed = append(t.Uncomputed, column)
	}
}
