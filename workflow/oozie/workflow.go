package oozie

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"skep/workflow/action"
	"skep/workflow/app"
	"skep/workflow/core"
	"skep/workflow/el"
)

// stepper is one step of one job.
type stepper struct {
	change
	step *core.Step
	job  *Job
}

// stepJob saves the job if advance has changed it, and purges it long after its end.
func stepJob(step *core.Step, advance func(stepper) error) error {
	job, err := Find(step, step.ID)
	if err != nil {
		return err
	}
	s, before := stepper{change{step, step.Now}, step, job}, core.Fingerprint(job)
	if err := advance(s); err != nil {
		return err
	}
	if core.Fingerprint(job) != before {
		job.save(step)
	}
	if isMember := job.Kind == Coordinator && job.Parent != ""; job.Status.HasEnded() && !isMember && step.Reached(job.Ended.Add(keptAfterItsEnd)) {
		return s.purge(job.ID)
	}
	return nil
}

// workflows is the machine of workflows.
type workflows struct{ *Service }

func (workflows) Prefix() string { return Workflow.prefix() }

func (m workflows) Step(step *core.Step) error {
	return stepJob(step, func(s stepper) error {
		for _, node := range s.job.Nodes {
			step.Keep(node.Token)
		}
		if s.job.Status == Running {
			if err := m.run(s); err != nil {
				return err
			}
		}
		s.observeWorkflow(s.job, step.Reached)
		return nil
	})
}

// flow is a step of a running workflow.
type flow struct {
	stepper
	graph      *app.Workflow
	scope      func() el.Scope
	maxRetries int
}

func (m workflows) run(s stepper) error {
	graph, err := s.job.Graph(s)
	if err != nil {
		return err
	}
	w, err := worldOf(s, s.job)
	if err != nil {
		return err
	}
	f := flow{s, graph, func() el.Scope { return s.job.scope(w, s.now) }, m.MaxRetries}
	if len(s.job.Nodes) == 0 {
		f.enter(app.StartNode)
	}
	for i := 0; i < len(s.job.Nodes) && s.job.Status == Running && err == nil; i++ {
		if node := s.job.Nodes[i]; !node.Status.HasEnded() {
			err = f.advance(node, graph.Node(node.Name))
		}
	}
	if s.job.Status == Running && err == nil && !f.isBusy() {
		return f.finish(Failed, "The workflow cannot go on: a join waits for a path that has gone another way.")
	}
	return err
}

func (f flow) isBusy() bool {
	for _, node := range f.job.Nodes {
		if !node.Status.HasEnded() {
			return true
		}
	}
	return false
}

func (f flow) enter(name string) {
	definition := f.graph.Node(name)
	if definition.Name == "join" {
		if f.job.Arrivals == nil {
			f.job.Arrivals = map[string]int{}
		}
		if f.job.Arrivals[name]++; f.job.Arrivals[name] < definition.Branches {
			return
		}
	}
	switch node, kept := f.job.Node(name), findNode(f.job.Kept, name); {
	case node == nil && kept != nil && f.graph.Node(kept.Transition) != nil:
		f.job.Nodes = append(f.job.Nodes, kept)
		f.enter(kept.Transition)
	case node == nil:
		f.job.Nodes = append(f.job.Nodes, &Node{Name: name, Type: definition.Type(), Status: Prep})
	case !node.Status.HasEnded():
		// Paths that share a node, as they may to report an error, run it once.
		node.Merged++
	case f.graph.Node(node.Transition) != nil:
		f.enter(node.Transition)
	}
}

func (f flow) leave(node *Node, status Status, transition string) {
	node.Status, node.Transition, node.Started, node.Ended = status, transition, cmp.Or(node.Started, f.now), f.now
	f.ping(f.job, nodePing, f.job.ID+"@"+node.Name, Status("T:"+transition), "$jobId", f.job.ID, "$nodeName", node.Name)
	for i := 0; i <= node.Merged && transition != ""; i++ {
		f.enter(transition)
	}
}

func (f flow) finish(status Status, cause string) error {
	if status != Succeeded && f.job.Parent == "" {
		f.alertOfFailure(f.job, f.job.ID, f.job.Created, status, cause)
	}
	return f.end(f.job, status, cause)
}

func (f flow) fail(node *Node, cause string) error {
	node.ErrorCode, node.ErrorMessage = "EL_ERROR", cause
	f.leave(node, Failed, "")
	return f.finish(Failed, node.Name+": "+cause)
}

