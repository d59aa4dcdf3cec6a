package rest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"skep/workflow/app"
	"skep/workflow/el"
	"skep/workflow/oozie"
)

// Time is written as Thu, 01 Jan 2009 00:00:00 GMT, or as null if it is zero.
type Time time.Time

// MarshalJSON implements json.Marshaler.
func (t Time) MarshalJSON() ([]byte, error) {
	if time.Time(t).IsZero() {
		return []byte("null"), nil
	}
	return json.Marshal(time.Time(t).UTC().Format(http.TimeFormat))
}

// UnmarshalJSON implements json.Unmarshaler.
func (t *Time) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	parsed, err := http.ParseTime(strings.Trim(string(data), `"`))
	*t = Time(parsed)
	return err
}

// Text is null if it is empty.
type Text string

// MarshalJSON implements json.Marshaler.
func (t Text) MarshalJSON() ([]byte, error) {
	if t == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(t))
}

// Job is what the three kinds of job have in common.
type Job struct {
	Status      oozie.Status `json:"status"`
	User        string       `json:"user"`
	Group       Text         `json:"group"`
	ACL         Text         `json:"acl"`
	Conf        Text         `json:"conf"`
	ConsoleURL  Text         `json:"consoleUrl"`
	CreatedTime Time         `json:"createdTime"`
	StartTime   Time         `json:"startTime"`
	EndTime     Time         `json:"endTime"`
	Summary     string       `json:"toString"`
}

// Workflow is a workflow job.
type Workflow struct {
	Job
	ID          string `json:"id"`
	AppName     string `json:"appName"`
	AppPath     string `json:"appPath"`
	ExternalID  Text   `json:"externalId"`
	ParentID    Text   `json:"parentId"`
	Run         int    `json:"run"`
	LastModTime Time   `json:"lastModTime"`
	Actions     []Node `json:"actions"`
}

// Node is a workflow's action.
type Node struct {
	ID             string       `json:"id"`
	Name           string       `json:"name"`
	Type           string       `json:"type"`
	Status         oozie.Status `json:"status"`
	Transition     Text         `json:"transition"`
	StartTime      Time         `json:"startTime"`
	EndTime        Time         `json:"endTime"`
	Retries        int          `json:"retries"`
	UserRetryCount int          `json:"userRetryCount"`
	Data           Text         `json:"data"`
	ExternalID     Text         `json:"externalId"`
	ExternalStatus Text         `json:"externalStatus"`
	ErrorCode      Text         `json:"errorCode"`
	ErrorMessage   Text         `json:"errorMessage"`
	Summary        string       `json:"toString"`
}

// Coordinator is a coordinator job.
type Coordinator struct {
	Job
	ID          string   `json:"coordJobId"`
	Name        string   `json:"coordJobName"`
	Path        string   `json:"coordJobPath"`
	BundleID    Text     `json:"bundleId"`
	Frequency   string   `json:"frequency"`
	TimeUnit    string   `json:"timeUnit"`
	TimeZone    string   `json:"timeZone"`
	Concurrency int      `json:"concurrency"`
	Execution   Text     `json:"executionPolicy"`
	Timeout     int      `json:"timeOut"`
	Throttle    int      `json:"mat_throttling"`
	PauseTime   Time     `json:"pauseTime"`
	LastAction  Time     `json:"lastAction"`
	NextTime    Time     `json:"nextMaterializedTime"`
	Total       int      `json:"total"`
	Actions     []Action `json:"actions"`
}

// Action is a coordinator's action.
type Action struct {
	ID           string       `json:"id"`
	JobID        string       `json:"coordJobId"`
	Number       int          `json:"actionNumber"`
	Status       oozie.Status `json:"status"`
	NominalTime  Time         `json:"nominalTime"`
	CreatedTime  Time         `json:"createdTime"`
	ModifiedTime Time         `json:"lastModifiedTime"`
	ExternalID   Text         `json:"externalId"`
	Missing      string       `json:"missingDependencies"`
	ErrorCode    Text         `json:"errorCode"`
	ErrorMessage Text         `json:"errorMessage"`
	Summary      string       `json:"toString"`
}

// Bundle is a bundle job.
type Bundle struct {
	Job
	ID           string        `json:"bundleJobId"`
	Name         string        `json:"bundleJobName"`
	Path         string        `json:"bundleJobPath"`
	KickoffTime  Time          `json:"kickoffTime"`
	PauseTime    Time          `json:"pauseTime"`
	Coordinators []Coordinator `json:"bundleCoordJobs"`
}

// Jobs is a page of the jobs of one kind.
type Jobs struct {
	Total        int           `json:"total"`
	Offset       int           `json:"offset"`
	Len          int           `json:"len"`
	Workflows    []Workflow    `json:"workflows,omitzero"`
	Coordinators []Coordinator `json:"coordinatorjobs,omitzero"`
	Bundles      []Bundle      `json:"bundlejobs,omitzero"`
}

// Actions are those that a command has changed.
type Actions struct {
	Actions []Action `json:"actions"`
}

