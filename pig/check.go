package pig

import (
	"errors"
	"maps"
	"strings"

	"skep/pig/latin"
	"skep/pig/translate"
	"skep/sql/ast"
	"skep/sql/types"
)

var errNeedsCatalog = errors.New("a table's columns are not known yet")

// CheckScript finds the mistakes that need no files and no catalog to be seen. If the script has parameters that are not
// given, it reports only what is not supported.
func (Tool) CheckScript(script string, given map[string]string) error {
	parameters, guessed := latin.Parameters{}, false
	maps.Copy(parameters, given)
	for _, name := range latin.References(script) {
		if _, found := given[name]; !found {
			parameters[name], guessed = "1", true
		}
	}
	script, err := parameters.Substitute(script)
	var statements []*latin.Statement
	if err == nil {
		statements, err = latin.Parse(script)
	}
	if err == nil {
		_, err = translate.Script(statements, func(*ast.Query) ([]types.Field, error) { return nil, errNeedsCatalog })
	}
	if err != nil && (strings.Contains(err.Error(), errNeedsCatalog.Error()) || guessed && !strings.Contains(err.Error(), "not supported")) {
		return nil
	}
	return err
}
