package app

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"skep/workflow/el"
)

// Data gives the addresses of a coordinator action's inputs and outputs, by their names.
type Data struct{ Inputs, Outputs map[string][]string }

// Occasion is one action of a coordinator.
type Occasion struct {
	*Coordinator
	ID              string
	Nominal, Actual time.Time
}

// Readiness is what an action has and lacks.
type Readiness struct {
	Data
	// Missing is empty if the action can start.
	Missing []string
	// Until is when an input stops waiting for more than its minimum, or zero.
	Until time.Time
}

// input is a <data-in>: its instances, and which of them are there.
type input struct {
	uris, markers []string
	present       []bool
}

type resolver struct {
	Occasion
	Readiness
	now    time.Time
	exists func(uri string) bool
	inputs map[string]*input
}

// Resolve finds an action's data. exists says whether a file, a folder or a partition does.
func (o Occasion) Resolve(now time.Time, exists func(uri string) bool) (Readiness, error) {
	r := &resolver{Occasion: o, now: now, exists: exists, inputs: map[string]*input{}}
	r.Inputs, r.Outputs = map[string][]string{}, map[string][]string{}
	logic := &Element{Name: "and"}
	for _, e := range o.Root.Child("input-events").All("data-in") {
		name := e.Attribute("name")
		in, err := r.event(e)
		if err != nil {
			return r.Readiness, e.Errorf("the input %s: %w", name, err)
		}
		for _, marker := range in.markers[len(in.present):] {
			in.present = append(in.present, exists(marker))
		}
		r.inputs[name], r.Inputs[name] = in, in.uris
		logic.Children = append(logic.Children, &Element{Name: "data-in", Attributes: map[string]string{"dataset": name}})
	}
	for _, e := range o.Root.Child("output-events").All("data-out") {
		out, err := r.event(e)
		if err != nil {
			return r.Readiness, e.Errorf("the output %s: %w", e.Attribute("name"), err)
		}
		r.Outputs[e.Attribute("name")] = out.uris
	}
	written, err := o.Root.Child("input-logic").Map(o.scope(nil, lengthsOfTime).Expand)
	if err == nil {
		_, r.Missing, err = r.satisfy(cmp.Or(written, logic), nil)
	}
	return r.Readiness, err
}

func (r *resolver) event(e *Element) (*input, error) {
	name, err := r.scope(nil).Expand(e.Attribute("dataset"))
	dataset := r.Datasets[name]
	if err = cmp.Or(err, e.Allow("instance start-instance end-instance")); dataset == nil || err != nil {
		return nil, cmp.Or(err, fmt.Errorf("there is no dataset %q", name))
	}
	if _, _, err := r.locate(dataset, r.Nominal); err != nil {
		return nil, err
	}
	instances := Instances{r.Coordinator, dataset, r.Nominal, r.Actual, func(t time.Time) bool {
		_, marker, _ := r.locate(dataset, t)
		return r.exists(marker)
	}}
	times, err := instances.all(e)
	if errors.Is(err, ErrNotYet) {
		wanted := strings.Join(e.Texts("instance", "start-instance", "end-instance"), " ") + " of " + name
		return &input{uris: []string{wanted}, markers: []string{wanted}, present: []bool{false}}, nil
	}
	in := &input{}
	for _, t := range times {
		uri, marker, _ := r.locate(dataset, t)
		in.uris, in.markers = append(in.uris, uri), append(in.markers, marker)
	}
	return in, err
}

func (in Instances) all(event *Element) (times []time.Time, _ error) {
	if event.Child("instance") == nil {
		return in.Range(event.Text("start-instance"), event.Text("end-instance"))
	}
	for _, text := range event.Texts("instance") {
		list, err := in.Of(text)
		if err != nil {
			return nil, err
		}
		for field := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
			t, err := el.ParseTime(field)
			if err != nil {
				return nil, err
			}
			times = append(times, t)
		}
	}
	return times, nil
}

