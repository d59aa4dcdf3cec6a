package backup

import (
	"bytes"
	"io"
	"reflect"
	"testing"

	"skep/internal/journal"
)

// A snapshot that differs in any way from what was written is refused.
func FuzzSnapshot(f *testing.F) {
	records := []journal.Write{{Key: "a", Value: []byte{}}, {Key: "é\x00", Value: []byte("value")}}
	var sound bytes.Buffer
	err := seal(&sound, func(out io.Writer) error {
		return writeRecords(out, func(visit func(journal.Write) error) error {
			_ = visit(records[0]) // a buffer takes all
			return visit(records[1])
		})
	})
	if err != nil {
		f.Fatal(err)
	}
	for size := range sound.Len() + 1 {
		f.Add(sound.Bytes()[:size])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var got []journal.Write
		err := unseal(bytes.NewReader(data), int64(len(data)), func(content io.Reader) (err error) {
			got, err = readRecords(content)
			return err
		})
		if (err == nil) != bytes.Equal(data, sound.Bytes()) || err == nil && !reflect.DeepEqual(got, records) {
			t.Errorf("got %v, %v", got, err)
		}
	})
}
