package action

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"skep/internal/journal"
	"skep/sql/ast"
	"skep/sql/dialect"
	"skep/sql/parser"
	"skep/sql/sqlerr"
)

var addJar = regexp.MustCompile(`(?i)^(add|delete)\s+jars?\s`)

// hiveStatements leaves out ADD JAR. Most jars hold a SerDe that Skep has, and the use of any other class is refused.
func (a *Action) hiveStatements() (statements []string, err error) {
	text := a.Text("query")
	if a.Child("query") == nil {
		text, err = a.readScript()
	}
	for script := parser.NewScript(text); script.More(); {
		if statement := script.NextText(dialect.Hive); !addJar.MatchString(statement) {
			statements = append(statements, statement)
		}
	}
	return statements, err
}

// hiveSettings are those of the script's session. Of <jdbc-url>, only the database and the variables count.
func (a *Action) hiveSettings() (map[string]string, error) {
	settings := map[string]string{"dialect": dialect.Hive.Name}
	set := func(namespace, assignment string) {
		if name, value, assigns := strings.Cut(assignment, "="); assigns {
			settings[namespace+name] = value
		}
	}
	for name, value := range a.Settings {
		// A hive-site.xml is often a copy of Hive's defaults, which turn off the GROUP BY 1 that Skep always has.
		if !strings.HasSuffix(name, ".position.alias") {
			settings["hiveconf:"+name] = value
		}
	}
	address, variables, _ := strings.Cut(a.Text("jdbc-url"), "#")
	address, configuration, _ := strings.Cut(address, "?")
	address, _, _ = strings.Cut(address, ";")
	if parts := strings.Split(address, "/"); len(parts) == 4 && parts[3] != "" {
		settings["search_path"] = parts[3]
	}
	for namespace, list := range map[string]string{"hivevar:": variables, "hiveconf:": configuration} {
		for assignment := range strings.SplitSeq(list, ";") {
			set(namespace, assignment)
		}
	}
	arguments := a.Texts("argument")
	for i := 1; i < len(arguments); i++ {
		switch strings.TrimLeft(arguments[i-1], "-") {
		case "hivevar", "d", "define":
			set("hivevar:", arguments[i])
		case "hiveconf":
			set("hiveconf:", arguments[i])
		case "database":
			settings["search_path"] = arguments[i]
		case "i", "e", "f":
			return nil, fmt.Errorf("the argument %s is not supported: put its statements in the script", arguments[i-1])
		}
	}
	params, err := a.assignments("param")
	for name, value := range params {
		settings["hivevar:"+name] = value
	}
	return settings, err
}

// checkHive parses each statement. One with a variable in it is refused only for what Skep is known to lack.
func checkHive(r *Runner, a *Action) error {
	statements, err := a.hiveStatements()
	err = errors.Join(err, checkHiveSettings(r, a))
	for _, statement := range statements {
		parsed, failure := parser.Statement(statement, dialect.Hive)
		if _, controls := parsed.Statement.(*ast.Transaction); controls {
			failure = sqlerr.Unsupported("BEGIN or COMMIT in a script, which is one transaction,")
		}
		if failure != nil && (isKnown(statement) || sqlerr.HasCode(failure, sqlerr.FeatureNotSupported)) {
			err = errors.Join(err, fmt.Errorf("%w, in: %.80s", failure, strings.Join(strings.Fields(statement), " ")))
		}
	}
	return err
}

func checkHiveSettings(r *Runner, a *Action) error {
	settings, err := a.hiveSettings()
	if err != nil {
		return err
	}
	maps.DeleteFunc(settings, func(_, value string) bool { return !isKnown(value) })
	session, err := r.SQL.Open(a.User.Name, "oozie validate", settings)
	if err == nil {
		session.Close()
	}
	return err
}

// runHive makes the whole script, and the action's success, one commit.
func runHive(r *Runner, ctx context.Context, a *Action) error {
	statements, err := a.hiveStatements()
	if err != nil {
		return err
	}
	settings, err := a.hiveSettings()
	if err != nil {
		return err
	}
	session, err := r.SQL.Open(a.User.Name, a.ID, settings)
	if err != nil {
		return err
	}
	defer session.Close()
	defer func() { a.Log = session.Log() }()
	return session.Commit(ctx, strings.Join(statements, "\n;\n"), func(txn *journal.Txn) error {
		a.Log = session.Log()
		return a.Record(txn)
	})
}