// satisfy evaluates an element of <input-logic>, whose min and wait hold for those within it.
func (r *resolver) satisfy(e *Element, inherited Properties) (uris, missing []string, err error) {
	limits := Merge(inherited, e.Attributes)
	switch e.Name {
	case "data-in":
		uris, missing, err = r.enough([]*Element{e}, limits)
	case "combine":
		uris, missing, err = r.enough(e.All(), limits)
	case "and", "or", "input-logic":
		for _, child := range e.All() {
			found, lacking, err := r.satisfy(child, limits)
			if err != nil {
				return nil, nil, err
			}
			if uris, missing = append(uris, found...), append(missing, lacking...); e.Name == "or" && lacking == nil {
				uris, missing = found, nil
				break
			}
		}
	default:
		err = e.Errorf("<%s> does not belong in <input-logic>", e.Name)
	}
	if name := e.Attribute("name"); name != "" {
		r.Inputs[name] = uris
	}
	return uris, missing, err
}

// enough takes each instance from the first of the inputs that has it.
func (r *resolver) enough(sources []*Element, limits Properties) (uris, missing []string, _ error) {
	var inputs []*input
	for _, source := range sources {
		in := r.inputs[source.Attribute("dataset")]
		if in == nil || inputs != nil && len(in.uris) != len(inputs[0].uris) {
			return nil, nil, source.Errorf("%q is not a <data-in>, or has not as many instances as those that it is combined with", source.Attribute("dataset"))
		}
		inputs = append(inputs, in)
	}
	for i := 0; inputs != nil && i < len(inputs[0].uris); i++ {
		if first := slices.IndexFunc(inputs, func(in *input) bool { return in.present[i] }); first >= 0 {
			uris = append(uris, inputs[first].uris[i])
		} else {
			missing = append(missing, inputs[0].markers[i])
		}
	}
	if limits["min"] == "" {
		return uris, missing, nil
	}
	least, minErr := strconv.Atoi(limits["min"])
	wait, waitErr := strconv.ParseInt(cmp.Or(limits["wait"], "0"), 10, 28)
	switch until := slices.MaxFunc([]time.Time{r.Nominal, r.Actual}, time.Time.Compare).Add(time.Duration(wait) * time.Minute); {
	case minErr != nil || waitErr != nil:
		return nil, nil, errors.New("min and wait in <input-logic> must be whole numbers")
	case len(uris) < least:
		return nil, missing, nil
	case missing != nil && r.now.Before(until):
		if r.Until.IsZero() || until.Before(r.Until) {
			r.Until = until
		}
		return nil, missing, nil
	}
	return uris, nil, nil
}

// Scope is where the <action> is evaluated.
func (o Occasion) Scope(data Data) el.Scope {
	list := func(events map[string][]string) el.Function {
		return el.Function{Arity: 1, Call: func(a *el.Args) el.Value { return el.Text(strings.Join(eventOf(a, events), ",")) }}
	}
	return o.scope(nil, partitionFunctions(data), lengthsOfTime, map[string]el.Function{
		"coord:dataIn": list(data.Inputs), "coord:dataOut": list(data.Outputs), "coord:actionId": Constant(o.ID),
		"coord:nominalTime": Constant(o.Show(o.Nominal)), "coord:actualTime": Constant(o.Show(o.Actual)),
	})
}

func eventOf(a *el.Args, events map[string][]string) []string {
	uris, known := events[a.Text(0)]
	if !known {
		a.Fail(fmt.Errorf("there is no such event as %q", a.Text(0)))
	}
	return uris
}

// Workflow gives the properties of the workflow that an action starts.
func (o Occasion) Workflow(data Data) (Properties, error) {
	workflow, err := o.Root.Child("action").Child("workflow").Map(o.Scope(data).Expand)
	properties := Merge(o.Properties, workflow.Child("configuration").Properties(), Properties{WorkflowPath: workflow.Text("app-path")})
	delete(properties, CoordinatorPath)
	return properties, err
}
