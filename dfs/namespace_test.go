package dfs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"skep/internal/journal"
	"skep/internal/seeds"
)

// model is a namespace as a map from path to content, where a folder's is nil.
type model map[string][]byte

func (m model) isFolder(name string) bool { data, ok := m[name]; return ok && data == nil }

func (m model) mkdirs(name string) bool {
	if _, exists := m[name]; exists || !m.mkdirs(path.Dir(name)) {
		return m.isFolder(name)
	}
	m[name] = nil
	return true
}

// move removes a subtree, and puts it back elsewhere unless to is empty.
func (m model) move(from, to string) {
	for name, data := range maps.Clone(m) {
		if Within(name, from) {
			if delete(m, name); to != "" {
				m[to+name[len(from):]] = data
			}
		}
	}
}

// step makes a random change to both, and returns whether the model took it and what the file system said.
func (m model) step(c *testCluster, random *rand.Rand) (allowed bool, err error) {
	pick := func() string {
		name := ""
		for range 1 + random.IntN(3) {
			name += "/" + string("abc"[random.IntN(3)])
		}
		return name
	}
	ctx, name, other, data := c.t.Context(), pick(), pick(), randomBytes(random.Uint64(), random.IntN(3*testBlockSize))
	old, exists := m[name]
	switch random.IntN(7) {
	case 0:
		return m.mkdirs(name), c.Update(ctx, System, func(e *Editor) error { return e.Mkdirs(name) })
	case 1, 2:
		if allowed = !m.isFolder(name) && m.mkdirs(path.Dir(name)); allowed {
			m[name] = data
		}
		return allowed, c.Create(ctx, System, name, bytes.NewReader(data), CreateOptions{Overwrite: true})
	case 3:
		if old != nil {
			m[name] = append(old[:len(old):len(old)], data...)
		}
		return old != nil, c.Append(ctx, System, name, bytes.NewReader(data))
	case 4:
		length := random.IntN(len(old) + 1)
		if old != nil {
			m[name] = old[:length]
		}
		return old != nil, c.Truncate(ctx, System, name, int64(length))
	case 5:
		_, taken := m[other]
		if allowed = exists && !taken && !Within(other, name) && m.isFolder(path.Dir(other)); allowed {
			m.move(name, other)
		}
		return allowed, c.Update(ctx, System, func(e *Editor) error { return e.Rename(name, other) })
	}
	m.move(name, "")
	return exists, c.Update(ctx, System, func(e *Editor) error { return e.Remove(name, true) })
}

func TestRandomChangesMatchAModelWhileWorkersFail(t *testing.T) {
	seeds.Each(t, 4, func(t *testing.T, random *rand.Rand) {
		c, m := newCluster(t, "a", "a", "b", "b"), model{"/": nil}
		c.edit(func(e *Editor) error { return e.SetQuota("/", Usage{Names: 1000}) })
		for step := range 120 {
			if allowed, err := m.step(c, random); allowed != (err == nil) {
				t.Fatalf("step %d: allowed %v, got %v", step, allowed, err)
			}
			if worker := c.workers[random.IntN(4)]; step%20 == 0 {
				c.kill(worker)
				c.pass(time.Duration(random.IntN(2)) * time.Hour)
				c.start(worker, worker.disk.AfterCrash())
			}
		}
		c.pass(time.Hour)
		var found []string
		blocks := 0
		check(t, c.tree().Walk("/", func(status Status) error {
			if found, blocks = append(found, status.Path), blocks+len(status.Content); !status.IsDir {
				c.expect(status.Path, m[status.Path])
			}
			return nil
		}))
		root, _ := c.tree().Stat("/")
		summary, _ := c.tree().Summarize(root)
		used, _, _ := load[Usage](c.config.Journal.View(), rootID.key(usagePrefix))
		if !slices.Equal(found, slices.Sorted(maps.Keys(m))) || used != summary.usage() || c.census().Blocks != blocks {
			t.Fatalf("paths %v; usage %v of %v; %d of %d blocks", found, used, summary, c.census().Blocks, blocks)
		}
		c.expectFullReplication()
	})
}

