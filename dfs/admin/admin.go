// Package admin is "skep dfsadmin" and "skep fsck". Both run on a master, and the client only relays their output.
package admin

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"skep/dfs"
	"skep/dfs/webhdfs"
)

// Prefix is where the tools are served, each under its name.
const Prefix = "/admin/v1/"

// A tool's standard output is the body of the response, and the rest comes in trailers.
const (
	exitTrailer  = "Skep-Exit"
	errorTrailer = "Skep-Error"
)

const exitFailed = 255

// session is one run of a tool.
type session struct {
	ctx context.Context
	fs  *dfs.FS
	who dfs.Principal
	out io.Writer
	// exit is the code if the tool returns no error.
	exit int
}

func (s *session) printf(format string, args ...any) { fmt.Fprintf(s.out, format, args...) }

var tools = map[string]func(*session, []string) error{"dfsadmin": dfsadmin, "fsck": fsck}

// Handler serves the paths under Prefix.
type Handler struct {
	FS           *dfs.FS
	Authenticate webhdfs.Authenticate
}

func (h Handler) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	who, err := h.Authenticate(request)
	tool := tools[strings.TrimPrefix(request.URL.Path, Prefix)]
	if err == nil && (tool == nil || request.Method != http.MethodPost) {
		err = fmt.Errorf("%w: the tools are POST %sdfsadmin and %sfsck", dfs.ErrInvalid, Prefix, Prefix)
	}
	if err != nil {
		webhdfs.WriteError(response, err)
		return
	}
	header := response.Header()
	header.Set("Content-Type", "text/plain; charset=utf-8")
	header.Set("Trailer", exitTrailer+", "+errorTrailer)
	response.WriteHeader(http.StatusOK)
	out := bufio.NewWriter(response)
	s := &session{ctx: request.Context(), fs: h.FS, who: who, out: out}
	if err := errors.Join(tool(s, request.URL.Query()["arg"]), out.Flush()); err != nil {
		s.exit = exitFailed
		header.Set(errorTrailer, url.QueryEscape(err.Error()))
	}
	header.Set(exitTrailer, strconv.Itoa(s.exit))
}

// Run runs a tool on a master, and returns its exit code.
func Run(ctx context.Context, client *webhdfs.Client, tool string, args []string, stdout, stderr io.Writer) int {
	response, err := client.Send(ctx, http.MethodPost, Prefix+tool, url.Values{"arg": args}, nil)
	if err == nil {
		defer response.Body.Close()
		_, err = io.Copy(stdout, response.Body)
	}
	if err != nil {
		fmt.Fprintf(stderr, "%s: %v\n", tool, err)
		return exitFailed
	}
	if message, _ := url.QueryUnescape(response.Trailer.Get(errorTrailer)); message != "" {
		fmt.Fprintln(stderr, message)
	}
	exit, err := strconv.Atoi(response.Trailer.Get(exitTrailer))
	if err != nil {
		fmt.Fprintf(stderr, "%s: the answer of %s has no exit code\n", tool, client.Server)
		return exitFailed
	}
	return exit
}
