package server

import (
	"context"
	"net/http"
	"time"

	"skep/engine/storage"
	"skep/exec/column"
	"skep/exec/job"
	"skep/exec/program"
	"skep/internal/tool"
	"skep/mapreduce/streaming"
	"skep/mrruntime"
	"skep/pig"
	"skep/server/cluster"
	"skep/server/jobs"
	"skep/server/node"
	"skep/server/toolcall"
	"skep/transfer/distcp"
	"skep/transfer/sqoop"
	"skep/workflow/action"
)

// sweepEvery is how often a worker asks which of the files in its caches are outdated.
const sweepEvery = 5 * time.Second

// jobKinds is the table of what a worker can run.
func jobKinds(parts node.KindParts) map[string]mrruntime.Kind {
	store := storage.NewStore(parts.Files, parts.Network)
	programs := program.NewHost(parts.Dir.Path("programs"), store)
	kinds := map[string]mrruntime.Kind{}
	queries := job.NewKind(store, column.NewCache(parts.Budget), programs)
	parts.Every(sweepEvery, func(ctx context.Context) {
		queries.Sweep(ctx, store.Outdated)
		programs.Sweep(ctx, store.Outdated)
	})
	kinds[job.KindName] = queries
	kinds[streaming.KindName] = streaming.Kind{Store: store, Programs: programs}
	kinds[distcp.KindName] = distcp.NewKind(store)
	kinds[sqoop.KindName] = sqoop.NewKind(store)
	kinds[action.KindName] = action.Kind{Programs: programs}
	return kinds
}

// openTools fills the table of a master's tools, by the name of their command.
func (s *Server) openTools(context.Context) error {
	s.tools = map[string]tool.Tool{}
	s.tools["streaming"] = &streaming.Tool{
		FS: s.node.FS, Store: storage.NewStore(s.node.FS.Client(), s.node.RPC), Cluster: s.node.Cluster, WorkerMemory: s.node.WorkerMemory,
	}
	s.tools["pig"] = pig.Tool{Engine: s.engine, FS: s.node.FS}
	s.tools["job"] = jobs.Command{Cluster: s.node.Cluster}
	s.engine.AddSystemTables(jobs.Tables(s.node.Cluster)...)
	s.engine.AddSystemTables(cluster.Tables(s.node.FS, s.node.Cluster)...)
	s.tools["sqoop"] = sqoop.Tool{Engine: s.engine, FS: s.node.FS, Cluster: s.node.Cluster}
	s.tools["distcp"] = distcp.Tool{FS: s.node.FS, Cluster: s.node.Cluster, DataFolder: s.config.Data}
	return nil
}

func (s *Server) toolHandler() http.Handler {
	handler := &toolcall.Handler{Tools: s.tools, FS: s.node.FS, Authenticate: s.authenticate}
	s.onClose(handler.Wait)
	return http.NewCrossOriginProtection().Handler(handler)
}
