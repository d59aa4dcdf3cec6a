package parquet

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"skep/exec/vector"
	"skep/sql/types"
)

func withFooter(t *testing.T, data []byte, change func(*format.FileMetaData)) []byte {
	end := len(data) - trailerBytes
	start := end - int(binary.LittleEndian.Uint32(data[end:]))
	var footer format.FileMetaData
	if err := thrift.Unmarshal(new(thrift.CompactProtocol), data[start:end], &footer); err != nil {
		t.Fatal(err)
	}
	change(&footer)
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &footer)
	if err != nil {
		t.Fatal(err)
	}
	return append(binary.LittleEndian.AppendUint32(slices.Concat(data[:start], encoded), uint32(len(encoded))), magic...)
}

func TestOnlyBoundsOfAKnownOrderAreUsed(t *testing.T) {
	columns := []*vector.Vector{
		vector.Of(types.BigInt, ints(-1, 200)...), vector.Of(types.String, types.Value{Bytes: "a"}, types.Value{Bytes: "é"}), vector.Of(types.Decimal(30, 2), ints(1, 200)...),
	}
	data, _ := write(t, "", columns...)
	writtenBy := func(writer string) func(*format.FileMetaData) {
		return func(footer *format.FileMetaData) { footer.CreatedBy = writer }
	}
	for name, test := range map[string]struct {
		change func(*format.FileMetaData)
		want   [3]bool
	}{
		"Arrow 0.17": {writtenBy("parquet-cpp version 1.5.1-SNAPSHOT"), [3]bool{true, true, false}},
		"Arrow 3":    {writtenBy("parquet-cpp-arrow version 3.0.0"), [3]bool{true, true, false}},
		"Arrow 4":    {writtenBy("parquet-cpp-arrow version 4.0.0"), [3]bool{true, true, true}},
		"Arrow 21":   {writtenBy("parquet-cpp-arrow version 21.0.0"), [3]bool{true, true, true}},
		"no orders":  {func(footer *format.FileMetaData) { footer.ColumnOrders = nil }, [3]bool{true, false, false}},
		"only the old, signed bounds": {func(footer *format.FileMetaData) {
			for i := range columns {
				stats := &footer.RowGroups[0].Columns[i].MetaData.Statistics
				stats.Min, stats.Max, stats.MinValue, stats.MaxValue = stats.MinValue, stats.MaxValue, nil, nil
			}
		}, [3]bool{true, false, false}},
	} {
		f := mustOpen(t, withFooter(t, data, test.change))
		for i, column := range columns {
			if got := f.Stats(0, i, column.Type).HasRange; got != test.want[i] {
				t.Errorf("%s: that %s has a range is %v", name, column.Type, got)
			}
		}
	}
}
