package oozie

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"skep/dfs"
	"skep/internal/auth"
	"skep/workflow/action"
	"skep/workflow/app"
	"skep/workflow/el"
)

// Finding is something in an application that Skep cannot run or, if it is a Doubt, could not check.
type Finding struct {
	File, Text string
	Doubt      bool
}

func (f Finding) String() string {
	level := "error"
	if f.Doubt {
		level = "warning"
	}
	return strings.Replace(fmt.Sprintf("%s: %s: %s", level, f.File, f.Text), ": : ", ": ", 1)
}

// Report is all that validation has found.
type Report []Finding

// Err is nil if the application can run.
func (r Report) Err() error {
	var lines []string
	for _, finding := range r {
		if !finding.Doubt {
			lines = append(lines, strings.TrimPrefix(finding.String(), "error: "))
		}
	}
	if lines == nil {
		return nil
	}
	return invalid("%s", strings.Join(lines, "\n"))
}

const maxCheckedFiles = 1000

// checker looks through an application and those that it starts.
type checker struct {
	*Service
	source app.Source
	who    auth.Principal
	// complete is set at submission. Before it, a property that is missing may yet be given with -D.
	complete bool
	report   Report
	// undefined lists the variables that have been reported.
	undefined []el.Undefined
	// open holds the files that are being checked, and count how many have been.
	open  []string
	count int
}

func (s *Service) check(source app.Source, who auth.Principal, config app.Properties, complete bool) Report {
	c := &checker{Service: s, source: source, who: who, complete: complete}
	c.job(config, true)
	return c.report
}

// Validate checks an application before it is submitted. With files, name is among them, or "" for their folder; they are
// taken to be where the properties say. Without, name is a path of the DFS, or "" for that of the properties.
func (s *Service) Validate(ctx context.Context, who auth.Principal, config app.Properties, files fs.FS, name string) Report {
	source := s.source(ctx, who)
	resolved, err := app.Merge(config, app.Properties{app.UserName: who.Name}).Resolved()
	if err != nil {
		return Report{{Text: err.Error()}}
	}
	kind, _ := kindOf(resolved) // The files may say what it is.
	location, _ := app.Locate(resolved[kindFacts[kind].property], dfs.Home(who.Name))
	if files != nil {
		folder := strings.TrimSuffix(location, "/")
		if strings.HasSuffix(location, ".xml") {
			folder = path.Dir(location)
		}
		if folder == "" {
			folder, location = "/application", "/application"
		}
		if source = (app.Overlay{Source: source, Folder: folder, Files: files}); name != "" {
			name = path.Join(folder, name)
		}
	}
	if name != "" {
		if location, err = app.Locate(name, dfs.Home(who.Name)); err != nil {
			return Report{{File: name, Text: err.Error()}}
		}
		kind = ""
	}
	if kind == "" {
		kind = guessKind(source, location)
	}
	for _, other := range Kinds {
		delete(resolved, kindFacts[other].property)
	}
	resolved[kindFacts[kind].property] = location
	report := s.check(source, who, resolved, false)
	if overlay, local := source.(app.Overlay); local {
		for i := range report {
			report[i].File = strings.TrimPrefix(report[i].File, overlay.Folder+"/")
		}
	}
	return report
}

// guessKind goes by a file's top element, or by the files of a folder.
func guessKind(source app.Source, location string) Kind {
	names, _ := source.List(location) // What is wrong with it is reported when it is opened.
	data, _ := app.Read(source, location, app.MaxDefinitionBytes)
	root, _ := app.ParseXML(app.DecodeText(data))
	for _, kind := range slices.Backward(Kinds) {
		if slices.Contains(names, kind.Name()+".xml") || root != nil && root.Name == kind.Name()+"-app" {
			return kind
		}
	}
	return Workflow
}

// add notes each of the errors that are joined in err.
func (c *checker) add(file, where string, err error) {
	// Other errors that wrap several, as the DFS's do, are one finding.
	if joined, several := err.(interface{ Unwrap() []error }); several && errors.Join(joined.Unwrap()...).Error() == err.Error() {
		for _, each := range joined.Unwrap() {
			c.add(file, where, each)
		}
		return
	}
	if err == nil {
		return
	}
	_, doubt := errors.AsType[action.Doubt](err)
	_, undefined := errors.AsType[el.Undefined](err)
	_, lacking := errors.AsType[app.MissingParameters](err)
	finding := Finding{File: file, Text: where + err.Error(), Doubt: doubt || !c.complete && (undefined || lacking)}
	if !slices.Contains(c.report, finding) {
		c.report = append(c.report, finding)
	}
}

