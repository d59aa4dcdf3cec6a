package vfs

import (
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// Op is a kind of disk operation.
type Op string

// The operations that a Memory disk can be made to fail.
const (
	OpCreate Op = "create"
	OpOpen   Op = "open"
	OpRead   Op = "read"
	OpWrite  Op = "write"
	OpSync   Op = "sync"
	OpRemove Op = "remove"
	OpRename Op = "rename"
	OpList   Op = "list"
)

const memoryCapacity = 1 << 40

// Memory is a simulated disk that can fail and lose power.
type Memory struct {
	mu    sync.Mutex
	root  *node
	fault func(Op, string) error
}

// node is a file or, if it has children, a folder. The synced fields are what survives a crash.
type node struct {
	data, syncedData         []byte
	children, syncedChildren map[string]*node
}

// NewMemory returns an empty disk.
func NewMemory() *Memory { return &Memory{root: &node{children: map[string]*node{}}} }

// SetFault has every operation ask fault first, and fail with its error. Nil mends the disk.
func (m *Memory) SetFault(fault func(op Op, name string) error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.fault = fault
}

// AfterCrash returns the disk as a power cut would leave it now: without unsynced data or names.
func (m *Memory) AfterCrash() *Memory {
	m.mu.Lock()
	defer m.mu.Unlock()
	return &Memory{root: m.root.survivor()}
}

func (n *node) survivor() *node {
	left := &node{data: slices.Clone(n.syncedData), syncedData: n.syncedData}
	if n.children != nil {
		left.children = map[string]*node{}
		for name, child := range n.syncedChildren {
			left.children[name] = child.survivor()
		}
		left.syncedChildren = maps.Clone(left.children)
	}
	return left
}

func (m *Memory) do(op Op, name string, action func() error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	var err error
	if m.fault != nil {
		err = m.fault(op, name)
	}
	if err == nil {
		err = action()
	}
	if err != nil {
		return &fs.PathError{Op: string(op), Path: name, Err: err}
	}
	return nil
}

func (m *Memory) find(name string) *node {
	at := m.root
	for part := range strings.SplitSeq(filepath.Clean(name), "/") {
		if at != nil && part != "" && part != "." {
			at = at.children[part]
		}
	}
	return at
}

func (m *Memory) with(op Op, name string, action func(*node) error) error {
	return m.do(op, name, func() error {
		if found := m.find(name); found != nil {
			return action(found)
		}
		return fs.ErrNotExist
	})
}

func (m *Memory) link(name string, child *node) error {
	parent := m.find(filepath.Dir(name))
	if parent == nil || parent.children == nil {
		return fs.ErrNotExist
	}
	parent.children[filepath.Base(name)] = child
	return nil
}

func (m *Memory) unlink(name string) {
	if parent := m.find(filepath.Dir(name)); parent != nil {
		delete(parent.children, filepath.Base(name))
	}
}

func (m *Memory) Create(name string) (File, error) {
	file := &memoryFile{m, name, &node{}}
	return file, m.do(OpCreate, name, func() error { return m.link(name, file.node) })
}

func (m *Memory) Open(name string) (File, error) {
	file := &memoryFile{disk: m, name: name}
	return file, m.with(OpOpen, name, func(found *node) error { file.node = found; return nil })
}

func (m *Memory) Modify(name string) (File, error) { return m.Open(name) }

func (m *Memory) Remove(name string) error {
	return m.with(OpRemove, name, func(found *node) error {
		if len(found.children) > 0 {
			return syscall.ENOTEMPTY
		}
		m.unlink(name)
		return nil
	})
}

func (m *Memory) RemoveAll(name string) error {
	return m.do(OpRemove, name, func() error { m.unlink(name); return nil })
}

func (m *Memory) Rename(from, to string) error {
	return m.with(OpRename, from, func(found *node) error {
		err := m.link(to, found)
		if err == nil {
			m.unlink(from)
		}
		return err
	})
}

func (m *Memory) Mkdir(name string) error {
	return m.do(OpCreate, name, func() error {
		if m.find(name) != nil {
			return fs.ErrExist
		}
		return m.link(name, &node{children: map[string]*node{}})
	})
}

func (m *Memory) List(dir string) (names []string, err error) {
	err = m.with(OpList, dir, func(found *node) error { names = slices.Sorted(maps.Keys(found.children)); return nil })
	return names, err
}

func (m *Memory) SyncDir(dir string) error {
	return m.with(OpSync, dir, func(found *node) error { found.syncedChildren = maps.Clone(found.children); return nil })
}

func (m *Memory) Space(string) (Space, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return Space{Total: memoryCapacity, Free: memoryCapacity - m.root.usage()}, nil
}

func (n *node) usage() int64 {
	total := int64(len(n.data))
	for _, child := range n.children {
		total += child.usage()
	}
	return total
}

type memoryFile struct {
	disk *Memory
	name string
	node *node
}

func (f *memoryFile) ReadAt(buffer []byte, offset int64) (n int, err error) {
	err = f.disk.do(OpRead, f.name, func() error {
		n = copy(buffer, f.node.data[min(int(offset), len(f.node.data)):])
		return nil
	})
	if err == nil && n < len(buffer) {
		err = io.EOF
	}
	return n, err
}

func (f *memoryFile) WriteAt(data []byte, offset int64) (n int, err error) {
	err = f.disk.do(OpWrite, f.name, func() error {
		f.node.resize(max(len(f.node.data), int(offset)+len(data)))
		n = copy(f.node.data[offset:], data)
		return nil
	})
	return n, err
}

func (n *node) resize(size int) {
	n.data = append(n.data, make([]byte, max(0, size-len(n.data)))...)[:size]
}

func (f *memoryFile) Truncate(size int64) error {
	return f.disk.do(OpWrite, f.name, func() error { f.node.resize(int(size)); return nil })
}

func (f *memoryFile) Size() (size int64, err error) {
	err = f.disk.do(OpRead, f.name, func() error { size = int64(len(f.node.data)); return nil })
	return size, err
}

func (f *memoryFile) Sync() error {
	return f.disk.do(OpSync, f.name, func() error { f.node.syncedData = slices.Clone(f.node.data); return nil })
}

func (*memoryFile) StartSync(_, _ int64) {}
func (*memoryFile) Close() error         { return nil }
