// Package rpc carries typed requests between the nodes of a cluster. A request to the node itself is a plain function
// call, so one process runs the same code as many.
package rpc

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"

	"skep/internal/codec"
	"skep/sql/sqlerr"
)

// Address is where a node listens, as host:port.
type Address string

// Local is the address of a node that has no network.
const Local Address = "local"

// Network delivers an encoded request to the Serve method of another node.
type Network interface {
	Exchange(ctx context.Context, to Address, method string, request []byte) ([]byte, error)
}

// Node is one process's end of the network.
type Node struct {
	address  Address
	network  Network
	handlers sync.Map // method name → handler
}

type handler interface {
	serve(ctx context.Context, request []byte) []byte
}

// NewNode returns a node that reaches others through network.
func NewNode(address Address, network Network) *Node {
	return &Node{address: address, network: network}
}

// Isolated returns a node that can only call itself.
func Isolated() *Node { return &Node{address: Local} }

// Address is how others reach the node.
func (n *Node) Address() Address { return n.address }

// Serve answers a request that came from the network.
func (n *Node) Serve(ctx context.Context, method string, request []byte) (response []byte) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("panic while serving a request", "method", method, "cause", cause, "stack", string(debug.Stack()))
			response = failureReply(fmt.Errorf("%s failed: %v", method, cause))
		}
	}()
	found, ok := n.handlers.Load(method)
	if !ok {
		return failureReply(n.notServed(method))
	}
	return found.(handler).serve(ctx, request)
}

func (n *Node) notServed(method string) error {
	return fmt.Errorf("%w: %s does not serve %s", ErrUnreachable, n.address, method)
}

// Method is the name of a call, with the types of its request and response. Both are plain data, which neither side
// changes once it is sent.
type Method[Request, Response any] string

// None is the request or response of a method that needs none.
type None struct{}

type reply[Response any] struct {
	Value   *Response    `cbor:"1,keyasint,omitempty"`
	Failure *remoteError `cbor:"2,keyasint,omitempty"`
}

func failureReply(err error) []byte { return codec.Encode(reply[None]{Failure: describe(err)}) }

type typedHandler[Request, Response any] func(context.Context, Request) (Response, error)

func (h typedHandler[Request, Response]) serve(ctx context.Context, data []byte) []byte {
	request, err := codec.Decode[Request](data)
	if err != nil {
		return failureReply(fmt.Errorf("malformed request: %w", err))
	}
	response, err := h(ctx, request)
	if err != nil {
		return failureReply(err)
	}
	data = codec.Encode(reply[Response]{Value: &response})
	if err := checkSize(data); err != nil {
		return failureReply(err)
	}
	return data
}

// checkSize comes before gRPC's own check, whose refusal would pass for a node that cannot be reached, and be tried again.
func checkSize(message []byte) error {
	if len(message) > maxMessageBytes {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a message of %d MiB between two nodes is over the limit of %d MiB", len(message)>>20, maxMessageBytes>>20)
	}
	return nil
}

// Handle makes node answer the method.
func (m Method[Request, Response]) Handle(node *Node, serve func(context.Context, Request) (Response, error)) {
	node.handlers.Store(string(m), typedHandler[Request, Response](serve))
}

// Call sends a request and waits for the answer. After ErrUnreachable the request may or may not have taken effect.
func (m Method[Request, Response]) Call(ctx context.Context, node *Node, to Address, request Request) (Response, error) {
	var none Response
	if to == node.address {
		found, ok := node.handlers.Load(string(m))
		if !ok {
			return none, node.notServed(string(m))
		}
		return found.(typedHandler[Request, Response])(ctx, request)
	}
	if node.network == nil {
		return none, fmt.Errorf("%w: %s, since this node was started without --rpc", ErrUnreachable, to)
	}
	data := codec.Encode(request)
	if err := checkSize(data); err != nil {
		return none, err
	}
	data, err := node.network.Exchange(ctx, to, string(m), data)
	if err != nil {
		return none, fmt.Errorf("%w: %s: %s", ErrUnreachable, to, err.Error())
	}
	answer, err := codec.Decode[reply[Response]](data)
	switch {
	case err != nil:
		return none, fmt.Errorf("%w: %s sent a malformed reply: %w", ErrUnreachable, to, err)
	case answer.Failure != nil:
		return none, answer.Failure
	case answer.Value == nil:
		return none, nil
	}
	return *answer.Value, nil
}
