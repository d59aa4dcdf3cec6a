package function

import (
	"slices"

	"github.com/google/uuid"

	"skep/exec/convert"
	"skep/exec/vector"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// databaseName is the one PostgreSQL database.
const databaseName = "skep"

func ofStatement(manual Manual, names string, read func(env *Env) string) declaration {
	return declaration{Manual: manual, names: names, typing: takes().gives(types.String), body: func(r *row) { r.setText(read(&r.env)) }}
}

// postgresSchema gives Hive's default database its PostgreSQL name.
func postgresSchema(env *Env) string {
	if env.Schema == "default" {
		return "public"
	}
	return env.Schema
}

func hiveDatabase(env *Env) string {
	if env.Schema == "public" {
		return "default"
	}
	return env.Schema
}

var system = slices.Concat([]declaration{
	ofStatement(Manual{"current_user()", "Who is logged in.", "current_user()", "skep"},
		"current_user session_user logged_in_user current_role user", func(env *Env) string { return env.User }),
	ofStatement(Manual{"current_database()", "The database that USE chose.", "current_database()", "default"}, "", hiveDatabase).in(inHive),
	ofStatement(Manual{"current_database()", "The one PostgreSQL database.", "current_database()", databaseName}, "",
		func(*Env) string { return databaseName }).in(inPostgres),
	ofStatement(Manual{"current_schema()", "The first schema of the search path.", "current_schema()", "public"}, "", postgresSchema),
	{
		Manual: Manual{"typeof(value)", "The name of a value's type.", "typeof(1.25)", "decimal(3,2)"},
		typing: takes(anything).gives(types.String), seesNulls: true, body: func(r *row) { r.setText(r.args[0].Type.String()) },
	},
	{
		Manual: Manual{"uuid()", "A random UUID, as text.", "length(uuid())", "36"},
		names:  "uuid gen_random_uuid", typing: takes().gives(types.String), volatile: true, body: func(r *row) { r.setText(uuid.NewString()) },
	},
	{
		Manual: Manual{"assert_true(condition)", "NULL if the condition holds; otherwise an error.", "assert_true(1 < 2)", "NULL"},
		typing: takes(aBoolean).gives(types.Null), seesNulls: true, volatile: true,
		body: func(r *row) {
			if r.setNull(); r.null(0) || r.int(0) == 0 {
				r.fail(sqlerr.DataException, "assert_true: the assertion failed")
			}
		},
	},
	{
		Manual:    Manual{"nvl2(test, a, b)", "a if the test is not NULL, and otherwise b.", "nvl2(NULL, 1, 2)", "2"},
		seesNulls: true, body: func(r *row) { r.setFrom(r.in[1+vector.Bit(r.null(0))], r.i) },
		typing: takes(anything, anything, anything).then(func(c *call, args []types.Type) (types.Type, error) {
			return c.unify(c.args[1:], args[1:])
		}),
	},
	countingNulls(Manual{"num_nulls(value, ...)", "Counts the NULLs.", "num_nulls(1, NULL)", "1"}, true),
	countingNulls(Manual{"num_nonnulls(value, ...)", "Counts the values that are not NULL.", "num_nonnulls(1, 2, NULL)", "2"}, false),
}, castFunctions())

func countingNulls(manual Manual, null bool) declaration {
	return declaration{Manual: manual, typing: takes(anything).repeating(anything).gives(types.Int), seesNulls: true, body: func(r *row) {
		count := 0
		for n := range r.in {
			count += vector.Bit(r.null(n) == null)
		}
		r.setInt(int64(count))
	}}
}

// castFunctions are Hive's short forms of CAST.
func castFunctions() (declarations []declaration) {
	for _, c := range []struct {
		to              types.Type
		example, result string
	}{
		{types.Boolean, "1", "true"}, {types.TinyInt, "'7'", "7"}, {types.SmallInt, "'7'", "7"}, {types.Int, "7.9", "7"},
		{types.BigInt, "'7'", "7"}, {types.Float, "7", "7.0"}, {types.Double, "7", "7.0"}, {types.String, "7", "7"}, {types.Binary, "'a'", "a"},
		{types.Date, "'2024-2-9'", "2024-02-09"}, {types.Timestamp, "'2024-2-9'", "2024-02-09 00:00:00"},
	} {
		name := c.to.String()
		declarations = append(declarations, declaration{
			Manual: Manual{name + "(value)", "CAST(value AS " + name + ").", name + "(" + c.example + ")", c.result}, partial: true,
			typing: takes(anything).then(func(call *call, args []types.Type) (types.Type, error) {
				_, err := ResolveCast(Arg{Type: args[0]}, c.to, Explicit, call.dialect)
				return c.to, err
			}),
			kernel: func(s *site) (Kernel, error) {
				return s.cast(convert.Rules{Style: convert.Style{Hive: s.lenient}, Lenient: s.lenient})
			},
		})
	}
	return declarations
}
