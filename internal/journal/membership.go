package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"skep/internal/datadir"
	"skep/internal/rpc"
)

// Member is a master.
type Member struct {
	ID      string
	Address rpc.Address
}

type joinRequest struct {
	Cluster string
	Member  Member
	// CaughtUp is set once the master has the log. Until then it gets no vote, since a majority that needed it would have to wait
	// for it, and for ever if the leader cannot reach it.
	CaughtUp bool
	// Relayed is set by a follower that passes the request on to its leader.
	Relayed bool
}

var (
	clusterMethod = rpc.Method[rpc.None, string]("journal.Cluster")
	joinMethod    = rpc.Method[joinRequest, rpc.None]("journal.Join")
	removeMethod  = rpc.Method[rpc.Address, rpc.None]("journal.Remove")
)

// foundedKey marks, in a founder's votes, the folder that has begun to found a cluster.
var foundedKey = []byte("Founder")

// ClusterID names the cluster.
func (j *Journal) ClusterID() string { return j.config.Dir.ClusterID() }

// NodeID names this master.
func (j *Journal) NodeID() string { return j.config.Dir.NodeID() }

// Node is the master's end of the network.
func (j *Journal) Node() *rpc.Node { return j.node }

// Members lists the masters.
func (j *Journal) Members() []Member { return j.listMembers(raft.Voter, raft.Nonvoter) }

func (j *Journal) voters() []Member { return j.listMembers(raft.Voter) }

func (j *Journal) listMembers(kinds ...raft.ServerSuffrage) (members []Member) {
	for _, server := range j.raft.GetConfiguration().Configuration().Servers {
		if slices.Contains(kinds, server.Suffrage) {
			members = append(members, Member{string(server.ID), rpc.Address(server.Address)})
		}
	}
	return members
}

// Leader is where the leader was last known to be, or empty.
func (j *Journal) Leader() rpc.Address {
	address, id := j.raft.LeaderWithID()
	if string(id) == j.config.Dir.NodeID() {
		return j.node.Address()
	}
	return rpc.Address(address)
}

// IsLeader reports whether this master believes that it leads. It may be wrong; only a commit proves it.
func (j *Journal) IsLeader() bool { return j.raft.State() == raft.Leader }

// isAlone reports whether this master is the only one with a vote.
func (j *Journal) isAlone() bool {
	voters := j.voters()
	return len(voters) == 1 && voters[0].ID == j.config.Dir.NodeID()
}

func (j *Journal) otherPeers() []rpc.Address {
	return slices.DeleteFunc(slices.Clone(j.config.Peers), func(peer rpc.Address) bool { return peer == j.node.Address() })
}

// findCluster binds a new folder to the cluster of its peers. Only when all of them answer that they have none does
// the one with the lowest address found one, so a master that has lost its disk never starts a second cluster.
func (j *Journal) findCluster(ctx context.Context, settings *raft.Config, transport raft.Transport) error {
	dir := j.config.Dir
	clusterMethod.Handle(j.node, func(context.Context, rpc.None) (string, error) { return dir.ClusterID(), nil })
	hasLog, err := raft.HasExistingState(j.log, j.storage.Votes, j.storage.Checkpoints)
	switch {
	case err != nil:
		return err
	case hasLog && dir.ClusterID() == "":
		return errors.New("the folder has a journal but no identity.json")
	case hasLog:
		if last, err := j.log.LastIndex(); err != nil || last > 0 || !j.isFounder() {
			return err
		}
	}
	for round := 0; dir.ClusterID() == ""; round++ {
		cluster, silent := j.askPeers(ctx)
		if cluster == "" && len(silent) == 0 && !slices.ContainsFunc(j.otherPeers(), func(peer rpc.Address) bool { return peer < j.node.Address() }) {
			cluster = datadir.NewID()
			if err := j.storage.Votes.SetUint64(foundedKey, 1); err != nil {
				return err
			}
			if err := dir.JoinCluster(cluster); err != nil {
				return err
			}
		} else if cluster != "" {
			if err := j.storage.Votes.SetUint64(foundedKey, 0); err != nil {
				return err
			}
			return dir.JoinCluster(cluster)
		} else if err := j.awaitPeers(ctx, round, "waiting for the other masters", fmt.Errorf("no answer from %v", silent)); err != nil {
			return err
		}
	}
	if !j.isFounder() {
		if len(j.otherPeers()) == 0 {
			return errors.New("the folder belongs to a cluster but holds no journal; it is a worker's, or its journal was removed")
		}
		return nil
	}
	// This is raft.BootstrapCluster in a form that can be repeated after a crash.
	if err := j.storage.Votes.SetUint64([]byte("CurrentTerm"), 1); err != nil {
		return err
	}
	self := raft.Configuration{Servers: []raft.Server{{ID: settings.LocalID, Address: transport.LocalAddr()}}}
	return j.log.StoreLog(&raft.Log{Index: 1, Term: 1, Type: raft.LogConfiguration, Data: raft.EncodeConfiguration(self)})
}