func TestReadsAtAnyOffset(t *testing.T) {
	j, err := journal.OpenInMemory()
	check(t, err)
	defer j.Close()
	fs, err := OpenInMemory(j)
	check(t, err)
	defer fs.Close()
	data := randomBytes(1, 11<<20+77)
	check(t, fs.Create(t.Context(), System, "/f", iotest.HalfReader(bytes.NewReader(data)), CreateOptions{Layout: Layout{BlockSize: 9<<20 + 512}}))
	file, err := fs.Open(t.Context(), System, "/f")
	check(t, err)
	defer file.Close()
	seeds.Each(t, 200, func(t *testing.T, random *rand.Rand) {
		offset, buffer := random.IntN(len(data))>>random.IntN(2)&^(511*random.IntN(2)), make([]byte, random.IntN(1<<random.IntN(24)))
		n, err := file.ReadAt(buffer, int64(offset))
		if want := data[offset:min(len(data), offset+len(buffer))]; !bytes.Equal(buffer[:n], want) || (err == nil) != (n == len(buffer)) {
			t.Fatalf("%d bytes at %d: got %d and %v", len(buffer), offset, n, err)
		}
	})
}

func TestABrokenUploadLeavesTheOldFile(t *testing.T) {
	c := newCluster(t, "a")
	c.put("/f", []byte("old"))
	for _, length := range []int{10, 100_000} {
		broken := io.MultiReader(bytes.NewReader(make([]byte, length)), iotest.ErrReader(io.ErrUnexpectedEOF))
		if err := c.Create(t.Context(), System, "/f", broken, CreateOptions{Overwrite: true}); err == nil {
			t.Fatal("it was accepted")
		}
	}
	c.pass(0)
	if c.expect("/f", []byte("old")); c.replicasOnDisk() != 1 {
		t.Fatalf("%d replicas", c.replicasOnDisk())
	}
}

func TestCrossedRenamesCannotMakeALoop(t *testing.T) {
	c := newCluster(t)
	c.edit(func(e *Editor) error { return errors.Join(e.Mkdirs("/a"), e.Mkdirs("/b")) })
	view := c.config.Journal.View()
	for i, names := range [][2]string{{"/a", "/b/a"}, {"/b", "/a/b"}} {
		txn := view.Begin()
		check(t, c.Edit(txn, System).Rename(names[0], names[1]))
		if _, err := c.config.Journal.Commit(t.Context(), txn.Batch()); errors.Is(err, journal.ErrConflict) != (i == 1) {
			t.Fatalf("rename %d: %v", i, err)
		}
	}
}

func TestTheTrashKeepsFilesForSevenDays(t *testing.T) {
	c := newCluster(t, "a")
	ann := Principal{Name: "ann"}
	c.pass(0)
	for _, name := range []string{"f", "f", "f/below"} {
		check(t, c.Create(t.Context(), ann, name, strings.NewReader(name), CreateOptions{}))
		check(t, c.Update(t.Context(), ann, func(e *Editor) error { _, err := e.Trash(name); return err }))
	}
	for day := range 9 {
		if kept := c.replicasOnDisk(); day < 8 && kept != 3 {
			t.Fatalf("day %d: %d files", day, kept)
		}
		c.pass(24 * time.Hour)
	}
	if kept := c.replicasOnDisk(); kept != 0 {
		t.Fatalf("%d files are left", kept)
	}
}

type tableGuard struct{}

func (tableGuard) CheckChange(_ journal.Reader, name string) error {
	if Within(name, "/w/t") || Within("/w/t", name) {
		return fmt.Errorf("guarded: %s", name)
	}
	return nil
}

func TestTheGuardSeesEveryChange(t *testing.T) {
	c := newCluster(t, "a")
	c.put("/w/t/f", []byte("rows"))
	c.put("/loose", []byte("rows"))
	c.SetGuard(tableGuard{})
	update := func(change func(*Editor) error) error { return c.Update(t.Context(), System, change) }
	for name, err := range map[string]error{
		"create":        c.Create(t.Context(), System, "/x/../w/t/g", strings.NewReader(""), CreateOptions{}),
		"append":        c.Append(t.Context(), System, "/w/t/f", strings.NewReader("")),
		"truncate":      c.Truncate(t.Context(), System, "/w/t/f", 0),
		"mkdirs":        update(func(e *Editor) error { return e.Mkdirs("/w/t/p=1") }),
		"remove parent": update(func(e *Editor) error { return e.Remove("/w", true) }),
		"trash":         update(func(e *Editor) error { _, err := e.Trash("/w/t/f"); return err }),
		"move in":       update(func(e *Editor) error { return e.Rename("/loose", "/w/t/g") }),
		"move parent":   update(func(e *Editor) error { return e.Rename("/w", "/v") }),
		"concatenate":   update(func(e *Editor) error { return e.Concat("/loose", []string{"/w/t/f"}) }),
	} {
		if !strings.Contains(fmt.Sprint(err), "guarded") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	check(t, update(func(e *Editor) error { return errors.Join(e.Mkdirs("/w/other"), e.Unguarded().Remove("/w/t", true)) }))
}
