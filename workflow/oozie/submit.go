package oozie

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"skep/dfs"
	"skep/internal/auth"
	"skep/internal/journal"
	"skep/internal/vfs"
	"skep/sql/sqlerr"
	"skep/workflow/action"
	"skep/workflow/app"
	"skep/workflow/core"
	"skep/workflow/recur"
)

// Service is one master's side of Oozie's jobs.
type Service struct {
	Journal *journal.Journal
	Clock   vfs.Clock
	Actions *action.Runner
	// MaxRetries caps an action's retry-max.
	MaxRetries int
}

// Machines are what the scheduler's core runs.
func (s *Service) Machines() []core.Machine {
	return []core.Machine{workflows{s}, coordinators{s}, bundles{}}
}

func (s *Service) now() time.Time { return s.Clock.Now().UTC() }

func (s *Service) source(ctx context.Context, who auth.Principal) app.Source {
	return app.Files(ctx, s.Actions.FS, dfs.As(who))
}

// draft is a job that has been read, and has no ID yet.
type draft struct {
	Job
	definition Definition
	root       *app.Element
	graph      *app.Workflow
	plan       *app.Coordinator
	bundle     *app.Bundle
	members    []*draft
}

func invalid(format string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
}

func kindOf(config app.Properties) (Kind, error) {
	kinds := slices.DeleteFunc(slices.Clone(Kinds), func(kind Kind) bool { return config[kindFacts[kind].property] == "" })
	if len(kinds) != 1 {
		return "", invalid("a job needs exactly one of %s, %s and %s", app.WorkflowPath, app.CoordinatorPath, app.BundlePath)
	}
	return kinds[0], nil
}

// open reads a job's file and its properties. With app.MissingParameters it also returns the draft.
func open(source app.Source, who auth.Principal, given app.Properties) (*draft, error) {
	given = app.Merge(given, app.Properties{app.UserName: who.Name})
	config, err := given.Resolved()
	if err != nil {
		return nil, err
	}
	d := &draft{Job: Job{User: who.Name}}
	if d.Kind, err = kindOf(config); err != nil {
		return nil, err
	}
	if d.Path, err = app.Locate(config[kindFacts[d.Kind].property], dfs.Home(who.Name)); err != nil {
		return nil, err
	}
	if _, err := source.List(d.Path); err == nil {
		d.Path = path.Join(d.Path, d.Kind.Name()+".xml")
	} else if errors.Is(err, dfs.ErrPermission) {
		return nil, err
	}
	if d.definition.Text, d.root, err = readDocument(source, d.Path, d.Kind.Name()+"-app"); err != nil {
		return nil, err
	}
	defaultsFile := map[Kind]string{Workflow: "", Coordinator: "coord-", Bundle: "bundle-"}[d.Kind] + "config-default.xml"
	if d.Defaults, err = readSettings(source, defaultsFile, path.Dir(d.Path)); err != nil && !errors.Is(err, dfs.ErrNotFound) {
		return nil, fmt.Errorf("%s: %w", defaultsFile, err)
	}
	if d.Config, err = app.Merge(d.Defaults, given).WithParameters(d.root); d.Config == nil {
		return nil, err
	}
	return d, err
}

func readDocument(source app.Source, location, element string) (string, *app.Element, error) {
	data, err := app.Read(source, location, app.MaxDefinitionBytes)
	if err != nil {
		return "", nil, err
	}
	text := app.DecodeText(data)
	root, err := app.ParseXML(text)
	if err == nil && root.Name != element {
		err = fmt.Errorf("it holds <%s>, not <%s>", root.Name, element)
	}
	if err != nil {
		return "", nil, fmt.Errorf("%s: %w", location, err)
	}
	return text, root, nil
}

// read works out what the draft's file means.
func (d *draft) read(source app.Source) (err error) {
	switch d.Kind {
	case Workflow:
		// Its name can use only what is known beforehand.
		d.Name, _ = d.expandIfKnown(d.root.Attribute("name"))
		d.graph, err = app.ReadWorkflow(d.root, d.strictForks())
	case Coordinator:
		err = d.readCoordinator(source)
	case Bundle:
		if d.bundle, err = app.ReadBundle(d.root, d.Config); err == nil {
			d.Name, d.Start = d.bundle.Name, d.bundle.KickOff
		}
	}
	return err
}

func (d *draft) readCoordinator(source app.Source) error {
	includes, err := app.Includes(d.root, d.Config)
	for i := 0; i < len(includes) && err == nil; i++ {
		var location, text string
		if location, err = app.Locate(includes[i], path.Dir(d.Path)); err == nil {
			text, _, err = readDocument(source, location, "datasets")
			d.definition.Included = append(d.definition.Included, text)
		}
	}
	if err == nil {
		d.plan, err = d.definition.coordinator(d.Config)
	}
	if err != nil {
		return err
	}
	p := d.plan
	d.Name, d.Start, d.End, d.Concurrency, d.Frequency, d.Zone = p.Name, p.Start, p.End, p.Concurrency, p.Frequency, p.Zone.String()
	first, exists := d.nextTick(p, recur.Tick{})
	if d.Next = first.Nominal; !exists {
		return errors.New("the coordinator has no nominal time between its start and its end")
	}
	return nil
}

