package mapreduce

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

func ExampleJob_Local() {
	type count struct {
		Word string
		N    int
	}
	job := Job[string, int, count]{
		Map: func(task *Task, line string, emit func(string, int)) error {
			task.Count("text", "lines", 1)
			for word := range strings.FieldsSeq(line) {
				emit(word, 1)
			}
			return nil
		},
		Partition: func(word string, reducers int) int { return len(word) % reducers },
		Reduce: func(_ *Task, word string, ones iter.Seq[int], emit func(count)) error {
			emit(count{word, len(slices.Collect(ones))})
			return nil
		},
		Cleanup: func(task *Task) error {
			task.Count("tasks", string(task.Phase), 1)
			return nil
		},
	}
	fmt.Println(job.Local("to be or\nnot to be\n", map[string]string{"mapreduce.job.reduces": "2"}))
	// Output: {map[0:[{be 2} {or 1} {to 2}] 1:[{not 1}]] map[{tasks map}:1 {tasks reduce}:2 {text lines}:2]} <nil>
}

type mixed struct {
	Text   string
	Number int32
	Real   float64
	Bytes  []byte
	When   time.Time
}

func TestKeysKeepTheirValueAndOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() (m mixed) {
		for range random.IntN(3) {
			m.Text, m.Bytes = m.Text+[]string{"\x00", "\x01", "\xff"}[random.IntN(3)], append(m.Bytes, byte(random.IntN(2)))
		}
		m.Number, m.Real, m.When = random.Int32N(3)-1, float64(random.IntN(5)-2)/2, time.Unix(random.Int64N(3)-1, random.Int64N(2)).UTC()
		return m
	}
	for range 20_000 {
		a, b := draw(), draw()
		want := cmp.Or(cmp.Compare(a.Text, b.Text), cmp.Compare(a.Number, b.Number), cmp.Compare(a.Real, b.Real), bytes.Compare(a.Bytes, b.Bytes), a.When.Compare(b.When))
		back, err := decode[mixed](encode(nil, a))
		if got := bytes.Compare(encode(nil, a), encode(nil, b)); got != want || err != nil || !reflect.DeepEqual(back, a) {
			t.Fatalf("%v and %v compare as %d; the first came back as %v, %v", a, b, got, back, err)
		}
	}
}

func TestAFieldThatWouldBeLostIsRefused(t *testing.T) {
	if err := checkType(reflect.TypeFor[[]struct{ hidden int }](), map[reflect.Type]bool{}); err == nil {
		t.Error("an unexported field was accepted")
	}
}
