package journal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"skep/internal/datadir"
	"skep/internal/rpc"
)

const (
	checkpointPieceBytes = 4 << 20
	appendPieceBytes     = 16 << 20
	// A call gets one more timeout for each bytesPerTimeout that the follower must store. Otherwise a large enough entry or
	// checkpoint would be sent again and again.
	bytesPerTimeout = 4 << 20
)

// addressed names a message's receiver, so that a new master at an old one's address does not vote in its name.
type addressed[Message any] struct {
	Cluster string
	To      raft.ServerID
	Message *Message
}

// checkpointPiece is part of a checkpoint on its way to a follower. The last piece carries the request.
type checkpointPiece struct {
	Transfer string
	Offset   int
	Data     []byte
	Install  *raft.InstallSnapshotRequest
}

var (
	appendMethod     = rpc.Method[addressed[raft.AppendEntriesRequest], raft.AppendEntriesResponse]("raft.Append")
	voteMethod       = rpc.Method[addressed[raft.RequestVoteRequest], raft.RequestVoteResponse]("raft.Vote")
	preVoteMethod    = rpc.Method[addressed[raft.RequestPreVoteRequest], raft.RequestPreVoteResponse]("raft.PreVote")
	timeoutNowMethod = rpc.Method[addressed[raft.TimeoutNowRequest], raft.TimeoutNowResponse]("raft.TimeoutNow")
	checkpointMethod = rpc.Method[addressed[checkpointPiece], raft.InstallSnapshotResponse]("raft.Checkpoint")
)

// transport carries Raft's messages over package rpc.
type transport struct {
	life     context.Context
	node     *rpc.Node
	dir      *datadir.Dir
	timeout  time.Duration
	incoming chan raft.RPC
	// sent numbers the appends.
	sent atomic.Uint64

	mu sync.Mutex
	// followers has the latest append that each master has accepted.
	followers map[raft.ServerID]sentAppend
	heartbeat func(raft.RPC)
	transfer  string
	received  pieces
}

type sentAppend struct{ number, term uint64 }

func newTransport(life context.Context, node *rpc.Node, dir *datadir.Dir, timeout time.Duration) *transport {
	return &transport{life: life, node: node, dir: dir, timeout: timeout, incoming: make(chan raft.RPC), followers: map[raft.ServerID]sentAppend{}}
}

func (t *transport) serve() {
	receive(t, appendMethod)
	receive(t, voteMethod)
	receive(t, preVoteMethod)
	receive(t, timeoutNowMethod)
	checkpointMethod.Handle(t.node, t.receiveCheckpoint)
}

func send[Message, Response any](t *transport, method rpc.Method[addressed[Message], Response], id raft.ServerID, to raft.ServerAddress, message *Message, response *Response, bytes int) (err error) {
	ctx, cancel := context.WithTimeout(t.life, t.timeout*time.Duration(1+bytes/bytesPerTimeout))
	defer cancel()
	*response, err = method.Call(ctx, t.node, rpc.Address(to), addressed[Message]{t.dir.ClusterID(), id, message})
	return err
}

func receive[Message, Response any](t *transport, method rpc.Method[addressed[Message], Response]) {
	method.Handle(t.node, func(ctx context.Context, request addressed[Message]) (response Response, err error) {
		if err := t.checkReceiver(request.Cluster, request.To); err != nil {
			return response, err
		}
		return deliver[Response](ctx, t, raft.RPC{Command: request.Message})
	})
}

func (t *transport) checkReceiver(cluster string, to raft.ServerID) error {
	if cluster != t.dir.ClusterID() || string(to) != t.dir.NodeID() {
		return fmt.Errorf("%s is master %s of cluster %s, not %s of %s", t.node.Address(), t.dir.NodeID(), t.dir.ClusterID(), to, cluster)
	}
	return nil
}

func deliver[Response any](ctx context.Context, t *transport, call raft.RPC) (none Response, err error) {
	answer := make(chan raft.RPCResponse, 1)
	call.RespChan = answer
	incoming := t.incoming
	// Heartbeats skip the queue, so that a slow disk does not look like a dead follower.
	if request, ok := call.Command.(*raft.AppendEntriesRequest); ok && request.PrevLogEntry == 0 && len(request.Entries) == 0 && request.LeaderCommitIndex == 0 {
		t.mu.Lock()
		heartbeat := t.heartbeat
		t.mu.Unlock()
		heartbeat(call)
		incoming = nil
	}
	for {
		select {
		case incoming <- call:
			incoming = nil
		case reply := <-answer:
			if reply.Error != nil {
				return none, reply.Error
			}
			return *reply.Response.(*Response), nil
		case <-ctx.Done():
			return none, ctx.Err()
		case <-t.life.Done():
			return none, raft.ErrTransportShutdown
		}
	}
}

// pieces reads what has arrived of a checkpoint, and lets go of each piece that it has read.
type pieces struct {
	data [][]byte
	size int
}

func (p *pieces) Read(buffer []byte) (int, error) {
	if len(p.data) == 0 {
		return 0, io.EOF
	}
	n := copy(buffer, p.data[0])
	if p.data[0] = p.data[0][n:]; len(p.data[0]) == 0 {
		p.data[0], p.data = nil, p.data[1:]
	}
	return n, nil
}