func (j *Journal) isFounder() bool {
	founder, err := j.storage.Votes.GetUint64(foundedKey)
	return err == nil && founder == 1
}

func (j *Journal) askPeers(ctx context.Context) (cluster string, silent []rpc.Address) {
	for _, peer := range j.otherPeers() {
		limited, cancel := context.WithTimeout(ctx, 2*j.config.ElectionTimeout)
		answer, err := clusterMethod.Call(limited, j.node, peer, rpc.None{})
		cancel()
		if err != nil {
			silent = append(silent, peer)
		} else if answer != "" {
			return answer, nil
		}
	}
	return "", silent
}

func (j *Journal) awaitPeers(ctx context.Context, round int, message string, cause error) error {
	if round%200 == 60 {
		j.config.Logger.Warn(message, "cause", cause)
	}
	if err := rpc.Pause(ctx, 50*time.Millisecond); err != nil {
		return fmt.Errorf("%s: %w: %w", message, cause, err)
	}
	return nil
}

// becomeMember returns when this master is a voter, at its present address, and up to date.
func (j *Journal) becomeMember(ctx context.Context) error {
	self := Member{j.config.Dir.NodeID(), j.node.Address()}
	if self.Address == rpc.Local && !j.isAlone() {
		return errors.New("the folder is one of several masters; start it with skep master")
	}
	for round := 0; ; round++ {
		var err error
		if !slices.Contains(j.Members(), self) {
			err = j.join(ctx, joinRequest{Member: self})
		}
		if err == nil {
			_, err = j.Sync(ctx)
		}
		// A new cluster has no commit for Sync to wait for.
		if err == nil && !slices.Contains(j.Members(), self) {
			err = errors.New("the leader has not reached this master")
		}
		if err == nil && !slices.Contains(j.voters(), self) {
			err = j.join(ctx, joinRequest{Member: self, CaughtUp: true})
		}
		if err == nil || errors.Is(err, errOtherCluster) {
			return err
		}
		if err := j.awaitPeers(ctx, round, "waiting to join the other masters", err); err != nil {
			return err
		}
	}
}

const errOtherCluster rpc.Class = "the masters belong to another cluster"

func (j *Journal) join(ctx context.Context, request joinRequest) (err error) {
	request.Cluster = j.ClusterID()
	contacts := append([]rpc.Address{j.node.Address()}, j.otherPeers()...)
	for _, member := range j.Members() {
		contacts = append(contacts, member.Address)
	}
	for _, contact := range contacts {
		limited, cancel := context.WithTimeout(ctx, j.config.Patience)
		_, err = joinMethod.Call(limited, j.node, contact, request)
		cancel()
		if err == nil || errors.Is(err, errOtherCluster) {
			break
		}
	}
	return err
}

func (j *Journal) serveJoin(ctx context.Context, request joinRequest) (rpc.None, error) {
	if request.Cluster != j.ClusterID() {
		return rpc.None{}, fmt.Errorf("%w: %s, not %s", errOtherCluster, j.ClusterID(), request.Cluster)
	}
	if !j.IsLeader() && !request.Relayed {
		request.Relayed = true
		return askLeader(ctx, j, joinMethod, request)
	}
	for _, member := range j.Members() {
		// A master that comes back with an empty folder takes the place of its former self.
		if member.Address == request.Member.Address && member.ID != request.Member.ID {
			if err := j.wait(ctx, j.raft.RemoveServer(raft.ServerID(member.ID), 0, 0)); err != nil {
				return rpc.None{}, err
			}
		}
	}
	// AddNonvoter leaves a voter its vote, and changes its address.
	add := j.raft.AddNonvoter
	if request.CaughtUp {
		add = j.raft.AddVoter
	}
	return rpc.None{}, j.wait(ctx, add(raft.ServerID(request.Member.ID), raft.ServerAddress(request.Member.Address), 0, 0))
}

// RemoveMaster takes a master out of the cluster.
func (j *Journal) RemoveMaster(ctx context.Context, address rpc.Address) error {
	_, err := askLeader(ctx, j, removeMethod, address)
	return err
}

func (j *Journal) serveRemove(ctx context.Context, address rpc.Address) (rpc.None, error) {
	for _, member := range j.Members() {
		if member.Address == address {
			return rpc.None{}, j.wait(ctx, j.raft.RemoveServer(raft.ServerID(member.ID), 0, 0))
		}
	}
	return rpc.None{}, fmt.Errorf("no master has the address %s", address)
}
