// Package rest is Oozie's REST API, in its versions 1 and 2. Who asks comes from the login, never from user.name.
package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"skep/dfs"
	"skep/internal/audit"
	"skep/internal/auth"
	"skep/internal/journal"
	"skep/sql/sqlerr"
	"skep/workflow/app"
	"skep/workflow/core"
	"skep/workflow/oozie"
)

// Prefix starts the API's paths.
const Prefix = "/oozie/"

// The headers in which an error travels.
const (
	codeHeader    = "oozie-error-code"
	messageHeader = "oozie-error-message"
)

// Failure is the body of an error.
type Failure struct {
	Message string `json:"errorMessage"`
	Status  int    `json:"httpStatusCode"`
}

// Handler serves the API.
type Handler struct {
	Service      *oozie.Service
	Authenticate func(*http.Request) (dfs.Principal, error)
	// Audit may be nil.
	Audit *audit.Log
}

// call is one request of a user who has logged in.
type call struct {
	*oozie.Service
	ctx      context.Context
	response http.ResponseWriter
	body     io.Reader
	query    url.Values
	who      auth.Principal
	view     *journal.View
	// id is what follows /job/, or the job that the call has made.
	id string
}

var routes = map[string]func(*call) error{
	"GET admin": (*call).admin, "GET jobs": (*call).listJobs, "POST jobs": (*call).submit, "PUT jobs": (*call).commandAll,
	"GET job": (*call).show, "PUT job": (*call).command, "GET sla": (*call).listSLAs, "POST validate": (*call).validate,
}

func (h Handler) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	response.Header().Set("X-Content-Type-Options", "nosniff")
	parts := append(strings.FieldsFunc(strings.TrimPrefix(request.URL.Path, Prefix), func(c rune) bool { return c == '/' }), "", "", "")
	c := &call{Service: h.Service, ctx: request.Context(), response: response, body: request.Body, query: request.URL.Query(), id: parts[2]}
	// Oozie's client asks both of these before it logs in.
	if request.Method == http.MethodOptions {
		return
	}
	if parts[0] == "versions" {
		_ = answer(c, []int{0, 1, 2}) // The client has gone.
		return
	}
	login, err := h.Authenticate(request)
	if err != nil {
		response.Header().Set("WWW-Authenticate", `Basic realm="skep"`)
		refuse(response, http.StatusUnauthorized, "E0508", err)
		return
	}
	route := routes[request.Method+" "+parts[1]]
	if route == nil || parts[0] != "v0" && parts[0] != "v1" && parts[0] != "v2" {
		refuse(response, http.StatusNotFound, "E0301", fmt.Errorf("there is no %s %s", request.Method, request.URL.Path))
		return
	}
	if c.view, err = h.Service.Journal.Sync(c.ctx); err == nil {
		c.who, err = auth.Lookup(c.view, login.Name)
	}
	if err == nil {
		err = route(c)
	}
	if request.Method != http.MethodGet && parts[1] != "validate" || sqlerr.HasCode(err, sqlerr.InsufficientPrivilege) {
		h.record(request, c, err)
	}
	if err != nil {
		status, code := classify(err)
		refuse(response, status, code, err)
	}
}

func (h Handler) record(request *http.Request, c *call, err error) {
	entry := audit.Entry{Event: audit.Statement, User: c.who.Name, Outcome: audit.OK, From: request.RemoteAddr}
	entry.Statement = strings.TrimSpace(fmt.Sprintf("OOZIE %s %s", cmp.Or(c.query.Get("action"), c.query.Get("show"), "submit"), c.id))
	if err != nil {
		if entry.Outcome, entry.Code = audit.Failed, sqlerr.From(err).Code; entry.Code == sqlerr.InsufficientPrivilege {
			entry.Outcome = audit.Denied
		}
	}
	h.Audit.Record(entry)
}

func classify(err error) (status int, code string) {
	switch sqlerr.From(err).Code {
	case sqlerr.InsufficientPrivilege:
		return http.StatusUnauthorized, "E0508"
	case sqlerr.UndefinedObject:
		return http.StatusBadRequest, "E0604"
	case sqlerr.ObjectNotInPrerequisiteState:
		return http.StatusBadRequest, "E1100"
	case sqlerr.ConnectionFailure, sqlerr.AdminShutdown:
		return http.StatusServiceUnavailable, "E0002"
	}
	if errors.Is(err, dfs.ErrNotFound) {
		return http.StatusBadRequest, "E0504"
	}
	return http.StatusBadRequest, "E0701"
}

func refuse(response http.ResponseWriter, status int, code string, err error) {
	message := code + ": " + err.Error()
	response.Header().Set(codeHeader, code)
	response.Header().Set(messageHeader, core.Shorten(strings.Join(strings.FieldsFunc(message, func(c rune) bool { return c < ' ' || c == 0x7f }), "; "), 2000))
	response.Header().Set("Content-Type", "application/json;charset=UTF-8")
	response.WriteHeader(status)
	_ = json.NewEncoder(response).Encode(Failure{message, status}) // The client has gone.
}

func answer[T any](c *call, document T) error { return answerWith(c, http.StatusOK, document) }

func answerWith[T any](c *call, status int, document T) error {
	c.response.Header().Set("Content-Type", "application/json;charset=UTF-8")
	c.response.WriteHeader(status)
	return json.NewEncoder(c.response).Encode(document)
}

// answerText sends users' files as plain text, so that no browser runs what they hold.
func (c *call) answerText(text string) error {
	c.response.Header().Set("Content-Type", "text/plain;charset=UTF-8")
	_, err := io.WriteString(c.response, text)
	return err
}

func badParameter(name, value string) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for the parameter %s: %q", name, value)
}

func (c *call) read(limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(c.body, limit+1))
	if int64(len(data)) > limit {
		err = sqlerr.New(sqlerr.ProgramLimitExceeded, "the request is larger than %d MiB", limit>>20)
	}
	return data, err
}

// properties reads the request's <configuration>, which may be missing.
func (c *call) properties() (app.Properties, error) {
	data, err := c.read(2 * app.MaxPropertiesBytes)
	if len(data) == 0 || err != nil {
		return app.Properties{}, err
	}
	return app.ParseConfiguration(data)
}

func (c *call) admin() error {
	switch c.id {
	case "status":
		return answer(c, map[string]string{"systemMode": "NORMAL"})
	case "build-version":
		return answer(c, map[string]string{"buildVersion": "5.2.1-skep"})
	}
	return sqlerr.Unsupported("admin/" + c.id)
}
