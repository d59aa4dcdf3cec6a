package webhdfs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"sync"
)

// Client talks to a Skep master's HTTP port.
type Client struct {
	// Server is the scheme and host.
	Server         *url.URL
	User, Password string
	// HTTP is http.DefaultClient if nil.
	HTTP *http.Client
}

// Parameters are an operation's arguments.
type Parameters map[string]string

// Send makes a request to any path of the server, and turns a RemoteException into an error.
func (c *Client) Send(ctx context.Context, method, path string, query url.Values, body io.Reader) (*http.Response, error) {
	target := url.URL{Scheme: c.Server.Scheme, Host: c.Server.Host, Path: path, RawQuery: query.Encode()}
	if body != nil {
		// The transport would close a body that it could.
		body = upload{body}
	}
	request, err := http.NewRequestWithContext(ctx, method, target.String(), body)
	if err != nil {
		return nil, err
	}
	request.SetBasicAuth(c.User, c.Password)
	response, err := cmp.Or(c.HTTP, http.DefaultClient).Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("request to %s failed: %w", c.Server, failure.Err)
	}
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	defer response.Body.Close()
	var answer Answer
	if json.NewDecoder(response.Body).Decode(&answer) != nil || answer.RemoteException == nil {
		return nil, fmt.Errorf("%s answered %s", c.Server, response.Status)
	}
	return nil, answer.RemoteException
}

func (c *Client) send(ctx context.Context, op, path string, parameters Parameters, body io.Reader) (*http.Response, error) {
	query := url.Values{"op": {op}, "data": {"true"}}
	for name, value := range parameters {
		query.Set(name, value)
	}
	return c.Send(ctx, operations[op].method, Prefix+path, query, body)
}

// Do runs an operation on an absolute path. The body is the data of CREATE or APPEND.
func (c *Client) Do(ctx context.Context, op, path string, parameters Parameters, body io.Reader) (answer Answer, err error) {
	response, err := c.send(ctx, op, path, parameters, body)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	if response.ContentLength != 0 {
		if err = json.NewDecoder(response.Body).Decode(&answer); err != nil {
			err = fmt.Errorf("%s does not speak WebHDFS: %w", c.Server, err)
		}
	}
	return answer, err
}

// Statuses runs LISTSTATUS or GLOBSTATUS.
func (c *Client) Statuses(ctx context.Context, op, path string) ([]FileStatus, error) {
	answer, err := c.Do(ctx, op, path, nil, nil)
	return cmp.Or(answer.FileStatuses, &fileStatuses{}).FileStatus, err
}

// Open reads a file from an offset.
func (c *Client) Open(ctx context.Context, path string, offset int64) (io.ReadCloser, error) {
	response, err := c.send(ctx, "OPEN", path, Parameters{"offset": strconv.FormatInt(offset, 10)}, nil)
	if err != nil {
		return nil, err
	}
	return &download{response.Body, offset, func(at int64) error {
		// A body can only break off. Asking for the same place again brings the reason.
		again, err := c.send(ctx, "OPEN", path, Parameters{"offset": strconv.FormatInt(at, 10)}, nil)
		if err != nil {
			return err
		}
		return errors.Join(fmt.Errorf("the download of %s broke off at byte %d", path, at), again.Body.Close())
	}}, nil
}

type download struct {
	io.ReadCloser
	offset  int64
	explain func(offset int64) error
}

func (d *download) Read(buffer []byte) (int, error) {
	n, err := d.ReadCloser.Read(buffer)
	if d.offset += int64(n); errors.Is(err, io.ErrUnexpectedEOF) {
		err = d.explain(d.offset)
	}
	return n, err
}

func (d *download) WriteTo(to io.Writer) (int64, error) { return copyInPieces(to, d) }

type upload struct{ io.Reader }

func (u upload) WriteTo(to io.Writer) (int64, error) { return copyInPieces(to, u) }

const pieceBytes = 512 << 10

var pieces = sync.Pool{New: func() any { return new([pieceBytes]byte) }}

// copyInPieces is io.Copy with far fewer calls to the system.
func copyInPieces(to io.Writer, from io.Reader) (int64, error) {
	piece := pieces.Get().(*[pieceBytes]byte)
	defer pieces.Put(piece)
	return io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, piece[:])
}
