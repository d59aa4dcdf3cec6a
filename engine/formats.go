package engine

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"skep/exec/files"
	textfile "skep/exec/format/text"
	"skep/metastore"
	"skep/sql/ast"
	"skep/sql/sqlerr"
)

const (
	storedAsText    = "textfile"
	storedAsParquet = "parquet"
)

// formatNames maps what STORED AS takes, and the last part of input formats' classes, to a format's name.
var formatNames = map[string]string{
	"textfile": storedAsText, "textinputformat": storedAsText,
	"parquet": storedAsParquet, "parquetfile": storedAsParquet, "mapredparquetinputformat": storedAsParquet,
	"orc": "orc", "orcfile": "orc", "orcinputformat": "orc", "rcfile": "rcfile", "rcfileinputformat": "rcfile",
	"sequencefile": "sequencefile", "sequencefileinputformat": "sequencefile",
	"avro": "avro", "avrofile": "avro", "avrocontainerinputformat": "avro", "jsonfile": storedAsText,
}

// serDeFormats maps the last part of a SerDe's class to the format that it implies.
var serDeFormats = map[string]string{
	"lazysimpleserde": storedAsText, csvSerDe: storedAsText, "parquethiveserde": storedAsParquet, "orcserde": "orc",
	"columnarserde": "rcfile", "lazybinarycolumnarserde": "rcfile", "lazybinaryserde": "sequencefile", "avroserde": "avro",
	jsonSerDe: storedAsText, regexSerDe: storedAsText,
}

const (
	csvSerDe   = "opencsvserde"
	jsonSerDe  = "jsonserde"
	regexSerDe = "regexserde"
)

func className(class string) string { return strings.ToLower(class[strings.LastIndex(class, ".")+1:]) }

func withProperties(properties map[string]string, pairs []ast.Property) map[string]string {
	merged := map[string]string{}
	maps.Copy(merged, properties)
	for _, pair := range pairs {
		merged[pair.Key] = pair.Value
	}
	return merged
}

// declareStorage applies ROW FORMAT and STORED AS clauses.
func declareStorage(storage metastore.Storage, clauses ast.Storage) (metastore.Storage, error) {
	if clauses.StoredAs != "" {
		if storage.StoredAs = formatNames[className(clauses.StoredAs)]; storage.StoredAs == "" {
			return storage, sqlerr.Unsupported("the file format " + clauses.StoredAs).WithHint("Use PARQUET or TEXTFILE.")
		}
		if storage.SerDe = ""; className(clauses.StoredAs) == "jsonfile" {
			storage.SerDe = "org.apache.hadoop.hive.serde2.JsonSerDe"
		}
	}
	row := clauses.RowFormat
	if row == nil {
		return storage, nil
	}
	storage.Properties = withProperties(storage.Properties, row.Properties)
	if row.SerDe == "" {
		return storage, nil
	}
	implied, known := serDeFormats[className(row.SerDe)]
	if !known {
		return storage, sqlerr.Unsupported("the SerDe " + row.SerDe).
			WithHint("Skep has the SerDes for Parquet, ORC, Avro, delimited text, CSV, JSON and regular expressions. Other lines can be read as one STRING column and taken apart in SQL.")
	}
	if storage.SerDe = row.SerDe; clauses.StoredAs == "" || implied != storedAsText {
		storage.StoredAs = implied
	}
	return storage, nil
}

// storageOf says how a partition's files are stored. As in Hive, table properties count as the SerDe's too.
func storageOf(table *metastore.Table, partition metastore.Partition) metastore.Storage {
	storage := *cmp.Or(partition.Storage, &table.Storage)
	storage.Properties = withProperties(storage.Properties, nil)
	for key, value := range table.Properties {
		if slices.ContainsFunc(formatPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			storage.Properties[key] = value
		}
	}
	if storage.StoredAs == "" && !table.Tracks(partition) {
		storage.StoredAs = storedAsText
	}
	return storage
}

var formatPrefixes = []string{
	"serialization.", "skip.", "field.", "collection.", "colelction.", "mapkey.", "line.", "escape", "quoteChar", "separatorChar",
	"parquet.", "timestamp.formats", "avro.schema.", "input.regex",
}

// formatOf gives the format in which new files are written, and in which a folder's files are read.
func formatOf(storage metastore.Storage) (files.Format, error) {
	if storage.StoredAs == storedAsText {
		return textFormatOf(storage)
	}
	if storage.StoredAs == "sequencefile" && className(storage.SerDe) != "lazybinaryserde" {
		values, err := textFormatOf(storage)
		return files.Format{Sequence: values.Text}, err
	}
	properties := storage.Properties
	switch {
	case properties["avro.schema.url"] != "" || properties["avro.schema.literal"] != "":
		return files.Format{}, sqlerr.Unsupported("an Avro schema")
	case strings.EqualFold(properties["parquet.column.index.access"], "true"):
		return files.Format{}, sqlerr.Unsupported("matching Parquet columns by position")
	}
	switch codec := strings.ToLower(properties["parquet.compression"]); codec {
	case "snappy", "gzip", "zstd", "lz4":
		return files.Format{Compression: codec}, nil
	case "uncompressed", "none":
		return files.Format{Compression: "none"}, nil
	}
	return files.Format{}, nil
}

