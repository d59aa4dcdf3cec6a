package sqoop

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

	"skep/sql/types"
)

type product string

const (
	postgres product = "postgresql"
	mysql    product = "mysql"
	hsqldb   product = "hsqldb"

	connectTimeout = 30 * time.Second
)

// address says how to reach a database. It holds the password, so it is never shown or stored.
type address struct {
	Product                        product
	Host, Database, User, Password string
	// Parameters are the URL's, by their names in lower case.
	Parameters map[string]string
}

func parseURL(text string) (address, error) {
	if name, isFile := strings.CutPrefix(text, "jdbc:hsqldb:"); isFile && !strings.Contains(name, "://") && !strings.HasPrefix(name, "mem:") {
		name, _, _ = strings.Cut(strings.TrimPrefix(name, "file:"), ";")
		return address{Product: hsqldb, Database: name}, nil
	}
	parsed, err := url.Parse(strings.TrimPrefix(text, "jdbc:"))
	at := address{Parameters: map[string]string{}}
	if err == nil {
		at.Product = map[string]product{"postgresql": postgres, "postgres": postgres, "mysql": mysql, "mariadb": mysql}[parsed.Scheme]
	}
	if at.Product == "" || parsed.Host == "" {
		return at, errors.New("--connect must be jdbc:postgresql://host/database, jdbc:mysql://host/database, jdbc:mariadb://host/database or jdbc:hsqldb:file:NAME")
	}
	for name, values := range parsed.Query() {
		at.Parameters[strings.ToLower(name)] = values[0]
	}
	password, _ := parsed.User.Password()
	at.Host, at.Database = parsed.Host, strings.TrimPrefix(parsed.Path, "/")
	at.User, at.Password = cmp.Or(parsed.User.Username(), at.Parameters["user"]), cmp.Or(password, at.Parameters["password"])
	return at, nil
}

// column is a column of a result, with the type that keeps all its values.
type column struct {
	Name string
	Type types.Type
	// Unordered is set if sorting and comparing its values disagree.
	Unordered bool
}

// row holds values as PostgreSQL spells them, but binary data as it is. NULL is nil. It is valid during one call.
type row [][]byte

type querier interface {
	// query returns the columns, and passes on each row. visit may be nil.
	query(ctx context.Context, sql string, visit func(row) error) ([]column, error)
}

// database is one connection to the other side. It may be closed twice.
type database interface {
	querier
	exec(ctx context.Context, sql string) (rows int64, err error)
	primaryKey(ctx context.Context, table string) ([]string, error)
	tables(ctx context.Context) ([]string, error)
	quote(name string) string
	// literal spells a value that is not NULL, for a column of a type.
	literal(value []byte, t types.Type) string
	close()
}

// dial connects to a server.
func dial(ctx context.Context, at address) (database, error) {
	if at.Product == postgres {
		return dialPostgres(ctx, at)
	}
	return dialMySQL(ctx, at)
}

// firstColumn runs a query for its first values, with "" for NULL.
func firstColumn(ctx context.Context, db database, sql string) (values []string, _ error) {
	_, err := db.query(ctx, sql, func(r row) error {
		values = append(values, string(r[0]))
		return nil
	})
	return values, err
}

// oneValue is firstColumn for a query of one row.
func oneValue(ctx context.Context, db database, sql string) (string, error) {
	values, err := firstColumn(ctx, db, sql)
	return cmp.Or(values...), err
}

// tableName spells table or schema.table.
func tableName(db database, name string) string {
	if schema, table, qualified := strings.Cut(name, "."); qualified {
		return db.quote(schema) + "." + db.quote(table)
	}
	return db.quote(name)
}

func quoteAll(db database, names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = db.quote(name)
	}
	return strings.Join(quoted, ", ")
}

func namesOf(columns []column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

// indexOf finds a name in its own letter case, or else in any.
func indexOf(columns []column, name string) int {
	found := -1
	for i, c := range columns {
		if c.Name == name || found < 0 && strings.EqualFold(c.Name, name) {
			found = i
		}
	}
	return found
}

// decimalOrText keeps as text a number that DECIMAL cannot hold.
func decimalOrText(precision, scale int) types.Type {
	if precision < 1 || precision > types.MaxPrecision || scale < 0 || scale > precision {
		return types.String
	}
	return types.Decimal(precision, scale)
}

func standardLiteral(value []byte) string {
	return "'" + strings.ReplaceAll(string(value), "'", "''") + "'"
}
