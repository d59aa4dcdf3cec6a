package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"skep/internal/rpc"
	"skep/workflow/oozie"
	"skep/workflow/rest"
)

var (
	jobVerbs  = strings.Fields("run submit info log errorlog auditlog definition configcontent start suspend resume kill ignore rerun change update poll")
	bulkVerbs = []string{"kill", "suspend", "resume"}
)

func jobPath(id string) string { return "job/" + url.PathEscape(id) }

func (c *Command) job() error {
	verbs := slices.DeleteFunc(slices.Clone(jobVerbs), func(verb string) bool { return !c.has(verb) })
	if c.has("dryrun") && !c.has("update") {
		verbs = append(slices.DeleteFunc(verbs, func(verb string) bool { return verb == "run" || verb == "submit" }), "dryrun")
	}
	if len(verbs) != 1 {
		return errors.New("job needs exactly one of -dryrun, -" + strings.Join(jobVerbs, ", -"))
	}
	switch verb, id := verbs[0], c.options[verbs[0]]; verb {
	case "run", "submit", "dryrun":
		return c.submit(verb)
	case "info":
		return c.info(id)
	case "poll":
		return c.poll(id)
	case "configcontent":
		job, err := fetch[rest.Job](c, http.MethodGet, jobPath(id), nil, nil)
		fmt.Fprintln(c.out, job.Conf)
		return err
	case "log", "errorlog", "auditlog", "definition":
		text, err := c.send(http.MethodGet, jobPath(id), url.Values{"show": {verb}}, nil)
		fmt.Fprint(c.out, string(text))
		return err
	default:
		return c.command(verb, id)
	}
}

func (c *Command) submit(verb string) error {
	if !c.has("config") && len(c.defines) == 0 {
		return errors.New("give the job's properties with -config FILE")
	}
	body, err := c.configuration(c.options["config"])
	if err != nil {
		return err
	}
	query := map[string]url.Values{"run": {"action": {"start"}}, "dryrun": {"action": {"dryrun"}}}[verb]
	answer, err := fetch[map[string]string](c, http.MethodPost, "jobs", query, body)
	if err == nil && verb == "dryrun" {
		fmt.Fprintln(c.out, answer["id"])
	} else if err == nil {
		fmt.Fprintln(c.out, "job:", answer["id"])
	}
	return err
}

func (c *Command) command(verb, id string) error {
	query := c.query("value", "refresh", "nocleanup", "failed", "dryrun")
	query.Set("action", verb)
	if verb == "update" || verb == "rerun" && strings.HasSuffix(id, "-W") {
		body, err := c.configuration(c.options["config"])
		if err == nil {
			_, err = c.send(http.MethodPut, jobPath(id), query, body)
		}
		return err
	}
	switch {
	case c.has("action") && c.has("date"):
		return errors.New("give -action or -date, not both")
	case c.has("action"):
		query["type"], query["scope"] = []string{"action"}, []string{c.options["action"]}
	case c.has("date"):
		query["type"], query["scope"] = []string{"date"}, []string{c.options["date"]}
	}
	if query.Set("coord-scope", c.options["coordinator"]); verb == "rerun" {
		query.Set("action", "coord-rerun")
	}
	changed, err := fetch[rest.Actions](c, http.MethodPut, jobPath(id), query, nil)
	if len(changed.Actions) > 0 {
		fmt.Fprintf(c.out, "Action ID\tNominal Time\n%s\n", ruler)
		for _, action := range changed.Actions {
			fmt.Fprintf(c.out, "%s\t%s\n", action.ID, c.time(action.NominalTime))
		}
	}
	return err
}

func (c *Command) minutes(option, usual string) (time.Duration, error) {
	minutes, err := strconv.ParseFloat(cmp.Or(c.options[option], usual), 32)
	if err != nil {
		return 0, fmt.Errorf("-%s takes a number of minutes", option)
	}
	return time.Duration(minutes * float64(time.Minute)), nil
}

// poll looks more often than Oozie's client does, and prints at its intervals.
func (c *Command) poll(id string) error {
	interval, intervalErr := c.minutes("interval", "5")
	timeout, err := c.minutes("timeout", "30")
	if err = cmp.Or(err, intervalErr); err != nil {
		return err
	}
	started, printed := time.Now(), time.Time{}
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		job, err := fetch[rest.Job](c, http.MethodGet, jobPath(id), url.Values{"show": {"status"}}, nil)
		if err != nil {
			return err
		}
		if c.has("verbose") && (job.Status.HasEnded() || time.Since(printed) >= interval) {
			printed = time.Now()
			fmt.Fprintln(c.out, job.Status)
		}
		if job.Status.HasEnded() || timeout >= 0 && time.Since(started) > timeout {
			return nil
		}
		if err := rpc.Pause(c.ctx, pause); err != nil {
			return err
		}
	}
}

func (c *Command) info(id string) error {
	query := c.query("offset", "len", "order", "filter")
	job, _, isPart := strings.Cut(id, "@")
	switch kind := oozie.Kind(job[max(0, len(job)-1):]); {
	case kind == oozie.Coordinator && isPart:
		return show(c, jobPath(id), query, c.printAction)
	case kind == oozie.Coordinator:
		return show(c, jobPath(id), query, c.printCoordinator)
	case kind == oozie.Bundle:
		return show(c, jobPath(id), query, c.printBundle)
	case isPart:
		return show(c, jobPath(id), query, c.printNode)
	}
	return show(c, jobPath(id), query, c.printWorkflow)
}

func show[T any](c *Command, path string, query url.Values, print func(T)) error {
	document, err := fetch[T](c, http.MethodGet, path, query, nil)
	if err == nil {
		print(document)
	}
	return err
}

func (c *Command) jobs() error {
	query, method := c.query("jobtype", "filter", "offset", "len"), http.MethodGet
	for _, verb := range bulkVerbs {
		if c.has(verb) {
			query["action"], method = []string{verb}, http.MethodPut
		}
	}
	jobs, err := fetch[rest.Jobs](c, method, "jobs", query, nil)
	if err == nil {
		c.printJobs(jobs)
	}
	return err
}
