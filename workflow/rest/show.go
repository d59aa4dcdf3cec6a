package rest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"skep/sql/sqlerr"
	"skep/workflow/el"
	"skep/workflow/oozie"
)

// page cuts a list by the parameters offset, which counts from 1, and len. Zero means the default.
func page[T any](c *call, items []T, usualLength int) []T {
	offset, length := c.window(usualLength)
	items = items[min(offset-1, len(items)):]
	return items[:min(length, len(items))]
}

func (c *call) window(usualLength int) (offset, length int) {
	offset, _ = strconv.Atoi(c.query.Get("offset")) // What is not a number is the default.
	if length, _ = strconv.Atoi(c.query.Get("len")); length < 1 {
		length = usualLength
	}
	return max(offset, 1), length
}

// filter holds the values that each field may have.
type filter map[string][]string

func (c *call) filter(fields ...string) (filter, error) {
	f := filter{}
	for _, term := range strings.FieldsFunc(c.query.Get("filter"), func(c rune) bool { return c == ';' }) {
		name, value, _ := strings.Cut(term, "=")
		if name = strings.ToLower(strings.TrimSpace(name)); !slices.Contains(fields, name) {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "cannot filter by %q: the fields are %s", name, strings.Join(fields, ", "))
		}
		f[name] = append(f[name], strings.TrimSpace(value))
	}
	return f, nil
}

func (f filter) admits(field, value string) bool {
	return f[field] == nil || slices.Contains(f[field], value)
}

func (f filter) admitsStatus(status oozie.Status) bool {
	return f.admits("status", string(status)) && !slices.Contains(f["status!"], string(status))
}

var jobTypes = map[string]oozie.Kind{"": oozie.Workflow, "wf": oozie.Workflow, "coord": oozie.Coordinator, "coordinator": oozie.Coordinator, "bundle": oozie.Bundle}

const jobsOnPage = 50

// findJobs returns a page of the user's jobs, newest first, and how many there are in all.
func (c *call) findJobs() (kind oozie.Kind, jobs []*oozie.Job, total int, _ error) {
	kind, known := jobTypes[strings.ToLower(c.query.Get("jobtype"))]
	f, err := c.filter("status", "status!", "user", "name", "id", "group", "text")
	if !known || err != nil {
		return kind, nil, 0, cmp.Or(err, badParameter("jobtype", c.query.Get("jobtype")))
	}
	for job, err := range oozie.All(c.view, kind) {
		if err != nil {
			return kind, nil, 0, err
		}
		mentions := func(text string) bool {
			return strings.Contains(job.Name, text) || strings.Contains(job.User, text) || job.ID == text
		}
		if job.Authorize(c.who) == nil && f.admitsStatus(job.Status) && f.admits("user", job.User) && f.admits("name", job.Name) &&
			f.admits("id", job.ID) && f.admits("group", job.Config["group.name"]) && (f["text"] == nil || slices.ContainsFunc(f["text"], mentions)) {
			jobs = append(jobs, job)
		}
	}
	slices.Reverse(jobs)
	return kind, page(c, jobs, jobsOnPage), len(jobs), nil
}

func (c *call) listJobs() error {
	kind, jobs, total, err := c.findJobs()
	if err != nil {
		return err
	}
	return c.answerJobs(kind, jobs, total)
}

func describeAll[T any](jobs []*oozie.Job, describe func(*oozie.Job) T) []T {
	described := make([]T, len(jobs))
	for i, job := range jobs {
		described[i] = describe(job)
	}
	return described
}

func (c *call) answerJobs(kind oozie.Kind, jobs []*oozie.Job, total int) error {
	list := Jobs{Total: total}
	switch list.Offset, list.Len = c.window(jobsOnPage); kind {
	case oozie.Workflow:
		list.Workflows = describeAll(jobs, func(job *oozie.Job) Workflow { return describeWorkflow(job, nil) })
	case oozie.Coordinator:
		list.Coordinators = describeAll(jobs, describeCoordinator)
	default:
		list.Bundles = describeAll(jobs, func(job *oozie.Job) Bundle { return describeBundle(job, nil) })
	}
	return answer(c, list)
}

