package load

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"skep/transfer/client"
)

// ledgerTable lists the files that a schema's tables have had.
const ledgerTable = "skep_loads"

// ledger is written in the transaction that loads the files. A content is a partition of it, so of two loads that add
// the same one at once, only one commits.
type ledger struct {
	conn client.Conn
	name client.Name
	// table and target are spelled in SQL.
	table, target string
}

type entry struct {
	File
	when string
}

func newLedger(conn client.Conn, target client.Name) ledger {
	name := client.Name{Schema: target.Schema, Table: ledgerTable}
	return ledger{conn, name, name.String(), client.Literal(target.Table)}
}

// open lists the target's files, or forgets them.
func (l ledger) open(ctx context.Context, forget bool) (entries []entry, err error) {
	err = l.conn.EnsureTable(ctx, l.name,
		"(file STRING, bytes BIGINT, loaded_at TIMESTAMP, loaded_by STRING) PARTITIONED BY (target STRING, digest STRING)")
	if err == nil && forget {
		_, err = l.conn.Exec(ctx, "ALTER TABLE "+l.table+" DROP IF EXISTS PARTITION (target = "+l.target+")")
	}
	if err != nil || forget {
		return nil, err
	}
	rows, err := l.conn.Query(ctx, "SELECT file, bytes, digest, date_trunc('second', loaded_at) FROM "+l.table+" WHERE target = "+l.target)
	for _, row := range rows {
		size, _ := strconv.ParseInt(row[1], 10, 64)
		entries = append(entries, entry{File{Path: row[0], Size: size, Digest: row[2]}, "at " + row[3]})
	}
	return entries, err
}

func (l ledger) record(ctx context.Context, files []File) error {
	var partitions, rows []string
	for _, file := range files {
		digest := client.Literal(file.Digest)
		partitions = append(partitions, fmt.Sprintf("PARTITION (target = %s, digest = %s)", l.target, digest))
		rows = append(rows, fmt.Sprintf("(%s, %d, localtimestamp, current_user, %s, %s)", client.Literal(file.Path), file.Size, l.target, digest))
	}
	_, err := l.conn.Exec(ctx, "ALTER TABLE "+l.table+" ADD IF NOT EXISTS "+strings.Join(partitions, " ")+
		"; INSERT INTO "+l.table+" VALUES "+strings.Join(rows, ", "))
	return err
}
