package load

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"skep/exec/format/text"
	"skep/transfer/client"
	"skep/transfer/mysqldump"
)

// LoadDump creates every table of a dump of MySQL, in one transaction. With overwrite, they replace tables of their names.
func (l Loader) LoadDump(ctx context.Context, name string, overwrite bool) (mysqldump.Dump, error) {
	folder, err := os.MkdirTemp("", "skep-dump-")
	if err != nil {
		return mysqldump.Dump{}, err
	}
	defer os.RemoveAll(folder)
	dump, err := readDump(ctx, name, folder)
	if err != nil {
		return dump, fmt.Errorf("%s: %w", name, err)
	}
	if len(dump.Tables) == 0 {
		return dump, fmt.Errorf("%s has no tables", name)
	}
	locations := map[string]string{}
	for _, table := range dump.Tables {
		for _, path := range table.Files {
			file, err := Examine(path)
			if err == nil {
				locations[path], err = l.Stager.Stage(ctx, file)
			}
			if err != nil {
				return dump, err
			}
			defer l.Stager.Unstage(context.WithoutCancel(ctx), locations[path])
		}
	}
	return dump, l.Conn.Transaction(ctx, func() (err error) {
		for i := 0; i < len(dump.Tables) && err == nil; i++ {
			err = l.createFromDump(ctx, dump.Tables[i], locations, overwrite)
		}
		return err
	})
}

func readDump(ctx context.Context, name, folder string) (mysqldump.Dump, error) {
	file, err := os.Open(name)
	if err != nil {
		return mysqldump.Dump{}, err
	}
	defer file.Close()
	head, _ := io.ReadAll(io.NewSectionReader(file, 0, 16)) // a failure comes again below
	stream, err := text.Decompress(text.CodecOf(head), file)
	if err != nil {
		return mysqldump.Dump{}, err
	}
	defer stream.Close()
	return mysqldump.Read(ctx, stream, folder)
}

func (l Loader) createFromDump(ctx context.Context, table *mysqldump.Table, locations map[string]string, overwrite bool) error {
	name := client.Name{Schema: table.Database, Table: table.Name}
	var script, columns []string
	if table.Database != "" {
		script = append(script, "CREATE SCHEMA IF NOT EXISTS "+client.Quote(table.Database))
	}
	if overwrite {
		script = append(script, "DROP TABLE IF EXISTS "+name.String())
	}
	for _, column := range table.Columns {
		columns = append(columns, client.Quote(column.Name)+" "+client.Type(column.Type))
	}
	script = append(script, "CREATE TABLE "+name.String()+" ("+strings.Join(columns, ", ")+")")
	for _, path := range table.Files {
		script = append(script, "INSERT INTO "+name.String()+" SELECT * FROM read_parquet("+client.Literal(locations[path])+")")
	}
	_, err := l.Conn.Exec(ctx, strings.Join(script, "; "))
	return err
}
