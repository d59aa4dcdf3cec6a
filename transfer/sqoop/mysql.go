package sqoop

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"net"
	"regexp"
	"strings"

	driver "github.com/go-sql-driver/mysql"

	"skep/sql/sqlerr"
	"skep/sql/types"
)

type mysqlDatabase struct {
	pool *sql.DB
	conn *sql.Conn
	// nullsZeroDates makes NULL of dates such as 0000-00-00, which are otherwise an error.
	nullsZeroDates bool
}

// mysqlSecurity maps the parameters of MySQL's and MariaDB's JDBC drivers to this one's.
func mysqlSecurity(parameters map[string]string) string {
	switch mode := strings.ToLower(parameters["sslmode"]); {
	case strings.HasPrefix(mode, "verify") || parameters["verifyservercertificate"] == "true":
		return "true"
	case mode == "required" || mode == "trust" || parameters["requiressl"] == "true" || parameters["usessl"] == "true":
		return "skip-verify"
	case strings.HasPrefix(mode, "disable") || parameters["usessl"] == "false":
		return "false"
	}
	return "preferred"
}

func dialMySQL(ctx context.Context, at address) (database, error) {
	config := driver.NewConfig()
	config.Net, config.Addr, config.DBName, config.User, config.Passwd = "tcp", at.Host, at.Database, at.User, at.Password
	config.Timeout, config.TLSConfig, config.ClientFoundRows, config.Logger = connectTimeout, mysqlSecurity(at.Parameters), true, &driver.NopLogger{}
	if _, _, err := net.SplitHostPort(at.Host); err != nil {
		config.Addr += ":3306"
	}
	// A task reads no faster than it can write, and the server must wait for it.
	config.Params = map[string]string{"net_write_timeout": "3600"}
	connector, err := driver.NewConnector(config)
	if err != nil {
		return nil, err
	}
	db := mysqlDatabase{pool: sql.OpenDB(connector)}
	db.nullsZeroDates = strings.EqualFold(strings.ReplaceAll(at.Parameters["zerodatetimebehavior"], "_", ""), "convertToNull")
	if db.conn, err = db.pool.Conn(ctx); err != nil {
		return nil, errors.Join(fromMySQL(err), db.pool.Close())
	}
	return db, nil
}

func fromMySQL(err error) error {
	if refusal, ok := errors.AsType[*driver.MySQLError](err); ok {
		return sqlerr.New(sqlerr.ExternalRoutineException, "MySQL says: %s", refusal.Message)
	}
	return err
}

var mysqlTypes = map[string]types.Type{
	"TINYINT": types.TinyInt, "UNSIGNED TINYINT": types.SmallInt, "SMALLINT": types.SmallInt, "UNSIGNED SMALLINT": types.Int,
	"MEDIUMINT": types.Int, "UNSIGNED MEDIUMINT": types.Int, "INT": types.Int, "UNSIGNED INT": types.BigInt, "YEAR": types.Int,
	"BIGINT": types.BigInt, "UNSIGNED BIGINT": types.Decimal(20, 0), "BIT": types.Decimal(20, 0), "FLOAT": types.Float, "DOUBLE": types.Double,
	"DATE": types.Date, "DATETIME": types.Timestamp, "TIMESTAMP": types.Timestamp, "BINARY": types.Binary, "VARBINARY": types.Binary,
	"TINYBLOB": types.Binary, "BLOB": types.Binary, "MEDIUMBLOB": types.Binary, "LONGBLOB": types.Binary, "GEOMETRY": types.Binary,
}

func mysqlColumn(described *sql.ColumnType) column {
	name := described.DatabaseTypeName()
	t, known := mysqlTypes[name]
	if precision, scale, _ := described.DecimalSize(); name == "DECIMAL" {
		// The driver counts a place for the sign, which an unsigned column gives to a digit.
		t = decimalOrText(int(precision), int(scale))
		if precision < types.MaxPrecision {
			t = decimalOrText(int(precision)+1, int(scale))
		}
	} else if !known {
		t = types.String
	}
	return column{described.Name(), t, name == "ENUM" || name == "SET"}
}

