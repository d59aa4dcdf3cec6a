package mrruntime

import (
	"hash/crc32"

	"skep/internal/rpc"
	"skep/mrruntime/schedule"
	"skep/sql/sqlerr"
)

// An attempt is one call from master to worker, which lasts as long as the attempt: cancelling the call kills the
// attempt, and a broken connection tells each side that the other is gone.
var (
	runMethod      = rpc.Method[*assignment, *outcome]("mr.Run")
	closeJobMethod = rpc.Method[jobKey, rpc.None]("mr.CloseJob")
	fetchMethod    = rpc.Method[fetchRequest, fetchResponse]("mr.Fetch")
	sendMethod     = rpc.Method[sentBlock, rpc.None]("mr.Send")
	openJobsMethod = rpc.Method[rpc.None, []jobKey]("mr.OpenJobs")
)

// jobKey names a job in the whole cluster.
type jobKey struct {
	_ struct{} `cbor:",toarray"`
	// Master changes when the master restarts.
	Master string
	Job    schedule.JobID
}

// assignment is all that a worker needs to run an attempt.
type assignment struct {
	Job            jobKey
	Master         rpc.Address
	Worker         string
	Kind           string
	JobPayload     []byte
	ShuffleToFiles bool

	Attempt      schedule.AttemptID
	Stage        StageID
	StagePayload []byte
	Index, Count int
	Number       int
	Split        []byte
	Inputs       []assignedInput
	Outputs      []int
	// Doomed attempts fail after they have run.
	Doomed bool
	// Fingerprint asks for the checksums of sent blocks, even where they need no encoding.
	Fingerprint bool
}

type assignedInput struct {
	Version   uint64
	Partition int
	// Sources leaves out the attempts that wrote nothing to the partition.
	Sources []source
}

// source is one output of a committed attempt.
type source struct {
	_       struct{} `cbor:",toarray"`
	Address rpc.Address
	Attempt schedule.AttemptID
	Output  int
	Blocks  int
}

// outcome is how an attempt ended.
type outcome struct {
	Report   []byte
	Outputs  [][]partitionSize
	Counters map[string]int64
	Notes    attemptNotes

	Err     *sqlerr.Error
	Failure schedule.FailureKind
	// Source is the attempt whose output could not be read.
	Source schedule.AttemptID
}

type partitionSize struct {
	_           struct{} `cbor:",toarray"`
	Blocks      int
	Rows, Bytes int64
}

// fetchRequest asks for a partition of several attempts' outputs, less the first blocks of the first.
type fetchRequest struct {
	Job       jobKey
	Partition int
	Sources   []source
	Skip      int
	// Bytes is the size at which the response stops growing.
	Bytes int
}

// fetchResponse holds the next blocks: at least one, unless the first source cannot be read.
type fetchResponse struct{ Blocks []encodedBlock }

type encodedBlock struct {
	_    struct{} `cbor:",toarray"`
	Data rpc.Bulk
	Sum  uint32
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// sentBlock is a block for a stream's receiver: by reference within a process, and otherwise encoded.
type sentBlock struct {
	Job     jobKey
	Attempt schedule.AttemptID
	Block   Block `cbor:"-"`
	Encoded *encodedBlock
}
