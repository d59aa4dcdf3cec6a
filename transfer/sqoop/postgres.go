package sqoop

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"skep/sql/pgtypes"
	"skep/sql/sqlerr"
	"skep/sql/types"
	"skep/transfer/client"
)

type postgresDatabase struct{ conn *pgconn.PgConn }

func dialPostgres(ctx context.Context, at address) (database, error) {
	security := url.Values{}
	if at.Parameters["ssl"] == "true" {
		security.Set("sslmode", "verify-full")
	}
	for _, name := range []string{"sslmode", "sslrootcert", "sslcert", "sslkey"} {
		if value := at.Parameters[name]; value != "" {
			security.Set(name, value)
		}
	}
	config, err := pgconn.ParseConfig((&url.URL{Scheme: "postgres", Host: at.Host, Path: "/" + at.Database, RawQuery: security.Encode()}).String())
	if err != nil {
		return nil, err
	}
	config.User, config.Password, config.ConnectTimeout = cmp.Or(at.User, config.User), at.Password, connectTimeout
	config.RuntimeParams = map[string]string{
		"application_name": "skep sqoop", "client_encoding": "UTF8", "DateStyle": "ISO", "extra_float_digits": "3", "standard_conforming_strings": "on",
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, fromPostgres(err)
	}
	db, setup := postgresDatabase{conn}, "SELECT set_config('bytea_output', 'hex', false)"
	if schema := at.Parameters["currentschema"]; schema != "" {
		setup += ", set_config('search_path', " + standardLiteral([]byte(schema)) + ", false)"
	}
	if _, err := db.exec(ctx, setup); err != nil {
		db.close()
		return nil, err
	}
	return db, nil
}

// fromPostgres makes a refusal final, so that a task is not tried again for it.
func fromPostgres(err error) error {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return sqlerr.New(sqlerr.ExternalRoutineException, "PostgreSQL says: %s", refusal.Message).WithDetail("%s", refusal.Detail)
	}
	return err
}

var postgresTypes = map[uint32]types.Type{
	pgtype.BoolOID: types.Boolean, pgtype.Int2OID: types.SmallInt, pgtype.Int4OID: types.Int, pgtype.Int8OID: types.BigInt,
	pgtype.Float4OID: types.Float, pgtype.Float8OID: types.Double, pgtype.DateOID: types.Date, pgtype.TimestampOID: types.Timestamp,
	pgtype.TimestamptzOID: types.TimestampTZ, pgtype.ByteaOID: types.Binary,
}

func postgresType(field pgconn.FieldDescription) types.Type {
	if field.DataTypeOID == pgtype.NumericOID {
		return pgtypes.NumericOf(field.TypeModifier)
	}
	if t, known := postgresTypes[field.DataTypeOID]; known {
		return t
	}
	return types.String
}

func (db postgresDatabase) query(ctx context.Context, sql string, visit func(row) error) (columns []column, err error) {
	// Ending the context is what stops a result that is no longer wanted.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	result := db.conn.ExecParams(ctx, sql, nil, nil, nil, nil)
	for _, field := range result.FieldDescriptions() {
		columns = append(columns, column{Name: field.Name, Type: postgresType(field)})
	}
	var values row
	for err == nil && visit != nil && result.NextRow() {
		values = append(values[:0], result.Values()...)
		for i, value := range values {
			if value != nil && err == nil && columns[i].Type.Kind == types.KindBinary {
				values[i], err = hex.AppendDecode([]byte{}, value[len(`\x`):])
			}
		}
		if err == nil {
			err = visit(values)
		}
	}
	if err != nil {
		cancel()
	}
	_, failure := result.Close()
	return slices.Clip(columns), cmp.Or(err, fromPostgres(failure))
}

func (db postgresDatabase) exec(ctx context.Context, sql string) (int64, error) {
	tag, err := db.conn.ExecParams(ctx, sql, nil, nil, nil, nil).Close()
	return tag.RowsAffected(), fromPostgres(err)
}

func (db postgresDatabase) primaryKey(ctx context.Context, table string) ([]string, error) {
	return firstColumn(ctx, db, fmt.Sprintf(`SELECT attname FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey)
		WHERE indisprimary AND indrelid = %s::regclass ORDER BY array_position(indkey::int2[], attnum)`, standardLiteral([]byte(tableName(db, table)))))
}

func (db postgresDatabase) tables(ctx context.Context) ([]string, error) {
	return firstColumn(ctx, db, `SELECT relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
		WHERE nspname = current_schema() AND relkind IN ('r', 'p') AND NOT relispartition ORDER BY 1`)
}

func (postgresDatabase) quote(name string) string { return client.Quote(name) }

func (postgresDatabase) literal(value []byte, t types.Type) string {
	if t.Kind == types.KindBinary {
		return `'\x` + hex.EncodeToString(value) + "'"
	}
	return standardLiteral(value)
}

func (db postgresDatabase) close() {
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	_ = db.conn.Close(ctx) // The server rolls back what is open either way.
}