// job checks one file. Only the first must be there already.
func (c *checker) job(config app.Properties, first bool) {
	d, err := open(c.source, c.who, config)
	if _, lacking := errors.AsType[app.MissingParameters](err); lacking && !first {
		// It may be on a path that no run takes.
		err = action.Doubtf("%w", err)
	}
	if d == nil {
		if !first && errors.Is(err, dfs.ErrNotFound) {
			err = action.Doubtf("%w, so it was not checked", err)
		}
		c.add("", "", err)
		return
	}
	if c.count++; slices.Contains(c.open, d.Path) || c.count > maxCheckedFiles {
		return
	}
	c.open = append(c.open, d.Path)
	defer func() { c.open = c.open[:len(c.open)-1] }()
	readErr := d.read(c.source)
	c.add(d.Path, "", errors.Join(err, readErr, authorizeTargets(c.Actions.Sender, c.who, d.Config)))
	switch {
	case d.Kind == Workflow:
		c.workflow(d)
	case d.Kind == Coordinator && readErr == nil:
		c.coordinator(d)
	case d.Kind == Coordinator:
		c.workflowBeside(d)
	case readErr == nil:
		for _, member := range d.bundle.Members {
			c.job(member.Properties, false)
		}
	}
}

// coordinator tries its first action.
func (c *checker) coordinator(d *draft) {
	occasion := app.Occasion{Coordinator: d.plan, Nominal: d.Next, Actual: d.Next}
	var unreachable error
	ready, err := occasion.Resolve(d.Next, func(uri string) bool {
		partition, err := app.ParsePartition(uri)
		if partition == nil && err == nil {
			_, err = app.Locate(uri, "/")
		}
		unreachable = cmp.Or(unreachable, err)
		return true
	})
	if c.add(d.Path, "", errors.Join(err, unreachable)); err != nil {
		c.workflowBeside(d)
		return
	}
	_, slaErr := readSLA(d.root.Child("action"), occasion.Scope(ready.Data))
	config, err := occasion.Workflow(ready.Data)
	if c.add(d.Path, "", errors.Join(err, slaErr)); err == nil {
		c.job(config, false)
	} else {
		c.workflowBeside(d)
	}
}

// workflowBeside checks the workflow that a coordinator most likely runs, if it lacks the properties to say.
func (c *checker) workflowBeside(d *draft) {
	if names, _ := c.source.List(path.Dir(d.Path)); slices.Contains(names, "workflow.xml") && !c.complete {
		config := app.Merge(d.Config, app.Properties{app.WorkflowPath: path.Dir(d.Path)})
		delete(config, app.CoordinatorPath)
		c.job(config, false)
	}
}

// expandIfKnown leaves text as it is if it depends on the run, or on a property that is missing.
func (j *Job) expandIfKnown(text string) (string, error) {
	if expanded, err := j.fixedScope().Expand(text); err == nil {
		return expanded, nil
	}
	return text, nil
}

func (j *Job) fixedScope() el.Scope {
	return el.Scope{Variable: j.Config.Variable, Functions: []map[string]el.Function{j.fixedFunctions()}}
}

func (c *checker) workflow(d *draft) {
	running := d.scope(world{}, time.Time{})
	c.add(d.Path, "", errors.Join(d.root.Child("global").Check(running), d.root.Child("info").Check(running)))
	for _, node := range d.graph.Nodes {
		c.add(d.Path, "", node.Check(running))
		if node.Work != nil {
			c.action(d, node)
		}
	}
}

func (c *checker) action(d *draft, node *app.Node) {
	where := fmt.Sprintf("line %d: %s: ", node.Line, node.ID)
	a, err := d.newAction(d.graph, node, c.source, c.who, func(text string) (string, error) {
		// A node that a run does not reach may lack its properties, in Oozie too.
		_, err := d.fixedScope().Expand(text)
		if name, undefined := errors.AsType[el.Undefined](err); undefined && !slices.Contains(c.undefined, name) {
			c.undefined = append(c.undefined, name)
			c.add(d.Path, where, action.Doubtf("%w", name))
		}
		return d.expandIfKnown(text)
	})
	if err != nil {
		c.add(d.Path, where, action.Doubtf("<job-xml>: %w", err))
	}
	for _, attribute := range []string{"retry-max", "retry-interval"} {
		text, _ := d.expandIfKnown(node.Attribute(attribute))
		if _, err := strconv.ParseUint(text, 10, 16); err != nil && text != "" && (c.complete || !strings.Contains(text, "${")) {
			c.add(d.Path, where, fmt.Errorf("%s must be a number, not %q", attribute, text))
		}
	}
	switch c.add(d.Path, where, c.Actions.Check(a)); {
	case a.Name != action.SubWorkflow:
	case strings.Contains(a.Text("app-path"), "${"):
		c.add(d.Path, where, action.Doubtf("the sub-workflow %s was not checked", a.Text("app-path")))
	default:
		config := childConfig(a)
		for name, value := range config {
			if strings.Contains(value, "${") {
				config[name] = "${known when it runs}"
			}
		}
		c.job(config, false)
	}
}
