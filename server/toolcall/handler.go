package toolcall

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"skep/dfs"
	"skep/dfs/webhdfs"
	"skep/internal/auth"
	"skep/internal/tool"
	"skep/sql/sqlerr"
)

// Handler serves the paths under Prefix.
type Handler struct {
	Tools        map[string]tool.Tool
	FS           *dfs.FS
	Authenticate webhdfs.Authenticate

	running sync.RWMutex
}

// Wait returns when the calls that have begun have cleaned up. Close the listener and its connections first.
func (h *Handler) Wait() {
	h.running.Lock()
	defer h.running.Unlock()
}

func (h *Handler) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	h.running.RLock()
	defer h.running.RUnlock()
	name := strings.TrimPrefix(request.URL.Path, Prefix)
	who, err := h.Authenticate(request)
	if err == nil && (h.Tools[name] == nil || request.Method != http.MethodPost) {
		err = fmt.Errorf("%w: there is no tool at %s %s", dfs.ErrInvalid, request.Method, request.URL.Path)
	}
	if err != nil {
		webhdfs.WriteError(response, err)
		return
	}
	response.Header().Set("Content-Type", "application/x-ndjson")
	out := &frameWriter{response: response}
	err = h.run(request.Context(), h.Tools[name], who, request.Body, out)
	// A client that is still sending would miss the answer.
	_, _ = io.Copy(io.Discard, request.Body)
	last := frame{Exit: new(tool.Status(err))}
	if err != nil {
		last.Stderr = fmt.Appendf(nil, "%s: %s\n", name, Describe(err))
	}
	_ = out.write(last) // Only a client that has gone makes this fail.
}

// Describe gives an error's message with the detail and the hint that it may carry.
func Describe(err error) string {
	text := err.Error()
	if cause, ok := errors.AsType[*sqlerr.Error](err); ok {
		for _, more := range []string{cause.Detail, cause.Hint} {
			if !strings.Contains(text, more) {
				text += "\n" + more
			}
		}
	}
	return text
}

func (h *Handler) run(ctx context.Context, program tool.Tool, who dfs.Principal, body io.Reader, out *frameWriter) error {
	files := newStaging(h.FS, who, body)
	asked, err := files.readRequest()
	if err != nil {
		return err
	}
	if err := program.Check(asked.Args); err != nil {
		return err
	}
	call := tool.Call{
		Args:   asked.Args,
		Stdout: writerFunc(func(data []byte) error { return out.write(frame{Stdout: data}) }),
		Stderr: writerFunc(func(data []byte) error { return out.write(frame{Stderr: data}) }),
	}
	if call.User, err = auth.Lookup(h.FS.Journal().View(), who.Name); err != nil {
		return err
	}
	if len(asked.Files) > 0 {
		defer files.remove(context.WithoutCancel(ctx))
		if call.Files, err = files.receive(ctx, asked.Files); err != nil {
			return err
		}
	}
	// The server notices that a client has gone only once it has read the whole request.
	if _, err := io.Copy(io.Discard, body); err != nil {
		return err
	}
	_, err = program.Run(ctx, call)
	return err
}

type frameWriter struct {
	mu       sync.Mutex
	response http.ResponseWriter
}

func (w *frameWriter) write(next frame) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return cmp.Or(json.NewEncoder(w.response).Encode(next), http.NewResponseController(w.response).Flush())
}

type writerFunc func([]byte) error

func (f writerFunc) Write(data []byte) (int, error) {
	if err := f(data); err != nil {
		return 0, err
	}
	return len(data), nil
}