func (f flow) advance(node *Node, definition *app.Node) error {
	switch definition.Name {
	case "action":
		return f.advanceAction(node, definition)
	case "decision":
		for _, edge := range definition.Edges {
			holds, err := f.scope().Expand(edge.Condition)
			if err != nil {
				return f.fail(node, core.Cause(err))
			}
			if edge.Label == "default" || strings.EqualFold(strings.TrimSpace(holds), "true") {
				f.leave(node, OK, edge.To)
				break
			}
		}
	case "fork":
		f.leave(node, OK, "")
		for _, edge := range definition.Edges {
			f.enter(edge.To)
		}
	case "end":
		f.leave(node, OK, "")
		return f.finish(Succeeded, "")
	case "kill":
		message, err := f.scope().Expand(definition.Text("message"))
		if err != nil {
			message = definition.Text("message") + " (" + err.Error() + ")"
		}
		node.ErrorCode, node.ErrorMessage = "E0729", core.Shorten(message, 8<<10)
		f.leave(node, OK, "")
		return f.finish(Killed, f.withLastError(node.ErrorMessage))
	default:
		f.leave(node, OK, definition.Edges[0].To)
	}
	return nil
}

// withLastError adds the cause to a kill node's message that does not give it.
func (f flow) withLastError(message string) string {
	if failed := f.job.Node(f.job.LastError); failed != nil && !strings.Contains(message, failed.ErrorMessage) {
		return strings.TrimSpace(fmt.Sprintf("%s\n%s: %s", message, failed.Name, failed.ErrorMessage))
	}
	return cmp.Or(message, "It reached a kill node.")
}

func (f flow) advanceAction(node *Node, definition *app.Node) error {
	switch {
	case node.Status != Running:
	case node.Token == "":
		if err := f.followChild(node); err != nil {
			return err
		}
	case !f.step.Keep(node.Token):
		f.recoverLost(node)
	}
	if node.Status == Done {
		if node.Fatal {
			return f.fail(node, node.ErrorMessage)
		}
		f.conclude(node, definition)
	}
	if node.Status == Prep || node.Status == UserRetry && f.step.Reached(node.NotBefore) {
		if token, admitted := f.step.Start(core.Fresh, node.Name); admitted {
			node.Status, node.Token, node.Started = Running, token, cmp.Or(node.Started, f.now)
			node.ErrorCode, node.ErrorMessage, node.Child = "", "", ""
			f.ping(f.job, nodePing, f.job.ID+"@"+node.Name, "S:RUNNING", "$jobId", f.job.ID, "$nodeName", node.Name)
		}
	}
	return nil
}

func (f flow) followChild(node *Node) error {
	child, err := Find(f, node.Child)
	switch child = cmp.Or(child, &Job{Status: Failed, Error: "it is no longer on record"}); {
	case child.Status == Succeeded:
		node.Status = Done
	case child.Status.HasEnded():
		node.Status, node.ErrorMessage = Done, fmt.Sprintf("the sub-workflow %s is %s: %s", node.Child, child.Status, child.Error)
	}
	return err
}

func (f flow) recoverLost(node *Node) {
	node.Token, node.Interruptions = "", node.Interruptions+1
	if action.IsRepeatable(node.Type) && node.Interruptions < maxInterruptions {
		node.Status = Prep
		f.job.Log.Add(f.now, "%s: its master has stopped or no longer leads, so it starts again.", node.Name)
		return
	}
	node.Status, node.ErrorCode = Done, "JA017"
	node.ErrorMessage = "its outcome is unknown: its master stopped while it ran. Check what it did before you rerun it."
}

func (f flow) conclude(node *Node, definition *app.Node) {
	if node.ErrorMessage == "" {
		f.job.Log.Add(f.now, "%s is OK.", node.Name)
		f.leave(node, OK, definition.Edges[0].To)
		return
	}
	node.ErrorCode = cmp.Or(node.ErrorCode, action.ErrorCode(node.Type))
	f.job.Log.Add(f.now, "%s failed: %s", node.Name, node.ErrorMessage)
	if node.Retries >= min(f.number(definition, "retry-max", 0), f.maxRetries) {
		f.job.LastError = node.Name
		f.leave(node, Error, definition.Edges[1].To)
		return
	}
	pause := time.Duration(f.number(definition, "retry-interval", 10)) * time.Minute
	if strings.EqualFold(definition.Attribute("retry-policy"), "exponential") {
		pause <<= min(node.Retries, 10)
	}
	node.Status, node.Retries, node.NotBefore = UserRetry, node.Retries+1, f.now.Add(pause)
}

func (f flow) number(definition *app.Node, attribute string, usual int) int {
	text, _ := f.scope().Expand(definition.Attribute(attribute)) // Submission has checked it.
	if n, err := strconv.ParseUint(text, 10, 16); err == nil {
		return int(n)
	}
	return usual
}
