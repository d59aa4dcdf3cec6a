package load

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"skep/exec/format"
	"skep/exec/format/text"
)

// FormatOf looks at a file's first bytes, and then at its name. A dump of MySQL is "sql".
func FormatOf(name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, 4096))
	if kind := format.Identify(head); kind != "" || err != nil {
		return kind, err
	}
	if codec := text.CodecOf(head); codec != "" {
		name = strings.TrimSuffix(strings.ToLower(name), codec)
		if stream, err := text.Decompress(codec, io.NewSectionReader(file, 0, 1<<62)); err == nil {
			defer stream.Close()
			head, _ = io.ReadAll(io.LimitReader(stream, 4096)) // damage is for the load to report
		}
	}
	switch extension := strings.ToLower(filepath.Ext(name)); extension {
	case ".json", ".jsonl", ".ndjson":
		return "json", nil
	case ".csv", ".tsv":
		return "csv", nil
	case ".sql":
		return "sql", nil
	}
	if bytes.HasPrefix(bytes.TrimLeft(head, "\ufeff[ \t\r\n"), []byte("{")) {
		return "json", nil
	}
	return "csv", nil
}

func commonFormat(files []File, given string) (common string, err error) {
	if given != "" {
		if !slices.Contains([]string{"csv", "json", "parquet", "orc", "avro"}, given) {
			err = fmt.Errorf("unknown format %q: use csv, json, parquet, orc, avro or sql", given)
		}
		return given, err
	}
	for _, file := range files {
		own, err := FormatOf(file.Path)
		if err != nil {
			return "", err
		}
		if own == "sql" || own == format.Sequence || own == format.RCFile {
			return "", fmt.Errorf("%s is in the format %s: a dump is loaded on its own, and Hadoop's files are read by an external table", file.Path, own)
		}
		if common != "" && own != common {
			return "", fmt.Errorf("%s is %s but %s is %s: load each kind on its own", files[0].Path, common, file.Path, own)
		}
		common = own
	}
	if common == "" {
		err = errors.New("there are no files to load")
	}
	return common, err
}
