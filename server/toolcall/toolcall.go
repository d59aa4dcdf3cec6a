// Package toolcall runs a master's tools for a client, over HTTP.
//
// The request is a tar stream: the call, then the local files that it names. The response is a line of JSON for each
// piece of output, and a last one with the exit status. A client that goes away cancels its call.
package toolcall

// Prefix is where the tools are served, each under its name.
const Prefix = "/tools/v1/"

// Limits on a request.
const (
	maxCallBytes = 4 << 20
	maxFiles     = 100_000
)

const version = 1

// request is the first entry of the stream. What Files[i] names follows under the path "i/" and its last part.
type request struct {
	Version int
	Args    []string
	Files   []string
}

type frame struct {
	Stdout []byte `json:"stdout,omitempty"`
	Stderr []byte `json:"stderr,omitempty"`
	Exit   *int   `json:"exit,omitempty"`
}
