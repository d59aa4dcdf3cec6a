package journal

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"skep/internal/datadir"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openFolder(t testing.TB, path string) (*Journal, func()) {
	t.Helper()
	dir, err := datadir.Open(path)
	check(t, err)
	j, err := Open(t.Context(), Config{Dir: dir})
	check(t, err)
	closeAll := sync.OnceFunc(func() { check(t, errors.Join(j.Close(), dir.Close())) })
	t.Cleanup(closeAll)
	return j, closeAll
}

func put(t testing.TB, j *Journal, key, value string) {
	t.Helper()
	_, err := j.Commit(t.Context(), Batch{Writes: []Write{{Key: key, Value: []byte(value)}}})
	check(t, err)
}

func contents(reader Reader, prefix string) map[string]string {
	found := map[string]string{}
	for key, value := range reader.Scan(prefix) {
		found[key] = string(value)
	}
	return found
}

func number(reader Reader, key string) int {
	value, _ := reader.Get(key)
	n, _ := strconv.Atoi(string(value))
	return n
}

func add(txn *Txn, key string, amount int) {
	txn.Put(key, []byte(strconv.Itoa(number(txn, key)+amount)))
}

func TestStateSurvivesRestartFromLogAndCheckpoint(t *testing.T) {
	path := t.TempDir()
	want := map[string]string{}
	for round := range 4 {
		j, stop := openFolder(t, path)
		fed := map[string]string{}
		j.Subscribe("k/", func(_ *View, changes []Write) {
			for _, change := range changes {
				fed[change.Key] = string(change.Value)
			}
		})
		key := fmt.Sprint("k/", round)
		want[key] = "v"
		put(t, j, key, "v")
		put(t, j, "other", "v")
		if got := contents(j.View(), "k/"); !maps.Equal(got, want) || !maps.Equal(fed, want) {
			t.Fatalf("round %d: view %v, subscriber %v, want %v", round, got, fed, want)
		}
		if round == 1 {
			check(t, j.Checkpoint())
		}
		stop()
	}
}

func TestReadsBecomeConditions(t *testing.T) {
	j, err := OpenInMemory()
	check(t, err)
	defer j.Close()
	for name, c := range map[string]struct {
		read     func(*Txn)
		other    Write
		conflict bool
	}{
		"key rewritten":     {func(x *Txn) { x.Get("a/1") }, Write{Key: "a/1"}, true},
		"absent key made":   {func(x *Txn) { x.Get("b") }, Write{Key: "b"}, true},
		"phantom":           {func(x *Txn) { x.Scan("a/") }, Write{Key: "a/3"}, true},
		"scanned key gone":  {func(x *Txn) { x.Scan("a/") }, Write{Key: "a/1", Delete: true}, true},
		"unrelated key":     {func(x *Txn) { x.Scan("a/") }, Write{Key: "a0"}, false},
		"peek is not noted": {func(x *Txn) { x.Peek().Get("a/1") }, Write{Key: "a/1"}, false},
	} {
		put(t, j, "a/1", "x")
		put(t, j, "a/2", "x")
		txn := j.View().Begin()
		c.read(txn)
		txn.Put("result", []byte(name))
		_, err := j.Commit(t.Context(), Batch{Writes: []Write{c.other}})
		check(t, err)
		_, err = j.Commit(t.Context(), txn.Batch())
		result, _ := j.View().Get("result")
		if errors.Is(err, ErrConflict) != c.conflict || (string(result) == name) == c.conflict {
			t.Errorf("%s: error %v, result %q", name, err, result)
		}
	}
}

func TestRepeatedBatchAppliesOnce(t *testing.T) {
	j, _ := openFolder(t, t.TempDir())
	batch := Batch{ID: "once", Writes: []Write{{Key: "k", Value: []byte("1")}}}
	first, err := j.Commit(t.Context(), batch)
	check(t, err)
	put(t, j, "k", "2")
	again, err := j.Commit(t.Context(), batch)
	check(t, err)
	if again != first || number(j.View(), "k") != 2 || !j.View().Committed("once") {
		t.Fatalf("indexes %d and %d, value %d", first, again, number(j.View(), "k"))
	}
}

