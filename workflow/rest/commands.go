package rest

import (
	"archive/zip"
	"bytes"
	"cmp"
	"io/fs"
	"net/http"
	"strconv"
	"strings"
	"time"

	"skep/workflow/action"
	"skep/workflow/app"
	"skep/workflow/el"
	"skep/workflow/oozie"
)

func (c *call) submit() error {
	config, err := c.properties()
	if err != nil {
		return err
	}
	switch verb := c.query.Get("action"); verb {
	case "dryrun":
		c.id, err = c.DryRun(c.ctx, c.who, config)
	case "", "start":
		c.id, err = c.Submit(c.ctx, c.who, config, verb == "start")
	default:
		err = badParameter("action", verb)
	}
	if err != nil {
		return err
	}
	return answerWith(c, http.StatusCreated, map[string]string{"id": c.id})
}

func (c *call) flag(name string) bool { return strings.EqualFold(c.query.Get(name), "true") }

func (c *call) command() error {
	command := oozie.Command{
		ID: c.id, Verb: c.query.Get("action"), Values: c.query.Get("value"), Coordinators: action.SplitList(c.query.Get("coord-scope")),
		FailedOnly: c.flag("failed"), Refresh: c.flag("refresh"), NoCleanup: c.flag("nocleanup"),
	}
	switch command.Verb {
	case "rerun", "update":
		return c.commandWithProperties(command.Verb)
	case "coord-rerun", "bundle-rerun":
		command.Verb = "rerun"
	case "start", "suspend", "resume", "kill", "ignore", "change":
	default:
		return badParameter("action", command.Verb)
	}
	var err error
	if scope := c.query.Get("scope"); c.query.Get("type") == "action" {
		command.Numbers, err = parseSpans(scope, "-", strconv.Atoi)
	} else {
		command.Times, err = parseSpans[time.Time](cmp.Or(scope, c.query.Get("date-scope")), "::", el.ParseTime)
	}
	if err != nil {
		return err
	}
	affected, err := c.Do(c.ctx, c.who, command)
	if err != nil {
		return err
	}
	return answer(c, Actions{describeActions(affected...)})
}

func (c *call) commandWithProperties(verb string) error {
	config, err := c.properties()
	switch {
	case err != nil:
		return err
	case verb == "rerun":
		return c.Rerun(c.ctx, c.who, c.id, config)
	}
	if err := c.Update(c.ctx, c.who, c.id, config, c.flag("dryrun")); err != nil {
		return err
	}
	return answer(c, map[string]map[string]string{"update": {"diff": ""}})
}

// parseSpans reads a list such as 1,3-4.
func parseSpans[T int | time.Time](list, dash string, parse func(string) (T, error)) (spans [][2]T, _ error) {
	for _, item := range action.SplitList(list) {
		from, to, _ := strings.Cut(item, dash)
		first, firstErr := parse(strings.TrimSpace(from))
		last, lastErr := parse(strings.TrimSpace(cmp.Or(to, from)))
		if firstErr != nil || lastErr != nil {
			return nil, badParameter("scope", item)
		}
		spans = append(spans, [2]T{first, last})
	}
	return spans, nil
}

// commandAll kills, suspends or resumes those of a page of jobs that it applies to.
func (c *call) commandAll() error {
	verb := c.query.Get("action")
	if verb != "kill" && verb != "suspend" && verb != "resume" {
		return badParameter("action", verb)
	}
	if c.query.Get("filter") == "" {
		return badParameter("filter", "")
	}
	kind, jobs, _, err := c.findJobs()
	var changed []*oozie.Job
	for i := 0; i < len(jobs) && err == nil; i++ {
		if job := jobs[i]; !job.Status.HasEnded() && (job.Status != oozie.Prep || kind != oozie.Workflow || verb == "kill") {
			if _, err = c.Do(c.ctx, c.who, oozie.Command{ID: job.ID, Verb: verb}); err == nil {
				job, err = oozie.Find(c.Journal.View(), job.ID)
				changed = append(changed, job)
			}
		}
	}
	if err != nil {
		return err
	}
	return c.answerJobs(kind, changed, len(changed))
}

// Validation is the answer to an application that can run.
type Validation struct {
	Verdict  string   `json:"validate"`
	Warnings []string `json:"warnings"`
}

// PropertiesEntry is the name under which the archive of an application holds its job's <configuration>.
const PropertiesEntry = ".skep-job.xml"

// MaxArchiveBytes bounds the archive of an application that is validated.
const MaxArchiveBytes = 256 << 20

// validate takes, as Oozie does, a path of the DFS or one file's text; or else a zip of a whole application.
func (c *call) validate() error {
	data, err := c.read(MaxArchiveBytes)
	name := c.query.Get("file")
	if err == nil && len(data) > 0 && !bytes.HasPrefix(data, []byte("PK")) {
		name = "application.xml"
		data, err = zipOf(name, data)
	}
	var files fs.FS
	var config app.Properties
	if err == nil && len(data) > 0 {
		files, config, err = unpack(data)
	}
	if err != nil {
		return err
	}
	report, valid := c.Validate(c.ctx, c.who, config, files, name), Validation{Verdict: "Valid workflow-app", Warnings: []string{}}
	if err := report.Err(); err != nil {
		return err
	}
	for _, finding := range report {
		valid.Warnings = append(valid.Warnings, finding.String())
	}
	return answer(c, valid)
}

func zipOf(name string, content []byte) ([]byte, error) {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	entry, err := writer.Create(name)
	if err == nil {
		_, err = entry.Write(content)
	}
	err = cmp.Or(err, writer.Close())
	return archive.Bytes(), err
}

// unpack returns no files if the archive holds only properties.
func unpack(data []byte) (files fs.FS, config app.Properties, err error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, nil, err
	}
	for _, entry := range archive.File {
		if entry.Name != PropertiesEntry {
			files = archive
		} else if entry.UncompressedSize64 <= 2*app.MaxPropertiesBytes {
			if data, err = fs.ReadFile(archive, PropertiesEntry); err == nil {
				config, err = app.ParseConfiguration(data)
			}
		}
	}
	return files, config, err
}