func (c *call) show() error {
	id, part, isPart := strings.Cut(c.id, "@")
	job, err := oozie.FindOwn(c.view, c.who, id)
	if err != nil {
		return err
	}
	switch show := cmp.Or(c.query.Get("show"), "info"); {
	case show == "definition":
		definition, err := job.Definition(c.view)
		if err != nil {
			return err
		}
		return c.answerText(definition.Text)
	case show == "log", show == "errorlog", show == "auditlog":
		return c.showLog(job)
	case show != "info" && show != "status":
		return badParameter("show", show)
	case isPart:
		return c.showPart(job, part, show == "status")
	case show == "status":
		return c.answerStatus(job.Status)
	}
	return c.showJob(job)
}

func (c *call) answerStatus(status oozie.Status) error {
	return answer(c, map[string]oozie.Status{"status": status})
}

func (c *call) showLog(job *oozie.Job) error {
	var text strings.Builder
	for _, line := range job.Log {
		fmt.Fprintf(&text, "%s %s\n", line.Time.UTC().Format("2006-01-02 15:04:05,000"), line.Text)
	}
	return c.answerText(text.String())
}

func (c *call) showPart(job *oozie.Job, part string, onlyStatus bool) error {
	number, _ := strconv.Atoi(part) // A node's name is no action's number.
	a, err := job.Action(c.view, number)
	switch node := job.Node(part); {
	case node != nil && onlyStatus:
		return c.answerStatus(node.Status)
	case node != nil:
		return answer(c, describeNode(job, node))
	case a == nil:
		return cmp.Or[error](err, sqlerr.New(sqlerr.UndefinedObject, "action %q does not exist", c.id))
	case onlyStatus:
		return c.answerStatus(a.Status)
	}
	return answer(c, describeActions(a)[0])
}

func (c *call) showJob(job *oozie.Job) error {
	const actionsOnPage = 1000
	conf := Text(el.ConfigurationXML(job.Config))
	switch job.Kind {
	case oozie.Workflow:
		workflow := describeWorkflow(job, page(c, job.Nodes, len(job.Nodes)))
		workflow.Conf = conf
		return answer(c, workflow)
	case oozie.Bundle:
		members, err := job.Coordinators(c.view)
		if err != nil {
			return err
		}
		bundle := describeBundle(job, members)
		bundle.Conf = conf
		return answer(c, bundle)
	}
	f, filterErr := c.filter("status", "status!")
	plan, planErr := job.Plan(c.view)
	actions, err := job.Actions(c.view)
	if err = cmp.Or(err, filterErr, planErr); err != nil {
		return err
	}
	if actions = slices.DeleteFunc(actions, func(a *oozie.Action) bool { return !f.admitsStatus(a.Status) }); c.query.Get("order") == "desc" {
		slices.Reverse(actions)
	}
	coordinator := describeCoordinator(job)
	coordinator.Conf, coordinator.Execution, coordinator.Timeout, coordinator.Throttle = conf, Text(plan.Execution), plan.Timeout, plan.Throttle
	coordinator.Total, coordinator.Actions = len(actions), describeActions(page(c, actions, actionsOnPage)...)
	return answer(c, coordinator)
}

func (c *call) listSLAs() error {
	f, err := c.filter("id", "parent_id", "app_name", "app_type", "sla_status", "user_name")
	if err != nil {
		return err
	}
	summaries := []SLA{}
	for _, kind := range oozie.Kinds {
		for job, err := range oozie.All(c.view, kind) {
			if err != nil {
				return err
			}
			if job.Authorize(c.who) != nil || !f.admits("app_name", job.Name) || !f.admits("user_name", job.User) {
				continue
			}
			actions, err := job.Actions(c.view)
			if err != nil {
				return err
			}
			for _, agreement := range job.Agreements(actions) {
				s := describeSLA(job, agreement)
				if f.admits("id", s.ID) && f.admits("parent_id", string(s.ParentID)) && f.admits("app_type", s.AppType) && f.admits("sla_status", s.Status) {
					summaries = append(summaries, s)
				}
			}
		}
	}
	return answer(c, map[string][]SLA{"slaSummaryList": page(c, summaries, 1000)})
}
