package console

import (
	"mime"
	"net/http"
	"net/url"
	"path"

	"skep/dfs"
	"skep/dfs/webhdfs"
)

func (c *Console) listFolder(call *call) error {
	given, err := readJSON[struct{ Path, After string }](call.request)
	if err == nil {
		c.askWebHDFS(call, given.Path, url.Values{"op": {"LISTSTATUS_BATCH"}, "startAfter": {given.After}})
	}
	return err
}

// sendFile answers a form. The file is never shown as a page, which would run as the console.
func (c *Console) sendFile(call *call) error {
	name, query := call.request.PostFormValue("path"), url.Values{"op": {"OPEN"}, "data": {"true"}}
	if length := call.request.PostFormValue("length"); length != "" {
		query.Set("length", length)
	}
	call.response.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(name)}))
	c.askWebHDFS(call, name, query)
	return nil
}

// askWebHDFS leaves permissions and errors to the handler that every other client of files meets.
func (c *Console) askWebHDFS(call *call, name string, query url.Values) {
	request := call.request.Clone(call.ctx)
	request.Method, request.URL = http.MethodGet, &url.URL{Path: webhdfs.Prefix + "/" + name, RawQuery: query.Encode()}
	who := dfs.As(call.who)
	webhdfs.Handler{FS: c.config.FS, Authenticate: func(*http.Request) (dfs.Principal, error) { return who, nil }}.ServeHTTP(call.response, request)
}
