package streaming

import (
	"bytes"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestNumbersSortByValue(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	draw := func() (string, *big.Rat) {
		text := fmt.Sprintf("%s%0*d.%0*d", []string{"", "-"}[random.IntN(2)], random.IntN(4), random.IntN(12), random.IntN(3), random.IntN(12))
		value, _ := new(big.Rat).SetString(text)
		return text, value
	}
	for range 20_000 {
		a, x := draw()
		b, y := draw()
		if got := bytes.Compare(appendNumberOrder(nil, []byte(a)), appendNumberOrder(nil, []byte(b))); got != x.Cmp(y) {
			t.Fatalf("%s and %s compare as %d", a, b, got)
		}
	}
}

func FuzzFlags(f *testing.F) {
	f.Add("-D|mapred.output.key.comparator.class=KeyFieldBasedComparator|-D|mapred.text.key.comparator.options=-k2.2,3.1nr -r|-mapper|a 'b c'", "a\t-12.5\tc")
	f.Add("-Dnum.key.fields.for.partition=2|-files|a#b,{c,d}|-partitioner|KeyFieldBasedPartitioner|-numReduceTasks|3", "\xff\t")
	f.Fuzz(func(t *testing.T, args, key string) {
		q, err := newRequest(strings.Split(args, "|"), nil)
		if err != nil || q.Reducers == 0 {
			return
		}
		if partition, _ := q.partition([]byte(key), q.Compared.appendOrder(nil, []byte(key))); partition < 0 || partition >= q.Reducers {
			t.Errorf("partition %d of %d", partition, q.Reducers)
		}
	})
}