// load reads a job, and a bundle's coordinators, as far as is needed to make it.
func (s *Service) load(source app.Source, who auth.Principal, config app.Properties) (*draft, error) {
	d, err := open(source, who, config)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(authorizeTargets(s.Actions.Sender, who, d.Config), d.read(source)); err != nil {
		return nil, fmt.Errorf("%s: %w", d.Path, err)
	}
	for i := 0; d.bundle != nil && i < len(d.bundle.Members); i++ {
		member, err := s.load(source, who, d.bundle.Members[i].Properties)
		if err != nil {
			return nil, err
		}
		member.Name, member.Held = cmp.Or(d.bundle.Members[i].Name, member.Name), true
		d.members = append(d.members, member)
	}
	return d, nil
}

// create gives a draft its ID, and stores all of it but the job itself, which the caller saves.
func (c change) create(d *draft, parent string) (*Job, error) {
	sequence, err := core.Load[int](c, sequenceKey)
	if err != nil {
		return nil, err
	}
	number, job := *cmp.Or(sequence, new(0)), new(d.Job)
	job.ID = fmt.Sprintf("%07d-%s-oozie-skep-%s", number, strings.Replace(c.now.Format("060102150405.000"), ".", "", 1), d.Kind)
	job.Status, job.Created, job.Parent = Prep, c.now, parent
	if err := c.registerSLAs(job, d.graph); err != nil {
		return nil, err
	}
	core.Save(c, sequenceKey, new(number+1))
	core.Save(c, definitionPrefix+job.ID, &d.definition)
	for _, member := range d.members {
		coordinator, err := c.create(member, job.ID)
		if err != nil {
			return nil, err
		}
		coordinator.save(c)
		job.Members = append(job.Members, coordinator.ID)
	}
	return job, nil
}

// registerSLAs also needs the job's user to exist. graph is nil unless the job is a workflow.
func (c change) registerSLAs(job *Job, graph *app.Workflow) error {
	w, err := worldOf(c, job)
	if job.SLAs = nil; graph == nil || err != nil {
		return err
	}
	for _, owner := range append([]*app.Node{{Element: graph.Root}}, graph.Nodes...) {
		if owner.Child("info") == nil {
			continue
		}
		sla, err := readSLA(owner.Element, job.scope(w, c.now))
		if err != nil {
			return err
		}
		sla.Node, job.SLAs = owner.ID, append(job.SLAs, sla)
	}
	return nil
}

// loadChecked is load for what a user submits, which is refused for all that validation refuses.
func (s *Service) loadChecked(ctx context.Context, who auth.Principal, config app.Properties) (*draft, Report, error) {
	source := s.source(ctx, who)
	d, err := s.load(source, who, config)
	if err != nil {
		return nil, nil, err
	}
	report := s.check(source, who, config, true)
	return d, report, report.Err()
}

// Submit makes a job and returns its ID. A coordinator starts whether or not it is told to.
func (s *Service) Submit(ctx context.Context, who auth.Principal, config app.Properties, start bool) (id string, _ error) {
	d, report, err := s.loadChecked(ctx, who, config)
	if err != nil {
		return "", err
	}
	err = s.Journal.Update(ctx, func(txn *journal.Txn) error {
		c := change{txn, s.now()}
		job, err := c.create(d, "")
		if err != nil {
			return err
		}
		for _, finding := range report {
			job.Log.Add(c.now, "%s", finding)
		}
		if id = job.ID; start {
			err = c.start(job)
		}
		job.save(txn)
		return err
	})
	return id, err
}

// DryRun checks a job, and describes the first actions of a coordinator.
func (s *Service) DryRun(ctx context.Context, who auth.Principal, config app.Properties) (string, error) {
	const shown = 12
	d, _, err := s.loadChecked(ctx, who, config)
	if err != nil || d.plan == nil {
		return "OK", err
	}
	var lines []string
	for tick, more := d.nextTick(d.plan, recur.Tick{}); more && tick.Number <= shown; tick, more = d.nextTick(d.plan, tick) {
		lines = append(lines, fmt.Sprintf("action %d: %s", tick.Number, d.plan.Show(tick.Nominal)))
		ready, _ := app.Occasion{Coordinator: d.plan, Nominal: tick.Nominal, Actual: tick.Nominal}.Resolve(tick.Nominal, func(string) bool { return false }) // Checked above.
		for _, missing := range ready.Missing {
			lines = append(lines, "  waits for "+missing)
		}
	}
	return strings.Join(lines, "\n"), nil
}
