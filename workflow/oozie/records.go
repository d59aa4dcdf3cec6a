// Package oozie owns Oozie's jobs: submitting and validating them, the state machines of workflows, coordinators and
// bundles, their SLAs, and the commands that users give them. Package app reads their files, and action does their work.
package oozie

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"skep/internal/auth"
	"skep/internal/journal"
	"skep/sql/sqlerr"
	"skep/workflow/app"
	"skep/workflow/core"
	"skep/workflow/recur"
)

const (
	jobPrefix        = core.Root + "oozie/job/"        // + kind, ID → Job
	definitionPrefix = core.Root + "oozie/definition/" // + ID → Definition
	actionPrefix     = core.Root + "oozie/action/"     // + ID, number → Action
	openPrefix       = core.Root + "oozie/open/"       // + ID, number → nothing, for each action that has not ended
	sequenceKey      = core.Root + "oozie/sequence"
)

// Kind is the last letter of a job's ID.
type Kind string

// The kinds of job.
const (
	Workflow    Kind = "W"
	Coordinator Kind = "C"
	Bundle      Kind = "B"
)

// Kinds lists them all.
var Kinds = []Kind{Workflow, Coordinator, Bundle}

// kindFacts are the name of a kind, which is also that of its file, and the property with its path.
var kindFacts = map[Kind]struct{ name, property string }{
	Workflow: {"workflow", app.WorkflowPath}, Coordinator: {"coordinator", app.CoordinatorPath}, Bundle: {"bundle", app.BundlePath},
}

// Name is workflow, coordinator or bundle.
func (k Kind) Name() string { return kindFacts[k].name }

func (k Kind) prefix() string { return jobPrefix + string(k) + "/" }

// Status is Oozie's, of a job, a workflow's node or a coordinator's action.
type Status string

// The statuses.
const (
	Prep          Status = "PREP"
	PrepSuspended Status = "PREPSUSPENDED"
	PrepPaused    Status = "PREPPAUSED"
	Running       Status = "RUNNING"
	Suspended     Status = "SUSPENDED"
	Paused        Status = "PAUSED"
	Succeeded     Status = "SUCCEEDED"
	Killed        Status = "KILLED"
	Failed        Status = "FAILED"
	DoneWithError Status = "DONEWITHERROR"
	Ignored       Status = "IGNORED"

	Done      Status = "DONE"
	OK        Status = "OK"
	Error     Status = "ERROR"
	UserRetry Status = "USER_RETRY"

	Waiting   Status = "WAITING"
	Ready     Status = "READY"
	Submitted Status = "SUBMITTED"
	TimedOut  Status = "TIMEDOUT"
	Skipped   Status = "SKIPPED"
)

// HasEnded reports whether nothing more happens without a rerun.
func (s Status) HasEnded() bool {
	return slices.Contains([]Status{Succeeded, Killed, Failed, DoneWithError, Ignored, OK, Error, TimedOut, Skipped}, s)
}

// Job is a workflow, a coordinator or a bundle.
type Job struct {
	ID, Name, User string
	Kind           Kind
	// Path is that of its definition.
	Path   string
	Status Status
	// Config holds its properties, and Defaults those of config-default.xml.
	Config, Defaults        app.Properties
	Created, Started, Ended time.Time
	// Parent is the ID of the workflow, the coordinator's action or the bundle that made it.
	Parent string
	// Run counts its reruns, and Error says why it did not succeed.
	Run   int
	Error string
	Log   core.Log

	// Nodes are those that a workflow has reached, and Kept those that its rerun skips when it reaches them.
	Nodes, Kept []*Node
	// Arrivals counts the paths that have reached each join.
	Arrivals  map[string]int
	LastError string
	SLAs      []*SLA
	// Depth counts the workflows above it.
	Depth int

	// Last is a coordinator's newest action, and Next the nominal time of the one to come, or zero.
	Last recur.Tick
	Next time.Time
	// Start is a coordinator's start or a bundle's kick-off. End, Pause and Concurrency can be changed.
	Start, End, Pause time.Time
	Concurrency       int
	Frequency         recur.Frequency
	Zone              string
	// Held is set while its bundle has not started, and Stopped once it has been killed and so makes no more actions.
	Held, Stopped, IsSuspended bool

	// Members are the IDs of a bundle's coordinators.
	Members []string
}

// Node is what has become of one node of a workflow.
type Node struct {
	Name, Type     string
	Status         Status
	Transition     string
	Started, Ended time.Time
	// ErrorMessage is set, from DONE on, if it failed. Fatal means that it could not even start, which fails the job.
	ErrorCode, ErrorMessage string
	Fatal                   bool
	Data                    map[string]string
	Counters                map[string]map[string]int64
	// External holds the IDs of its MapReduce jobs, and Child that of its sub-workflow.
	External               []string
	Child                  string
	Retries, Interruptions int
	NotBefore              time.Time
	Token                  core.Token
	// Merged counts the other paths that reached it while it ran.
	Merged int
}

// Action is a coordinator's work for one nominal time.
type Action struct {
	Job    string
	Number int
	Status Status
	// Actual is the time from which coord:latest counts, and Created that from which the timeout does.
	Nominal, Actual, Created, Started, Ended time.Time
	Missing                                  []string
	// Data is set from READY on.
	Data     *app.Data
	Workflow string
	Error    string
	Runs     int
	Token    core.Token
	SLA      *SLA
}

