package mapreduce

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"iter"
	"reflect"
	"strconv"
)

// Between phases a record is a line: its reducer's number, a dot, its key, a tab and its value.

const reducersProperty = "mapreduce.job.reduces"

// outputs borrow what a phase makes.
type outputs[R any] struct {
	record func(line []byte)
	result func(R)
}

func (j *Job[K, V, R]) check() error {
	if j.Map == nil || j.Reduce == nil {
		return errors.New("a job needs Map and Reduce")
	}
	return cmp.Or(checkType(reflect.TypeFor[K](), map[reflect.Type]bool{}), checkType(reflect.TypeFor[V](), map[reflect.Type]bool{}))
}

// run does one task.
func (j *Job[K, V, R]) run(task *Task, lines iter.Seq[[]byte], out outputs[R]) (err error) {
	if j.Setup != nil {
		if err := j.Setup(task); err != nil {
			return err
		}
	}
	var record []byte
	switch task.Phase {
	case Mapping:
		err = j.mapLines(task, lines, out)
	case Combining:
		err = eachGroup(lines, func(prefix []byte, key K, values iter.Seq[V]) error {
			return j.Combine(task, key, values, func(value V) {
				record = encode(append(append(record[:0], prefix...), '\t'), value)
				out.record(record)
			})
		})
	default:
		err = eachGroup(lines, func(_ []byte, key K, values iter.Seq[V]) error { return j.Reduce(task, key, values, out.result) })
	}
	if err == nil && j.Cleanup != nil {
		err = j.Cleanup(task)
	}
	return err
}

func (j *Job[K, V, R]) mapLines(task *Task, lines iter.Seq[[]byte], out outputs[R]) error {
	reducers, err := strconv.Atoi(cmp.Or(task.Property(reducersProperty), "1"))
	if err != nil || reducers < 1 {
		return fmt.Errorf("a job needs at least one reducer, not %s", task.Property(reducersProperty))
	}
	var encoded, record []byte
	var misplaced error
	emit := func(key K, value V) {
		encoded = encode(encoded[:0], key)
		partition := int(crc32.ChecksumIEEE(encoded) % uint32(reducers))
		if j.Partition != nil {
			partition = j.Partition(key, reducers)
		}
		if partition < 0 || partition >= reducers {
			misplaced = fmt.Errorf("the key %v was given partition %d of %d", key, partition, reducers)
			return
		}
		record = append(append(append(strconv.AppendInt(record[:0], int64(partition), 10), '.'), encoded...), '\t')
		record = encode(record, value)
		out.record(record)
	}
	for line := range lines {
		if err := j.Map(task, string(line), emit); err != nil || misplaced != nil {
			return cmp.Or(err, misplaced)
		}
	}
	return nil
}

// eachGroup visits the runs of sorted records that have one key. prefix is their text before the tab.
func eachGroup[K, V any](lines iter.Seq[[]byte], visit func(prefix []byte, key K, values iter.Seq[V]) error) error {
	next, stop := iter.Pull(lines)
	defer stop()
	line, more := next()
	for more {
		head, _, found := bytes.Cut(line, []byte{'\t'})
		_, encoded, _ := bytes.Cut(head, []byte{'.'})
		key, malformed := decode[K](encoded)
		if malformed != nil || !found {
			return errMalformed
		}
		start := bytes.Clone(line[:len(head)+1])
		inGroup := func() bool { return more && bytes.HasPrefix(line, start) }
		err := visit(start[:len(head)], key, func(yield func(V) bool) {
			for inGroup() {
				var value V
				if value, malformed = decode[V](line[len(start):]); malformed != nil {
					return
				}
				if line, more = next(); !yield(value) {
					return
				}
			}
		})
		if err = cmp.Or(malformed, err); err != nil {
			return err
		}
		for inGroup() {
			line, more = next()
		}
	}
	return nil
}