func TestConcurrentUpdatesLoseNothing(t *testing.T) {
	j, _ := openFolder(t, t.TempDir())
	before := j.View()
	var group sync.WaitGroup
	for range 40 {
		group.Go(func() {
			if err := j.Update(t.Context(), func(txn *Txn) error { add(txn, "n", 1); return nil }); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if number(j.View(), "n") != 40 || number(before, "n") != 0 {
		t.Fatalf("now %d, in the old view %d", number(j.View(), "n"), number(before, "n"))
	}
}

// Fault scenario 14.
func TestDamageInMidLogIsReported(t *testing.T) {
	path := t.TempDir()
	j, stop := openFolder(t, path)
	put(t, j, "k", "the-precious-value")
	put(t, j, "later", "v")
	stop()
	file := filepath.Join(path, "journal", "log.db")
	data, err := os.ReadFile(file)
	check(t, err)
	check(t, os.WriteFile(file, bytes.ReplaceAll(data, []byte("precious"), []byte("previous")), 0o600))
	dir, err := datadir.Open(path)
	check(t, err)
	defer dir.Close()
	if _, err := Open(t.Context(), Config{Dir: dir}); err == nil || !strings.Contains(err.Error(), "fails its checksum") {
		t.Fatalf("got %v", err)
	}
}

func BenchmarkOpenNewFolder(b *testing.B) {
	for b.Loop() {
		_, stop := openFolder(b, b.TempDir())
		stop()
	}
}

func BenchmarkCommit(b *testing.B) {
	j, _ := openFolder(b, b.TempDir())
	for b.Loop() {
		put(b, j, "k", "v")
	}
}

func BenchmarkSync(b *testing.B) {
	j, _ := openFolder(b, b.TempDir())
	for b.Loop() {
		_, err := j.Sync(b.Context())
		check(b, err)
	}
}

// Fault scenario 14. A commit ends by writing one of bbolt's two header pages, which is where a torn write can show.
func TestATornLastCommitIsDroppedWhole(t *testing.T) {
	path := t.TempDir()
	file := filepath.Join(path, "journal", "log.db")
	j, stop := openFolder(t, path)
	put(t, j, "k/kept", "1")
	before, err := os.ReadFile(file)
	check(t, err)
	_, err = j.Commit(t.Context(), Batch{Writes: []Write{{Key: "k/a"}, {Key: "k/b"}}})
	check(t, err)
	stop()
	torn, err := os.ReadFile(file)
	check(t, err)
	for page := range 2 {
		const halfOfHeader = 70
		at := page*os.Getpagesize() + halfOfHeader
		copy(torn[at:], before[at:at+halfOfHeader])
	}
	check(t, os.WriteFile(file, torn, 0o600))
	j, _ = openFolder(t, path)
	if got := contents(j.View(), "k/"); !maps.Equal(got, map[string]string{"k/kept": "1"}) {
		t.Fatalf("got %v", got)
	}
}

// Fault scenario 14.
func TestADamagedCheckpointIsNeverLoaded(t *testing.T) {
	path := t.TempDir()
	j, stop := openFolder(t, path)
	for _, value := range []string{"the-older-value", "the-newer-value"} {
		put(t, j, "k", value)
		check(t, j.Checkpoint())
	}
	stop()
	checkpoints, _ := filepath.Glob(filepath.Join(path, "journal", "snapshots", "*", "state.bin"))
	for _, file := range checkpoints {
		data, err := os.ReadFile(file)
		check(t, err)
		check(t, os.WriteFile(file, bytes.ReplaceAll(data, []byte("newer"), []byte("wrong")), 0o600))
	}
	j, _ = openFolder(t, path)
	if got, _ := j.View().Get("k"); string(got) != "the-newer-value" || len(checkpoints) != 2 {
		t.Fatalf("got %q from %d checkpoints", got, len(checkpoints))
	}
}
