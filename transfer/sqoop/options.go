package sqoop

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Usage is the command's help.
const Usage = `Usage: skep sqoop TOOL [-D name=value]... OPTION...

Tools: import, import-all-tables, create-hive-table, export, job, eval, list-tables, list-databases

Connecting:  --connect jdbc:postgresql://host/db | jdbc:mysql://host/db | jdbc:hsqldb:file:NAME
             --username U  --password P | --password-file FILE | -P    --options-file FILE
Importing:   --table T [--columns a,b] [--where SQL] | --query 'SQL ... WHERE $CONDITIONS'
             -m N  --split-by C  --boundary-query SQL  --autoreset-to-one-mapper  --relaxed-isolation
  to files:  --target-dir D | --warehouse-dir D  --delete-target-dir | --append  -z
             --as-textfile | --as-parquetfile | --as-avrodatafile
             --fields-terminated-by C  --lines-terminated-by C  --escaped-by C
             --enclosed-by C | --optionally-enclosed-by C  --null-string S  --null-non-string S
  to tables: --hive-import  --hive-table T  --hive-database D  --hive-overwrite  --create-hive-table
             --hive-partition-key K  --hive-partition-value V  --map-column-hive a=TYPE,b=TYPE
             --hive-drop-import-delims | --hive-delims-replacement S
  new rows:  --incremental append|lastmodified  --check-column C  --last-value V  --merge-key K
Exporting:   --table T  --export-dir D | --hcatalog-table T  --columns a,b  -m N
             --input-fields-terminated-by C  --input-null-string S  --input-null-non-string S
             --update-key a,b  --update-mode updateonly|allowinsert  --staging-table T  --clear-staging-table
Saved jobs:  job --create NAME -- import ...  |  --exec NAME [-- OPTION...]  |  --list  |  --show NAME  |  --delete NAME

Example:
  skep sqoop import --connect jdbc:postgresql://db/shop --username ann -P --table orders --hive-import`

func wordSet(text string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(text) {
		set[word] = true
	}
	return set
}

var (
	valueOptions = wordSet(`connect username password password-file table columns where query num-mappers split-by boundary-query
		target-dir warehouse-dir fields-terminated-by lines-terminated-by escaped-by enclosed-by optionally-enclosed-by null-string
		null-non-string hive-table hive-database hive-partition-key hive-partition-value map-column-hive hive-delims-replacement
		incremental check-column last-value merge-key export-dir hcatalog-table hcatalog-database input-fields-terminated-by
		input-lines-terminated-by input-escaped-by input-enclosed-by input-optionally-enclosed-by input-null-string
		input-null-non-string update-key update-mode staging-table exclude-tables schema compression-codec mapreduce-job-name` + idleValues)
	switchOptions = wordSet(`delete-target-dir append compress as-textfile as-parquetfile as-avrodatafile hive-import hive-overwrite
		create-hive-table hive-drop-import-delims autoreset-to-one-mapper mysql-delimiters clear-staging-table create-hcatalog-table relaxed-isolation` + idleSwitches)
	shortOptions = map[string]string{"-m": "num-mappers", "--m": "num-mappers", "-e": "query", "--e": "query", "-z": "compress"}
	tools        = wordSet("import import-all-tables create-hive-table export eval list-tables list-databases")
)

// These tune Java or JDBC, and change nothing here.
const (
	idleValues = ` driver connection-manager fetch-size outdir bindir class-name package-name hadoop-mapred-home hive-home
		direct-split-size inline-lob-limit temporary-rootdir map-column-java hcatalog-storage-stanza`
	idleSwitches = " verbose direct batch"
)

// options are by their long names, without dashes. A switch has the value "".
type options map[string]string

func (o options) has(name string) bool {
	_, given := o[name]
	return given
}