func (t *transport) receiveCheckpoint(ctx context.Context, request addressed[checkpointPiece]) (none raft.InstallSnapshotResponse, err error) {
	if err := t.checkReceiver(request.Cluster, request.To); err != nil {
		return none, err
	}
	whole, err := t.addPiece(request.Message)
	if whole == nil {
		return none, err
	}
	return deliver[raft.InstallSnapshotResponse](ctx, t, raft.RPC{Command: request.Message.Install, Reader: whole})
}

func (t *transport) addPiece(piece *checkpointPiece) (whole *pieces, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if piece.Offset == 0 {
		t.transfer, t.received = piece.Transfer, pieces{}
	}
	if piece.Transfer != t.transfer || piece.Offset != t.received.size {
		return nil, errors.New("another checkpoint is arriving")
	}
	t.received = pieces{append(t.received.data, piece.Data), t.received.size + len(piece.Data)}
	if piece.Install != nil {
		whole, t.received = new(t.received), pieces{}
	}
	return whole, nil
}

func (t *transport) InstallSnapshot(id raft.ServerID, to raft.ServerAddress, request *raft.InstallSnapshotRequest, response *raft.InstallSnapshotResponse, data io.Reader) error {
	for piece := (checkpointPiece{Transfer: rand.Text()}); piece.Install == nil; piece.Offset += len(piece.Data) {
		piece.Data = make([]byte, min(checkpointPieceBytes, int(request.Size)-piece.Offset))
		if _, err := io.ReadFull(data, piece.Data); err != nil {
			return err
		}
		work := len(piece.Data)
		if piece.Offset+len(piece.Data) == int(request.Size) {
			piece.Install, work = request, int(request.Size)
		}
		if err := send(t, checkpointMethod, id, to, &piece, response, work); err != nil {
			return err
		}
	}
	return nil
}

func (t *transport) AppendEntries(id raft.ServerID, to raft.ServerAddress, request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse) error {
	for _, piece := range appendPieces(request, appendPieceBytes) {
		number, bytes := t.sent.Add(1), 0
		for _, entry := range piece.Entries {
			bytes += len(entry.Data)
		}
		if err := send(t, appendMethod, id, to, piece, response, bytes); err != nil || !response.Success {
			return err
		}
		t.mu.Lock()
		if number > t.followers[id].number {
			t.followers[id] = sentAppend{number, request.Term}
		}
		t.mu.Unlock()
	}
	return nil
}

// followedSince reports whether a majority, with this master, have accepted appends of a term that were sent after a given one.
func (t *transport) followedSince(number, term uint64, voters []Member) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	count := 0
	for _, voter := range voters {
		if last := t.followers[raft.ServerID(voter.ID)]; voter.ID == t.dir.NodeID() || last.number > number && last.term == term {
			count++
		}
	}
	return count > len(voters)/2
}

// appendPieces cuts a request into ones that follow each other, each of one entry or of at most so many bytes. Raft bounds a
// batch only by its count, so one for a follower that is behind could pass the size and the time that a call may have.
func appendPieces(request *raft.AppendEntriesRequest, most int) []*raft.AppendEntriesRequest {
	rest, size := *request, 0
	var pieces []*raft.AppendEntriesRequest
	for i, entry := range request.Entries {
		if size += len(entry.Data); size > most && len(rest.Entries) > len(request.Entries)-i {
			piece, last := rest, request.Entries[i-1]
			piece.Entries = rest.Entries[:len(rest.Entries)-len(request.Entries[i:])]
			rest.Entries, rest.PrevLogEntry, rest.PrevLogTerm = request.Entries[i:], last.Index, last.Term
			// A follower commits up to its own last entry, and those past this piece are not yet known to match.
			piece.LeaderCommitIndex = min(piece.LeaderCommitIndex, last.Index)
			pieces, size = append(pieces, &piece), len(entry.Data)
		}
	}
	return append(pieces, &rest)
}

func (t *transport) RequestVote(id raft.ServerID, to raft.ServerAddress, request *raft.RequestVoteRequest, response *raft.RequestVoteResponse) error {
	return send(t, voteMethod, id, to, request, response, 0)
}

func (t *transport) RequestPreVote(id raft.ServerID, to raft.ServerAddress, request *raft.RequestPreVoteRequest, response *raft.RequestPreVoteResponse) error {
	return send(t, preVoteMethod, id, to, request, response, 0)
}

func (t *transport) TimeoutNow(id raft.ServerID, to raft.ServerAddress, request *raft.TimeoutNowRequest, response *raft.TimeoutNowResponse) error {
	return send(t, timeoutNowMethod, id, to, request, response, 0)
}

func (t *transport) AppendEntriesPipeline(raft.ServerID, raft.ServerAddress) (raft.AppendPipeline, error) {
	return nil, raft.ErrPipelineReplicationNotSupported
}

func (t *transport) SetHeartbeatHandler(handler func(raft.RPC)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.heartbeat = handler
}

func (t *transport) Consumer() <-chan raft.RPC     { return t.incoming }
func (t *transport) LocalAddr() raft.ServerAddress { return raft.ServerAddress(t.node.Address()) }

func (*transport) EncodePeer(_ raft.ServerID, address raft.ServerAddress) []byte {
	return []byte(address)
}
func (*transport) DecodePeer(data []byte) raft.ServerAddress { return raft.ServerAddress(data) }
