package engine

import (
	"log/slog"
	"strings"
	"testing"

	"skep/dfs"
	"skep/engine/storage"
	"skep/exec/column"
	"skep/exec/job"
	"skep/exec/program"
	"skep/exec/vector"
	"skep/internal/auth"
	"skep/internal/journal"
	"skep/internal/memory"
	"skep/internal/vfs"
	"skep/mrruntime"
	"skep/sql/sqlerr"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newEngine starts a warehouse that lives in memory.
func newEngine(t testing.TB) *Engine { return newEngineWithScratch(t, nil) }

func newEngineWithScratch(t testing.TB, scratch *vfs.Memory) *Engine {
	e, _ := newEngineAndWorker(t, scratch)
	return e
}

type testWorker struct {
	kind  *job.Kind
	cache *column.Cache
}

func newEngineAndWorker(t testing.TB, scratch *vfs.Memory) (*Engine, testWorker) {
	j := must(journal.OpenInMemory())
	t.Cleanup(func() { j.Close() })
	fs := must(dfs.OpenInMemory(j))
	t.Cleanup(fs.Close)
	must(auth.NewUsers(j).Create(t.Context(), auth.Principal{Name: auth.Administrator, Admin: true}, "password"))
	budget := memory.NewBudget(1 << 30)
	cache := column.NewCache(budget)
	kind := job.NewKind(storage.NewStore(fs.Client(), j.Node()), cache, program.NewHost(t.TempDir(), nil))
	cluster := must(mrruntime.NewLocal(mrruntime.LocalConfig{Kinds: map[string]mrruntime.Kind{job.KindName: kind}, Budget: budget, Slots: 4, Disk: scratch}))
	t.Cleanup(cluster.Close)
	logger := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	return must(New(t.Context(), Config{Journal: j, FS: fs.FS, Cluster: cluster, WorkerMemory: budget.Limit, Logger: logger})), testWorker{kind, cache}
}

type testSession struct {
	*Session
	t       testing.TB
	notices []string
}

func connect(t testing.TB, e *Engine, user string, settings map[string]string) *testSession {
	s := &testSession{t: t}
	s.Session = must(e.Connect(Client{
		Principal: auth.Principal{Name: user, Admin: user == auth.Administrator}, Settings: settings,
		Notify: func(notice *sqlerr.Error) { s.notices = append(s.notices, notice.Message) },
	}))
	t.Cleanup(s.Close)
	return s
}

// try runs a script and returns its last result: a line a row, with tabs between the values.
func (s *testSession) try(script string) (lines []string, err error) {
	s.notices = nil
	err = s.Run(s.t.Context(), script, func(result *Result) error {
		lines = nil
		return result.Stream(func(batch *vector.Batch) error {
			for row := range batch.Len {
				cells := make([]string, len(batch.Columns))
				for i, v := range batch.Columns {
					if cells[i] = result.Style.Format(result.Columns[i].Type, v.Value(row)); cells[i] == "" {
						cells[i] = "(empty)"
					}
				}
				lines = append(lines, strings.Join(cells, "\t"))
			}
			return nil
		})
	})
	return lines, err
}

func (s *testSession) run(script string) string {
	s.t.Helper()
	lines, err := s.try(script)
	if err != nil {
		s.t.Fatalf("%s: %v", script, err)
	}
	return strings.Join(lines, "\n")
}
