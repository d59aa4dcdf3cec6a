package webhdfs

import (
	"net/http"
	"time"
)

// stallLimit ends a transfer whose client has frozen, which would otherwise hold its lease or its snapshot for ever.
const stallLimit = 5 * time.Minute

// transfer reads the request's body and writes the response's, each step within the limit.
type transfer struct {
	*request
	control *http.ResponseController
}

func (r *request) transfer() transfer { return transfer{r, http.NewResponseController(r.response)} }

func (t transfer) Read(buffer []byte) (int, error) {
	defer limit(t.control.SetReadDeadline)()
	return t.http.Body.Read(buffer)
}

func (t transfer) Write(data []byte) (int, error) {
	defer limit(t.control.SetWriteDeadline)()
	return t.response.Write(data)
}

// limit sets a deadline, on a connection that can have one, and returns what lifts it.
func limit(setDeadline func(time.Time) error) (lift func()) {
	_ = setDeadline(time.Now().Add(stallLimit))
	return func() { _ = setDeadline(time.Time{}) }
}
