package distcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"skep/dfs"
	"skep/dfs/webhdfs"
	"skep/engine/storage"
	"skep/exec/files"
	"skep/sql/sqlerr"
)

type login struct{ User, Password string }

// remotes holds the logins to other clusters, by scheme and host. Locations themselves hold none, so messages may show them.
type remotes map[string]login

func isRemote(location string) bool {
	return strings.HasPrefix(location, "webhdfs://") || strings.HasPrefix(location, "swebhdfs://")
}

func splitRemote(location string) (cluster, name string) {
	scheme, rest, _ := strings.Cut(location, "://")
	host, name, _ := strings.Cut(rest, "/")
	return scheme + "://" + host, path.Clean("/" + name)
}

// add notes the login in a location, and returns the location without it.
func (r remotes) add(location string, otherwise login) (string, error) {
	cluster, name := splitRemote(location)
	parsed, err := url.Parse(cluster)
	if err != nil || parsed.Host == "" {
		return "", invalid("another cluster's location must be webhdfs://[user@]host:port/path")
	}
	password, _ := parsed.User.Password()
	cluster = parsed.Scheme + "://" + parsed.Host
	known := r[cluster]
	r[cluster] = login{cmp.Or(parsed.User.Username(), known.User, otherwise.User), cmp.Or(password, known.Password, otherwise.Password)}
	return cluster + strings.TrimSuffix(name, "/"), nil
}

// namingUser says who calls in the way of a Hadoop without Kerberos. Skep goes by the login.
type namingUser string

func (user namingUser) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if query := request.URL.Query(); !query.Has("user.name") {
		request.URL.RawQuery += "&user.name=" + url.QueryEscape(string(user))
	}
	return http.DefaultTransport.RoundTrip(request)
}

func (r remotes) client(location string) (client *webhdfs.Client, name string) {
	cluster, name := splitRemote(location)
	scheme, host, _ := strings.Cut(cluster, "://")
	server := &url.URL{Scheme: map[string]string{"webhdfs": "http", "swebhdfs": "https"}[scheme], Host: host}
	who := r[cluster]
	return &webhdfs.Client{Server: server, User: who.User, Password: who.Password, HTTP: &http.Client{Transport: namingUser(who.User)}}, name
}

func remoteError(location string, err error) error {
	if errors.Is(err, dfs.ErrNotFound) {
		return sqlerr.New(sqlerr.UndefinedFile, "%s: no such file or directory", location)
	} else if err != nil {
		return fmt.Errorf("%s: %w", location, err)
	}
	return nil
}

func remoteEntry(location string, status webhdfs.FileStatus) entry {
	return entry{
		Entry: storage.Entry{Ref: files.Ref{Path: location, Size: status.Length}, IsDir: status.IsDir(), Modified: time.UnixMilli(status.ModificationTime)},
		attributes: &dfs.Attributes{
			Owner: status.Owner, Group: status.Group, Mode: status.Mode(), Modified: status.ModificationTime, Accessed: status.AccessTime,
			Layout: dfs.Layout{Replication: status.Replication},
		},
	}
}

func (r remotes) stat(ctx context.Context, location string) (entry, error) {
	client, name := r.client(location)
	answer, err := client.Do(ctx, "GETFILESTATUS", name, nil, nil)
	return remoteEntry(location, *cmp.Or(answer.FileStatus, &webhdfs.FileStatus{})), remoteError(location, err)
}

func (r remotes) children(ctx context.Context, folder string) (children []entry, _ error) {
	client, name := r.client(folder)
	statuses, err := client.Statuses(ctx, "LISTSTATUS", name)
	for _, status := range statuses {
		children = append(children, remoteEntry(folder+"/"+status.PathSuffix, status))
	}
	return children, remoteError(folder, err)
}

func (r remotes) do(ctx context.Context, op, location string, parameters webhdfs.Parameters) error {
	client, name := r.client(location)
	_, err := client.Do(ctx, op, name, parameters, nil)
	return remoteError(location, err)
}

func (r remotes) open(ctx context.Context, location string) (io.ReadCloser, error) {
	client, name := r.client(location)
	content, err := client.Open(ctx, name, 0)
	return content, remoteError(location, err)
}

// write asks where the data is to go, and sends it there.
func (r remotes) write(ctx context.Context, location string, content io.Reader) error {
	client, name := r.client(location)
	response, err := client.Send(ctx, http.MethodPut, webhdfs.Prefix+name, url.Values{"op": {"CREATE"}, "overwrite": {"true"}, "noredirect": {"true"}}, nil)
	if err != nil {
		return remoteError(location, err)
	}
	var answer webhdfs.Answer
	err = errors.Join(json.NewDecoder(response.Body).Decode(&answer), response.Body.Close())
	next, bad := url.Parse(answer.Location)
	if err != nil || bad != nil || next.Host == "" {
		return fmt.Errorf("%s: the server did not say where to write", location)
	}
	if next.Host != client.Server.Host {
		// A data node goes by the query, and the password is for the host that it was given for.
		client.Password = ""
	}
	client.Server = next
	if response, err = client.Send(ctx, http.MethodPut, next.Path, next.Query(), content); err != nil {
		return remoteError(location, err)
	}
	return response.Body.Close()
}