// Definition is the text of a job's file, and of those that it includes, as they were when it was submitted.
type Definition struct {
	Text     string
	Included []string
}

func jobKey(id string) string { return Kind(id[max(0, len(id)-1):]).prefix() + id }

func actionKey(prefix, id string, number int) string {
	return fmt.Sprintf("%s%s/%09d", prefix, id, number)
}

// ID is JOB@NUMBER.
func (a *Action) ID() string { return a.Job + "@" + strconv.Itoa(a.Number) }

func (a *Action) save(txn core.Txn) {
	core.Save(txn, actionKey(actionPrefix, a.Job, a.Number), a)
	if a.Status.HasEnded() {
		txn.Delete(actionKey(openPrefix, a.Job, a.Number))
	} else {
		txn.Put(actionKey(openPrefix, a.Job, a.Number), nil)
	}
}

func (j *Job) save(txn core.Txn) { core.Save(txn, jobKey(j.ID), j) }

// Find returns nil if there is no such job.
func Find(state journal.Reader, id string) (*Job, error) { return core.Load[Job](state, jobKey(id)) }

// All yields the jobs of a kind, oldest first.
func All(state journal.Reader, kind Kind) iter.Seq2[*Job, error] {
	return core.All[Job](state, kind.prefix())
}

// FindOwn finds a job that a user may see and change: their own, or any for an administrator.
func FindOwn(state journal.Reader, who auth.Principal, id string) (*Job, error) {
	job, err := Find(state, id)
	switch {
	case err != nil:
		return nil, err
	case job == nil:
		return nil, sqlerr.New(sqlerr.UndefinedObject, "job %q does not exist", id)
	}
	return job, job.Authorize(who)
}

// Authorize allows the job's user and the administrators.
func (j *Job) Authorize(who auth.Principal) error {
	if who.Name == j.User {
		return nil
	}
	return auth.Authorize(who, auth.Administer, auth.Object{Name: "job " + j.ID})
}

// Definition reads the job's files.
func (j *Job) Definition(state journal.Reader) (*Definition, error) {
	d, err := core.Load[Definition](state, definitionPrefix+j.ID)
	if d == nil && err == nil {
		err = sqlerr.New(sqlerr.DataCorrupted, "job %s has no definition", j.ID)
	}
	return d, err
}

// Graph reads a workflow's definition.
func (j *Job) Graph(state journal.Reader) (*app.Workflow, error) {
	d, err := j.Definition(state)
	if err != nil {
		return nil, err
	}
	root, err := app.ParseXML(d.Text)
	if err != nil {
		return nil, err
	}
	return app.ReadWorkflow(root, j.strictForks())
}

func (j *Job) strictForks() bool { return j.Config["oozie.wf.validate.ForkJoin"] != "false" }

// Plan reads a coordinator's definition.
func (j *Job) Plan(state journal.Reader) (*app.Coordinator, error) {
	d, err := j.Definition(state)
	if err != nil {
		return nil, err
	}
	return d.coordinator(j.Config)
}

func (d *Definition) coordinator(config app.Properties) (*app.Coordinator, error) {
	var roots []*app.Element
	for _, text := range append([]string{d.Text}, d.Included...) {
		root, err := app.ParseXML(text)
		if err != nil {
			return nil, err
		}
		roots = append(roots, root)
	}
	return app.ReadCoordinator(roots[0], roots[1:], config)
}

// Node returns nil if the workflow has not reached the node.
func (j *Job) Node(name string) *Node { return findNode(j.Nodes, name) }

func findNode(nodes []*Node, name string) *Node {
	if i := slices.IndexFunc(nodes, func(node *Node) bool { return node.Name == name }); i >= 0 {
		return nodes[i]
	}
	return nil
}

// Actions lists a coordinator's actions, oldest first.
func (j *Job) Actions(state journal.Reader) ([]*Action, error) {
	return core.List[Action](state, actionPrefix+j.ID+"/")
}

// Action returns nil if there is none of that number.
func (j *Job) Action(state journal.Reader, number int) (*Action, error) {
	return core.Load[Action](state, actionKey(actionPrefix, j.ID, number))
}

func (j *Job) openActions(state journal.Reader) (actions []*Action, _ error) {
	for key := range state.Scan(openPrefix + j.ID + "/") {
		a, err := core.Load[Action](state, actionPrefix+strings.TrimPrefix(key, openPrefix))
		if err != nil {
			return nil, err
		}
		actions = append(actions, a)
	}
	return actions, nil
}

// Coordinators reads a bundle's members.
func (j *Job) Coordinators(state journal.Reader) (members []*Job, _ error) {
	for _, id := range j.Members {
		member, err := Find(state, id)
		if err != nil {
			return nil, err
		}
		members = append(members, member)
	}
	return members, nil
}

// Timing words a coordinator's frequency.
func (j *Job) Timing() string {
	f := j.Frequency
	if f.Cron != "" {
		return f.Cron
	}
	return fmt.Sprintf("%d %s", f.Count, j.TimeUnit())
}

// TimeUnit is Oozie's name for the unit of a coordinator's frequency.
func (j *Job) TimeUnit() string {
	switch f := j.Frequency; {
	case f.Cron != "":
		return "CRON"
	case f.AtEnd:
		return "END_OF_" + string(f.Unit)
	}
	return string(j.Frequency.Unit)
}