// SLA is a summary, whose times are in milliseconds since 1970.
type SLA struct {
	ID               string `json:"id"`
	ParentID         Text   `json:"parentId"`
	AppName          string `json:"appName"`
	AppType          string `json:"appType"`
	User             string `json:"user"`
	NominalTime      *int64 `json:"nominalTime"`
	ExpectedStart    *int64 `json:"expectedStart"`
	ActualStart      *int64 `json:"actualStart"`
	ExpectedEnd      *int64 `json:"expectedEnd"`
	ActualEnd        *int64 `json:"actualEnd"`
	ExpectedDuration int64  `json:"expectedDuration"`
	Status           string `json:"slaStatus"`
	Events           string `json:"eventStatus"`
}

func latest(times ...time.Time) Time { return Time(slices.MaxFunc(times, time.Time.Compare)) }

func describeJob(job *oozie.Job, title string) Job {
	return Job{
		Status: job.Status, User: job.User, Group: Text(job.Config["group.name"]), CreatedTime: Time(job.Created), StartTime: Time(job.Started), EndTime: Time(job.Ended),
		Summary: fmt.Sprintf("%s id[%s] status[%s]", title, job.ID, job.Status),
	}
}

func describeWorkflow(job *oozie.Job, nodes []*oozie.Node) Workflow {
	w := Workflow{
		Job: describeJob(job, "Workflow"), ID: job.ID, AppName: job.Name, AppPath: job.Config[app.WorkflowPath], ParentID: Text(job.Parent), Run: job.Run,
		LastModTime: latest(job.Created, job.Started, job.Ended), Actions: []Node{},
	}
	for _, node := range nodes {
		w.Actions, w.LastModTime = append(w.Actions, describeNode(job, node)), latest(time.Time(w.LastModTime), node.Started, node.Ended)
	}
	return w
}

var controlTypes = map[string]string{"start": ":START:", "end": ":END:", "kill": ":KILL:", "fork": ":FORK:", "join": ":JOIN:", "decision": "switch"}

func describeNode(job *oozie.Job, n *oozie.Node) Node {
	node := Node{
		ID: job.ID + "@" + n.Name, Name: n.Name, Type: cmp.Or(controlTypes[n.Type], n.Type), Status: n.Status, Transition: Text(n.Transition),
		StartTime: Time(n.Started), EndTime: Time(n.Ended), UserRetryCount: n.Retries, ExternalID: Text(n.ExternalID()), ExternalStatus: Text(n.ExternalStatus()),
		ErrorCode: Text(n.ErrorCode), ErrorMessage: Text(n.ErrorMessage), Summary: fmt.Sprintf("Action name[%s] status[%s]", n.Name, n.Status),
	}
	if len(n.Data) > 0 {
		node.Data = Text(el.PropertiesText(n.Data))
	}
	return node
}

func describeCoordinator(job *oozie.Job) Coordinator {
	c := Coordinator{
		Job: describeJob(job, "Coordinator application"), ID: job.ID, Name: job.Name, Path: job.Config[app.CoordinatorPath], BundleID: Text(job.Parent),
		Frequency: cmp.Or(job.Frequency.Cron, strconv.Itoa(job.Frequency.Count)), TimeUnit: job.TimeUnit(), TimeZone: job.Zone, Concurrency: job.Concurrency,
		PauseTime: Time(job.Pause), LastAction: Time(job.Last.Nominal), NextTime: Time(job.Next), Actions: []Action{},
	}
	c.StartTime, c.EndTime = Time(job.Start), Time(job.End)
	return c
}

func describeActions(actions ...*oozie.Action) []Action {
	described := []Action{}
	for _, a := range actions {
		described = append(described, Action{
			ID: a.ID(), JobID: a.Job, Number: a.Number, Status: a.Status, NominalTime: Time(a.Nominal), CreatedTime: Time(a.Created),
			ModifiedTime: latest(a.Created, a.Started, a.Ended), ExternalID: Text(a.Workflow), Missing: strings.Join(a.Missing, "#"), ErrorMessage: Text(a.Error),
			Summary: fmt.Sprintf("CoordinatorAction name[%s] status[%s]", a.ID(), a.Status),
		})
	}
	return described
}

func describeBundle(job *oozie.Job, members []*oozie.Job) Bundle {
	b := Bundle{
		Job: describeJob(job, "Bundle"), ID: job.ID, Name: job.Name, Path: job.Config[app.BundlePath], KickoffTime: Time(job.Start), PauseTime: Time(job.Pause),
		Coordinators: []Coordinator{},
	}
	for _, member := range members {
		b.Coordinators = append(b.Coordinators, describeCoordinator(member))
	}
	return b
}

func milliseconds(t time.Time) *int64 {
	if t.IsZero() {
		return nil
	}
	return new(t.UnixMilli())
}

func describeSLA(job *oozie.Job, a oozie.Agreement) SLA {
	parent := job.ID
	if a.Subject == job.ID {
		parent = job.Parent
	}
	return SLA{
		ID: a.Subject, ParentID: Text(parent), AppName: job.Name, AppType: a.Type, User: job.User, NominalTime: milliseconds(a.Nominal),
		ExpectedStart: milliseconds(a.ShouldStart), ActualStart: milliseconds(a.Started), ExpectedEnd: milliseconds(a.ShouldEnd), ActualEnd: milliseconds(a.Ended),
		ExpectedDuration: a.MaxDuration.Milliseconds(), Status: a.Status(), Events: strings.Join(a.Events, ","),
	}
}
