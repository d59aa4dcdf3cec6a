package action

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"skep/internal/journal"
	"skep/sql/ast"
	"skep/sql/dialect"
	"skep/sql/parser"
	"skep/sql/sqlerr"
)

func (a *Action) hiveScript() (string, error) {
	if a.Child("query") != nil {
		return a.Text("query"), nil
	}
	return a.readScript()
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
		set("hiveconf:", name+"="+value)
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
func checkHive(_ *Runner, a *Action) error {
	_, settingsErr := a.hiveSettings()
	text, err := a.hiveScript()
	err = errors.Join(err, settingsErr)
	for script := parser.NewScript(text); script.More(); {
		statement := script.NextText(dialect.Hive)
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

// runHive makes the whole script, and the action's success, one commit.
func runHive(r *Runner, ctx context.Context, a *Action) error {
	text, err := a.hiveScript()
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
	return session.Commit(ctx, text, func(txn *journal.Txn) error {
		a.Log = session.Log()
		return a.Record(txn)
	})
}
