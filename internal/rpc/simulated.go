package rpc

import (
	"context"
	"errors"
	"sync"
)

// Simulated is a network inside one process, whose links can be cut and whose messages can be tampered with.
type Simulated struct {
	mu        sync.Mutex
	nodes     map[Address]*Node
	cut       map[[2]Address]bool
	intercept Interceptor
}

// Exchange is one request on a simulated network.
type Exchange struct {
	From, To Address
	Method   string
	Request  []byte
}

// Interceptor stands between two nodes. It may delay, repeat or skip deliver, and change or drop the reply.
type Interceptor func(ctx context.Context, exchange Exchange, deliver func() ([]byte, error)) ([]byte, error)

var errNoRoute = errors.New("no route")

// NewSimulated returns a network without nodes.
func NewSimulated() *Simulated {
	return &Simulated{nodes: map[Address]*Node{}, cut: map[[2]Address]bool{}}
}

// Attach adds a node, in place of any other at the address.
func (s *Simulated) Attach(address Address) *Node {
	s.mu.Lock()
	defer s.mu.Unlock()
	node := &Node{address: address}
	node.network = simulatedPort{s, node}
	s.nodes[address] = node
	return node
}

// Detach silences a node for good, as killing its process would.
func (s *Simulated) Detach(address Address) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.nodes, address)
}

// SetLink cuts or heals the link from one node to another, in that direction only.
func (s *Simulated) SetLink(from, to Address, up bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cut[[2]Address{from, to}] = !up
}

// SetLinks cuts or heals all the links of a node.
func (s *Simulated) SetLinks(address Address, up bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for other := range s.nodes {
		s.cut[[2]Address{address, other}], s.cut[[2]Address{other, address}] = !up, !up
	}
}

// Intercept passes every later exchange through intercept; nil stops that.
func (s *Simulated) Intercept(intercept Interceptor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = intercept
}

func (s *Simulated) route(from *Node, to Address) *Node {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.nodes[from.address] != from || s.cut[[2]Address{from.address, to}] {
		return nil
	}
	return s.nodes[to]
}

type simulatedPort struct {
	network *Simulated
	node    *Node
}

func (p simulatedPort) Exchange(ctx context.Context, to Address, method string, request []byte) ([]byte, error) {
	deliver := func() ([]byte, error) {
		target := p.network.route(p.node, to)
		if target == nil {
			return nil, errNoRoute
		}
		response := target.Serve(ctx, method, request)
		if p.network.route(target, p.node.address) != p.node {
			return nil, errNoRoute
		}
		return response, ctx.Err()
	}
	p.network.mu.Lock()
	intercept := p.network.intercept
	p.network.mu.Unlock()
	if intercept == nil {
		return deliver()
	}
	return intercept(ctx, Exchange{p.node.address, to, method, request}, deliver)
}
