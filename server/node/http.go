package node

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"skep/dfs"
	"skep/dfs/admin"
	"skep/dfs/webhdfs"
	"skep/internal/rpc"
)

const readyTimeout = 2 * time.Second

// Handler serves the node's HTTP paths. The health checks say only yes or no, and are all that needs no login.
// A node that is only a worker ignores authenticate, and has a master check its logins.
func (n *Node) Handler(authenticate webhdfs.Authenticate) http.Handler {
	if n.FS == nil {
		authenticate = n.askMasterToAuthenticate
	} else {
		loginMethod.Handle(n.RPC, func(ctx context.Context, authorization string) (dfs.Principal, error) {
			return authenticate((&http.Request{Header: http.Header{"Authorization": {authorization}}}).WithContext(ctx))
		})
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /health/live", func(response http.ResponseWriter, _ *http.Request) { fmt.Fprintln(response, "ok") })
	mux.HandleFunc("GET /health/ready", func(response http.ResponseWriter, request *http.Request) {
		if err := n.ready(request.Context()); err != nil {
			http.Error(response, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(response, "ok")
	})
	metrics := n.metricsHandler()
	mux.HandleFunc("GET /metrics", func(response http.ResponseWriter, request *http.Request) {
		if _, err := authenticate(request); err != nil {
			webhdfs.WriteError(response, err)
			return
		}
		metrics.ServeHTTP(response, request)
	})
	if n.FS == nil {
		return mux
	}
	mux.Handle(admin.Prefix, admin.Handler{FS: n.FS, Authenticate: authenticate})
	files := webhdfs.Handler{FS: n.FS, Authenticate: authenticate}
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		// WebHDFS goes round the mux, which would answer a path with "//" in it by a redirect that clients misread.
		if dfs.Within(request.URL.Path, webhdfs.Prefix) {
			files.ServeHTTP(response, request)
		} else {
			mux.ServeHTTP(response, request)
		}
	}))
}

var loginMethod = rpc.Method[string, dfs.Principal]("node.Login")

func (n *Node) askMasterToAuthenticate(request *http.Request) (who dfs.Principal, err error) {
	for _, master := range n.masters() {
		ctx, cancel := context.WithTimeout(request.Context(), readyTimeout)
		who, err = loginMethod.Call(ctx, n.RPC, master, request.Header.Get("Authorization"))
		if cancel(); !errors.Is(err, rpc.ErrUnreachable) {
			break
		}
	}
	return who, err
}

func (n *Node) ready(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	if n.Journal == nil {
		if time.Since(n.agent.LastHeard()) > n.options.Config.SilentAfter {
			return errors.New("no master answers")
		}
		return nil
	}
	if _, err := n.Journal.Sync(ctx); err != nil {
		return errors.New("the masters have no leader")
	}
	if workers, _ := n.Cluster.Capacity(); workers == 0 {
		return errors.New("no worker is live")
	}
	return nil
}
