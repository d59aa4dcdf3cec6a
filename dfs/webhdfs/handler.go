package webhdfs

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"skep/dfs"
)

// Authenticate says who sent a request. It wraps ErrLogin if the login is missing or wrong.
type Authenticate func(*http.Request) (dfs.Principal, error)

// Handler serves the paths under Prefix.
type Handler struct {
	FS           *dfs.FS
	Authenticate Authenticate
}

// operation answers with JSON, or returns nil after writing its own response.
type operation struct {
	method string
	run    func(*request) (*Answer, error)
	// twoStep operations first redirect, as Hadoop's do to a DataNode. Clients rely on it.
	twoStep bool
}

var operations = map[string]operation{
	"OPEN":                  {http.MethodGet, open, true},
	"GETFILECHECKSUM":       {http.MethodGet, getFileChecksum, true},
	"GETFILESTATUS":         {http.MethodGet, getFileStatus, false},
	"LISTSTATUS":            {http.MethodGet, listStatus, false},
	"LISTSTATUS_BATCH":      {http.MethodGet, listStatusBatch, false},
	"GLOBSTATUS":            {http.MethodGet, globStatus, false},
	"GETCONTENTSUMMARY":     {http.MethodGet, getContentSummary, false},
	"GETFILEBLOCKLOCATIONS": {http.MethodGet, getFileBlockLocations, false},
	"GETHOMEDIRECTORY":      {http.MethodGet, getHomeDirectory, false},
	"GETSTATUS":             {http.MethodGet, getStatus, false},
	"CREATE":                {http.MethodPut, create, true},
	"MKDIRS":                {http.MethodPut, mkdirs, false},
	"RENAME":                {http.MethodPut, rename, false},
	"SETPERMISSION":         {http.MethodPut, setPermission, false},
	"SETOWNER":              {http.MethodPut, setOwner, false},
	"SETREPLICATION":        {http.MethodPut, setReplication, false},
	"SETTIMES":              {http.MethodPut, setTimes, false},
	"APPEND":                {http.MethodPost, appendTo, true},
	"CONCAT":                {http.MethodPost, concat, false},
	"TRUNCATE":              {http.MethodPost, truncate, false},
	"EXPUNGE":               {http.MethodPost, expunge, false},
	"DELETE":                {http.MethodDelete, remove, false},
}

// request is one operation. Its parameters keep the first error in reading them, for check to return.
type request struct {
	ctx        context.Context
	fs         *dfs.FS
	who        dfs.Principal
	path       string
	http       *http.Request
	response   http.ResponseWriter
	parameters map[string]string
	invalid    error
}

func (h Handler) ServeHTTP(response http.ResponseWriter, httpRequest *http.Request) {
	response.Header().Set("X-Content-Type-Options", "nosniff")
	answer, err := h.serve(response, httpRequest)
	if err != nil {
		WriteError(response, err)
	} else if answer != nil {
		writeJSON(response, http.StatusOK, answer)
	}
}

// WriteError answers with a RemoteException.
func WriteError(response http.ResponseWriter, err error) {
	exception, status := asException(err)
	if status == http.StatusUnauthorized {
		response.Header().Set("WWW-Authenticate", `Basic realm="skep", charset="UTF-8"`)
	}
	writeJSON(response, status, &Answer{RemoteException: exception})
}

func writeJSON(response http.ResponseWriter, status int, answer *Answer) {
	response.Header().Set("Content-Type", "application/json")
	response.WriteHeader(status)
	encoder := json.NewEncoder(response)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(answer) // Only a client that has gone makes this fail.
}

func (h Handler) serve(response http.ResponseWriter, httpRequest *http.Request) (*Answer, error) {
	who, err := h.Authenticate(httpRequest)
	if err != nil {
		return nil, err
	}
	r := &request{ctx: httpRequest.Context(), fs: h.FS, who: who, http: httpRequest, response: response, parameters: map[string]string{}}
	path, ok := strings.CutPrefix(httpRequest.URL.Path, Prefix)
	if r.path, err = dfs.Resolve("/"+path, who.Name); err != nil || !ok {
		return nil, cmp.Or(err, error(dfs.ErrNotFound))
	}
	query, err := url.ParseQuery(httpRequest.URL.RawQuery)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", dfs.ErrInvalid, err)
	}
	for name, values := range query {
		r.parameters[strings.ToLower(name)] = values[0]
	}
	if proxied := r.parameters["doas"]; proxied != "" && proxied != who.Name {
		return nil, fmt.Errorf("%w: %s cannot act as %s", dfs.ErrPermission, who.Name, proxied)
	}
	op := operations[strings.ToUpper(r.parameters["op"])]
	if op.method != httpRequest.Method {
		return nil, fmt.Errorf(`%w: %q is not a value of the parameter "op" for %s`, dfs.ErrInvalid, r.parameters["op"], httpRequest.Method)
	}
	if op.twoStep && !r.flag("data", false) {
		return r.redirect()
	}
	return op.run(r)
}

func (r *request) redirect() (*Answer, error) {
	silent := r.flag("noredirect", false)
	if r.invalid != nil {
		return nil, r.invalid
	}
	// Refusals that need no data come now, as they do from a NameNode.
	var err error
	if r.http.Method == http.MethodPut {
		var options dfs.CreateOptions
		if options, err = r.createOptions(); err == nil {
			err = r.fs.CheckCreate(r.ctx, r.who, r.path, options)
		}
	} else if tree, _, missing := r.stat(); missing != nil || r.http.Method != http.MethodGet {
		err = missing
	} else {
		_, err = tree.File(r.path)
	}
	if err != nil {
		return nil, err
	}
	query := url.Values{}
	for name, value := range r.parameters {
		query.Set(name, value)
	}
	query.Set("op", strings.ToUpper(r.parameters["op"]))
	query.Set("data", "true")
	query.Del("noredirect")
	location := url.URL{Scheme: "http", Host: r.http.Host, Path: Prefix + r.path, RawQuery: query.Encode()}
	if r.http.TLS != nil {
		location.Scheme = "https"
	}
	if silent {
		return &Answer{Location: location.String()}, nil
	}
	r.response.Header().Set("Location", location.String())
	r.response.WriteHeader(http.StatusTemporaryRedirect)
	return nil, nil
}

func (r *request) reject(name string) {
	r.invalid = cmp.Or(r.invalid, fmt.Errorf("%w: %q is not a value of the parameter %q", dfs.ErrInvalid, r.parameters[name], name))
}

func (r *request) flag(name string, absent bool) bool {
	switch strings.ToLower(r.parameters[name]) {
	case "":
		return absent
	case "true":
		return true
	case "false":
	default:
		r.reject(name)
	}
	return false
}

func (r *request) number(name string, absent, least int64) int64 {
	if r.parameters[name] == "" {
		return absent
	}
	value, err := strconv.ParseInt(r.parameters[name], 10, 64)
	if err != nil || value < least {
		r.reject(name)
	}
	return value
}

func (r *request) mode(absent dfs.Mode) dfs.Mode {
	if r.parameters["permission"] == "" {
		return absent
	}
	mode, err := strconv.ParseUint(r.parameters["permission"], 8, 10)
	if err != nil {
		r.reject("permission")
	}
	return dfs.Mode(mode)
}

func (r *request) required(name string) string {
	if r.parameters[name] == "" {
		r.reject(name)
	}
	return r.parameters[name]
}

// update commits a change, unless a parameter was wrong.
func (r *request) update(change func(*dfs.Editor) error) error {
	if r.invalid != nil {
		return r.invalid
	}
	return r.fs.Update(r.ctx, r.who, change)
}