func (db mysqlDatabase) query(ctx context.Context, query string, visit func(row) error) (columns []column, _ error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	rows, err := db.conn.QueryContext(ctx, query)
	if err != nil {
		return nil, fromMySQL(err)
	}
	described, err := rows.ColumnTypes()
	raw, targets, values := make([]sql.RawBytes, len(described)), make([]any, len(described)), make(row, len(described))
	isBits := make([]bool, len(described))
	for i, c := range described {
		columns, targets[i], isBits[i] = append(columns, mysqlColumn(c)), &raw[i], c.DatabaseTypeName() == "BIT"
	}
	for err == nil && visit != nil && rows.Next() {
		err = rows.Scan(targets...)
		for i := 0; i < len(raw) && err == nil; i++ {
			values[i], err = db.respell(raw[i], columns[i], isBits[i])
		}
		if err == nil {
			err = visit(values)
		}
	}
	if err != nil {
		cancel()
	}
	return columns, fromMySQL(cmp.Or(err, rows.Close(), rows.Err()))
}

func (db mysqlDatabase) respell(value []byte, c column, isBits bool) ([]byte, error) {
	switch {
	case value != nil && isBits:
		return new(big.Int).SetBytes(value).Append(nil, 10), nil
	case !c.Type.IsDatetime() || len(value) < len("0000-00-00") || !bytes.Contains(value[:len("0000-00-00")], []byte("-00")):
		return value, nil
	case db.nullsZeroDates:
		return nil, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidDatetimeFormat, "column %s holds %s, which is no date", c.Name, value).
		WithHint("Add ?zeroDateTimeBehavior=convertToNull to --connect to import such dates as NULL.")
}

func (db mysqlDatabase) exec(ctx context.Context, statement string) (int64, error) {
	result, err := db.conn.ExecContext(ctx, statement)
	if err != nil {
		return 0, fromMySQL(err)
	}
	return result.RowsAffected()
}

func (db mysqlDatabase) primaryKey(ctx context.Context, table string) ([]string, error) {
	home := "database()"
	if schema, name, qualified := strings.Cut(table, "."); qualified {
		home, table = db.literal([]byte(schema), types.String), name
	}
	return firstColumn(ctx, db, fmt.Sprintf(`SELECT column_name FROM information_schema.key_column_usage
		WHERE constraint_name = 'PRIMARY' AND table_schema = %s AND table_name = %s ORDER BY ordinal_position`, home, db.literal([]byte(table), types.String)))
}

func (db mysqlDatabase) tables(ctx context.Context) ([]string, error) {
	return firstColumn(ctx, db, "SELECT table_name FROM information_schema.tables WHERE table_schema = database() AND table_type = 'BASE TABLE' ORDER BY 1")
}

func (mysqlDatabase) quote(name string) string {
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}

var mysqlBooleans = map[string]string{"true": "1", "t": "1", "false": "0", "f": "0"}

// literal uses no backslash, whose meaning depends on the server's mode.
func (mysqlDatabase) literal(value []byte, t types.Type) string {
	switch {
	case t.Kind == types.KindBinary:
		return "X'" + hex.EncodeToString(value) + "'"
	case bytes.ContainsAny(value, "\\\x00"):
		return "_utf8mb4 X'" + hex.EncodeToString(value) + "'"
	case !t.IsNumeric():
	case mysqlBooleans[string(value)] != "":
		return mysqlBooleans[string(value)]
	case plainNumber.Match(value):
		// In quotes it would be compared as a float, and taken for bytes by a BIT column.
		return string(value)
	}
	return standardLiteral(value)
}

func (db mysqlDatabase) close() { _, _ = db.conn.Close(), db.pool.Close() }

var plainNumber = regexp.MustCompile(`^-?[0-9]+(\.[0-9]+)?$`)
