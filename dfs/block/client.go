package block

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"skep/internal/rpc"
)

// shunFor is how long a worker that did not answer is asked last.
const shunFor = 15 * time.Second

// LocateMethod asks a master where a block is now.
var LocateMethod = rpc.Method[Extent, Located]("dfs.Locate")

// ClientConfig describes a Client. Only Node is required.
type ClientConfig struct {
	Node *rpc.Node
	// Local is the store in this process, if there is one.
	Local *Store
	// Masters lists whom to ask when a block is not where its locator says.
	Masters func() []rpc.Address
	// Timeout is how long a worker may take over a packet while there are others to turn to.
	Timeout time.Duration
}

// Client reads and writes blocks. It is safe for concurrent use.
type Client struct {
	config  ClientConfig
	shunned sync.Map // worker → time.Time when it last failed to answer

	localBytes, remoteBytes atomic.Int64
}

// NewClient returns a client.
func NewClient(config ClientConfig) *Client {
	config.Timeout = cmp.Or(config.Timeout, 3*time.Second)
	return &Client{config: config}
}

// Traffic returns the bytes read so far from this process's disk, and from other workers.
func (c *Client) Traffic() (local, remote int64) { return c.localBytes.Load(), c.remoteBytes.Load() }

func (c *Client) isLocal(worker string) bool {
	return c.config.Local != nil && c.config.Local.worker() == worker
}

func (c *Client) isShunned(worker string) bool {
	since, found := c.shunned.Load(worker)
	return found && time.Since(since.(time.Time)) < shunFor
}

// within runs a request with a time limit of some timeouts, and shuns the worker if it does not answer.
func (c *Client) within(ctx context.Context, timeouts time.Duration, worker string, request func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, timeouts*c.config.Timeout)
	defer cancel()
	err := request(limited)
	if ctx.Err() == nil && errors.Is(err, rpc.ErrUnreachable) {
		c.shunned.Store(worker, time.Now())
	}
	return err
}

// relocate returns the block's present holders, if a master can be asked.
func (c *Client) relocate(ctx context.Context, block Located) []Holder {
	if current, err := AskMaster(ctx, c, LocateMethod, block.Block); err == nil && len(current.Holders) > 0 {
		return current.Holders
	}
	return block.Holders
}

// AskMaster returns the first answer that a master gives.
func AskMaster[Request, Response any](ctx context.Context, c *Client, method rpc.Method[Request, Response], request Request) (response Response, err error) {
	if err = rpc.ErrUnreachable; c.config.Masters == nil {
		return response, err
	}
	for _, master := range c.config.Masters() {
		limited, cancel := context.WithTimeout(ctx, c.config.Timeout)
		response, err = method.Call(limited, c.config.Node, master, request)
		if cancel(); err == nil {
			break
		}
	}
	return response, err
}
