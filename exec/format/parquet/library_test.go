package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/big"
	"testing"

	library "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/deprecated"

	"skep/exec/calendar"
	"skep/sql/types"
)

// checkWithLibrary has parquet-go read a file whose first columns are flat.
func checkWithLibrary(t *testing.T, data []byte, columns [][]types.Value) {
	t.Helper()
	reader := library.NewReader(bytes.NewReader(data))
	rows := make([]library.Row, 1)
	for i := range columns[0] {
		if n, err := reader.ReadRows(rows); n != 1 || err != nil && !errors.Is(err, io.EOF) {
			t.Fatalf("row %d: %v", i, err)
		}
		for c, expected := range columns {
			if got := fromLibrary(rows[0][c]); got.Compare(expected[i]) != 0 {
				t.Fatalf("row %d of column %d: parquet-go reads %+v, want %+v", i, c, got, expected[i])
			}
		}
	}
}

func fromLibrary(v library.Value) types.Value {
	switch {
	case v.IsNull():
		return types.NullValue
	case v.Kind() == library.Boolean:
		return types.BoolValue(v.Boolean())
	case v.Kind() == library.Int32:
		return types.Value{Int: int64(v.Int32())}
	case v.Kind() == library.Int64:
		return types.Value{Int: v.Int64()}
	case v.Kind() == library.Float:
		return types.Value{Float: float64(v.Float())}
	case v.Kind() == library.Double:
		return types.Value{Float: v.Double()}
	case v.Kind() == library.ByteArray:
		return types.Value{Bytes: string(v.ByteArray())}
	}
	n := new(big.Int).SetBytes(v.ByteArray())
	if v.ByteArray()[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), 128))
	}
	wide, _ := types.Int128FromBig(n)
	return types.WideValue(wide)
}

type libraryRow struct {
	Flag     bool             `parquet:"flag"`
	Delta    int32            `parquet:"delta,delta"`
	Coded    int64            `parquet:"coded,dict"`
	Unsigned uint64           `parquet:"unsigned"`
	Split    float64          `parquet:"split,split"`
	Front    string           `parquet:"front,delta"`
	Plain    *string          `parquet:"plain,plain"`
	Fallback string           `parquet:"fallback,dict"`
	Millis   int64            `parquet:"millis,timestamp(millisecond)"`
	Nanos    int64            `parquet:"nanos,timestamp(nanosecond)"`
	Legacy   deprecated.Int96 `parquet:"legacy"`
	Price    [3]byte          `parquet:"price,decimal(2:6)"`
	List     []int32          `parquet:"list,list"`
	Bare     []int32          `parquet:"bare"`
}

func libraryValues(i int) (libraryRow, []types.Value) {
	n, text := int64(i), fmt.Sprint("value ", i/3)
	row := libraryRow{
		Flag: i%3 == 0, Delta: int32(i * 2_000_000_011), Coded: n % 7 << 40, Unsigned: ^uint64(i), Split: float64(i) / 8, Front: text,
		Fallback: text, Millis: -n, Nanos: -n, Legacy: deprecated.Int96{uint32(1000 * i), 0, julianEpoch + 1},
		Price: [3]byte{0xff, 0xff, byte(i)},
	}
	plain, list := types.NullValue, types.Value{}
	if i%4 != 0 {
		row.Plain, plain = &text, types.Value{Bytes: text}
	}
	for k := range i % 3 {
		row.List, list.Items = append(row.List, int32(k)), append(list.Items, types.Value{Int: int64(k)})
	}
	row.Bare = row.List
	return row, []types.Value{
		types.BoolValue(row.Flag), {Int: int64(row.Delta)}, {Int: row.Coded}, types.WideValue(types.Int128{Low: row.Unsigned}),
		{Float: row.Split}, {Bytes: text}, plain, {Bytes: text}, {Int: -1000 * n}, {Int: -((n + 999) / 1000)},
		{Int: calendar.Day + n}, {Int: n%256 - 256}, list, list,
	}
}

// libraryFiles has parquet-go write small pages of both versions with every codec.
func libraryFiles(t testing.TB, rows int) (samples [][]byte) {
	for i, codec := range []compress.Codec{
		&library.Uncompressed, &library.Uncompressed, &library.Snappy, &library.Gzip, &library.Zstd, &library.Lz4Raw, &library.Brotli,
	} {
		var file bytes.Buffer
		w := library.NewGenericWriter[libraryRow](&file, library.Compression(codec), library.DataPageVersion(1+i%2),
			library.PageBufferSize(1024), library.DictionaryMaxBytes(512))
		for i := range rows {
			row, _ := libraryValues(i)
			if _, err := w.Write([]libraryRow{row}); err != nil {
				t.Fatal(err)
			}
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		samples = append(samples, file.Bytes())
	}
	return samples
}

func TestReadsAnotherWritersFiles(t *testing.T) {
	const rows = 1200
	expected := map[int][]types.Value{}
	for i := range rows {
		_, values := libraryValues(i)
		for c, value := range values {
			expected[c] = append(expected[c], value)
		}
	}
	for _, data := range libraryFiles(t, rows) {
		columns, err := mustOpen(t, data).Columns()
		const want = "struct<flag:boolean,delta:int,coded:bigint,unsigned:decimal(20,0),split:double,front:string,plain:string," +
			"fallback:string,millis:timestamp with local time zone,nanos:timestamp with local time zone,legacy:timestamp," +
			"price:decimal(6,2),list:array<int>,bare:array<int>>"
		if got := types.Struct(columns...).String(); err != nil || got != want {
			t.Fatalf("got %s, %v", got, err)
		}
		for c, field := range columns {
			expectColumn(t, data, c, field.Type, expected[c])
		}
	}
}