func textFormatOf(storage metastore.Storage) (files.Format, error) {
	properties := storage.Properties
	if delimiterByte(properties["line.delim"], '\n') != '\n' {
		return files.Format{}, sqlerr.Unsupported(`a line terminator other than \n`)
	}
	text := &files.TextFormat{Separators: []byte(textfile.DefaultSeparators), Null: `\N`, Encoding: properties["serialization.encoding"]}
	if patterns := properties["timestamp.formats"]; patterns != "" {
		for pattern := range strings.SplitSeq(strings.ReplaceAll(patterns, `\,`, "\x00"), ",") {
			text.TimestampPatterns = append(text.TimestampPatterns, strings.ReplaceAll(pattern, "\x00", ","))
		}
	}
	if text.JSON = className(storage.SerDe) == jsonSerDe; className(storage.SerDe) == regexSerDe {
		if text.Pattern = properties["input.regex"]; text.Pattern == "" {
			return files.Format{}, sqlerr.New(sqlerr.InvalidTableDefinition, "RegexSerDe needs the property input.regex")
		}
		if strings.EqualFold(properties["input.regex.case.insensitive"], "true") {
			text.Pattern = "(?i)" + text.Pattern
		}
	}
	if err := textfile.Check(*text); err != nil {
		return files.Format{}, err
	}
	for key, count := range map[string]*int{"skip.header.line.count": &text.HeaderLines, "skip.footer.line.count": &text.FooterLines} {
		var err error
		if *count, err = strconv.Atoi(cmp.Or(properties[key], "0")); err != nil || *count < 0 {
			return files.Format{}, sqlerr.New(sqlerr.InvalidParameterValue, "%s must be a whole number, not %q", key, properties[key])
		}
	}
	if className(storage.SerDe) == csvSerDe {
		text.CSV, text.Separators[0] = true, cmp.Or(properties["separatorChar"], ",")[0]
		text.Null = ""
		text.Quote, text.Escape = cmp.Or(properties["quoteChar"], `"`)[0], cmp.Or(properties["escapeChar"], `\`)[0]
		return files.Format{Text: text}, nil
	}
	for level, keys := range [][2]string{{"field.delim", "serialization.format"}, {"collection.delim", "colelction.delim"}, {"mapkey.delim"}} {
		text.Separators[level] = delimiterByte(cmp.Or(properties[keys[0]], properties[keys[1]]), text.Separators[level])
	}
	text.Escape = delimiterByte(properties["escape.delim"], 0)
	if null, given := properties["serialization.null.format"]; given {
		text.Null = null
	}
	text.LastTakesRest = strings.EqualFold(properties["serialization.last.column.takes.rest"], "true")
	return files.Format{Text: text}, nil
}

// delimiterByte reads a delimiter as Hive does: a small number is a byte's code, and of anything else one character counts.
func delimiterByte(value string, otherwise byte) byte {
	if value == "" {
		return otherwise
	}
	if code, err := strconv.ParseInt(value, 10, 8); err == nil {
		return byte(code)
	}
	if first := []rune(value)[0]; first <= 0xff {
		return byte(first)
	}
	return value[0]
}

// checkStorage refuses a table whose files could not be read or written as declared.
func checkStorage(table *metastore.Table, partition metastore.Partition) error {
	storage := storageOf(table, partition)
	if storage.StoredAs == "" {
		// Text may be loaded into it.
		storage.StoredAs = storedAsText
	}
	_, err := formatOf(storage)
	return cmp.Or(err, checkRetention(table))
}

// checkWritesDeclaredFormat keeps Parquet out of a folder that others read as another format. An external table that was
// given no LOCATION lies in the warehouse, and is written as a managed one is.
func (x *execution) checkWritesDeclaredFormat(table *metastore.Table) error {
	declared := table.Storage.StoredAs
	if !table.External || declared == "" || declared == storedAsText || declared == storedAsParquet {
		return nil
	}
	home, err := x.store.Schema(table.Schema)
	if err != nil || home != nil && table.Location == home.Location+"/"+folderName(table.Name) {
		return err
	}
	return sqlerr.Unsupported("writing " + strings.ToUpper(declared) + " files").WithHint("Write to a table that is stored as PARQUET or TEXTFILE.")
}

// programFormat gives the format in which TRANSFORM writes rows to a program, or reads them. Its default parts fields by tabs.
func programFormat(row *ast.RowFormat) (files.TextFormat, error) {
	storage := metastore.Storage{Properties: map[string]string{"serialization.format": "\t"}}
	storage, err := declareStorage(storage, ast.Storage{RowFormat: row})
	if err != nil {
		return files.TextFormat{}, err
	}
	if storage.StoredAs != "" && storage.StoredAs != storedAsText {
		return files.TextFormat{}, sqlerr.Unsupported("the SerDe " + row.SerDe + " in TRANSFORM")
	}
	format, err := textFormatOf(storage)
	if err != nil {
		return files.TextFormat{}, err
	}
	return *format.Text, nil
}