func (o options) list(name string) (items []string) {
	for item := range strings.SplitSeq(o[name], ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// add reads arguments. Its messages never repeat a value, which may be a password.
func (o options) add(args []string) error {
	for i := 0; i < len(args); i++ {
		word, value, attached := strings.Cut(args[i], "=")
		name := cmp.Or(shortOptions[word], strings.TrimLeft(word, "-"))
		if digits, isCount := strings.CutPrefix(word, "-m"); isCount && digits != "" && strings.Trim(digits, "0123456789") == "" {
			name, value, attached = "num-mappers", digits, true
		}
		switch {
		case args[i] == "--":
		case word == "-P":
			return errors.New("-P needs a terminal; use --password-file")
		case !strings.HasPrefix(word, "-"):
			return fmt.Errorf("argument %d after the tool's name belongs to no option", i+1)
		case switchOptions[name] && !attached || valueOptions[name] && attached:
			o[name] = value
		case !valueOptions[name]:
			return fmt.Errorf("the option %s is not supported; see skep sqoop --help", word)
		case i+1 == len(args):
			return fmt.Errorf("%s needs a value", word)
		default:
			i++
			o[name] = args[i]
		}
	}
	return nil
}

func (o options) mappers() int {
	count, _ := strconv.Atoi(cmp.Or(o["num-mappers"], "4")) // check refuses what is not a number
	return count
}

func (o options) intoTable() bool { return o.has("hive-import") || o.has("hcatalog-table") }

const maxMappers = 256

func (o options) check(tool string) error {
	if !tools[tool] {
		return fmt.Errorf("there is no such tool; the tools are job, %s", strings.Join(slices.Sorted(maps.Keys(tools)), ", "))
	}
	for _, pair := range [][2]string{
		{"query", "table"}, {"query", "where"}, {"query", "columns"}, {"target-dir", "warehouse-dir"}, {"append", "delete-target-dir"},
		{"incremental", "delete-target-dir"}, {"incremental", "hive-overwrite"}, {"password", "password-file"}, {"export-dir", "hcatalog-table"},
		{"as-parquetfile", "as-textfile"}, {"as-parquetfile", "as-avrodatafile"}, {"as-avrodatafile", "as-textfile"},
		{"merge-key", "append"}, {"merge-key", "as-avrodatafile"}, {"hive-drop-import-delims", "hive-delims-replacement"},
	} {
		if o.has(pair[0]) && o.has(pair[1]) {
			return fmt.Errorf("--%s and --%s exclude each other", pair[0], pair[1])
		}
	}
	for _, pair := range [][2]string{
		{"incremental", "check-column"}, {"check-column", "incremental"}, {"last-value", "incremental"}, {"merge-key", "incremental"},
		{"hive-partition-key", "hive-partition-value"}, {"hive-partition-value", "hive-partition-key"}, {"update-mode", "update-key"},
	} {
		if o.has(pair[0]) && !o.has(pair[1]) {
			return fmt.Errorf("--%s needs --%s", pair[0], pair[1])
		}
	}
	_, badURL := parseURL(o["connect"])
	_, badFormat := textFormatOf(o, "")
	_, badInput := textFormatOf(o, "input-")
	return cmp.Or(badURL, badFormat, badInput, o.checkValues(), o.checkNeeds(tool))
}

func (o options) checkValues() error {
	switch codec := strings.ToLower(o["compression-codec"]); {
	case o.mappers() < 1 || o.mappers() > maxMappers:
		return fmt.Errorf("-m needs a number from 1 to %d", maxMappers)
	case o.has("incremental") && o["incremental"] != "append" && o["incremental"] != "lastmodified":
		return errors.New("--incremental is append or lastmodified")
	case o.has("update-mode") && o["update-mode"] != "updateonly" && o["update-mode"] != "allowinsert":
		return errors.New("--update-mode is updateonly or allowinsert")
	case codec != "" && !strings.Contains(codec, "gzip") && !o.intoTable() && !o.has("as-parquetfile") && !o.has("as-avrodatafile"):
		return errors.New("text is compressed only with gzip: use -z alone, or --as-parquetfile")
	}
	return nil
}

func (o options) checkNeeds(tool string) error {
	imports := tool == "import" || tool == "create-hive-table"
	switch {
	case tool == "eval" && !o.has("query"):
		return errors.New("eval needs --query")
	case tool == "export" && (!o.has("table") || !o.has("export-dir") && !o.has("hcatalog-table")):
		return errors.New("export needs --table, and --export-dir or --hcatalog-table")
	case tool == "import-all-tables" && slices.ContainsFunc([]string{"table", "query", "target-dir", "hive-table", "hcatalog-table", "incremental"}, o.has):
		return errors.New("import-all-tables takes no option that is about one table")
	case imports && !o.has("table") && !o.has("query"):
		return errors.New("give --table or --query")
	case !imports || !o.has("query"):
	case !strings.Contains(o["query"], conditions):
		return errors.New("the query must hold " + conditions + " in its WHERE clause")
	case !o.has("target-dir") && !o.has("hive-table") && !o.has("hcatalog-table"):
		return errors.New("--query needs --target-dir or --hive-table")
	}
	return nil
}
