package action

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"skep/internal/tail"
	"skep/internal/tool"
	"skep/pig"
	"skep/pig/latin"
	"skep/workflow/app"
)

const keptOutputBytes = 16 << 10

// identityProperty lists classes that a job adds to the server's IdentityClasses.
const identityProperty = "skep.identity.classes"

func (r *Runner) tool(name string) (tool.Tool, error) {
	if r.Tools[name] == nil {
		return nil, fmt.Errorf("this server has no %s", name)
	}
	return r.Tools[name], nil
}

func (r *Runner) checkTool(name string, args []string) error {
	program, err := r.tool(name)
	if err != nil {
		return err
	}
	return program.Check(args)
}

func (r *Runner) runTool(ctx context.Context, a *Action, name string, call tool.Call) error {
	program, err := r.tool(name)
	if err != nil {
		return err
	}
	files, err := a.withLibraries()
	if err != nil {
		return err
	}
	local := map[string]string{}
	for _, file := range slices.Backward(files) {
		local[file.name] = file.path
	}
	maps.Copy(local, call.Files)
	output := &tail.Buffer{Limit: keptOutputBytes}
	call.User, call.Files, call.Stdout, call.Stderr = a.User, local, output, output
	outcome, err := program.Run(ctx, call)
	a.Jobs, a.Counters = outcome.Jobs, outcome.Counters
	r.logOutput(a, output.String())
	return err
}

// commandLine gives the arguments of sqoop and distcp. A <command> is cut at blanks, whatever quotes it has.
func (a *Action) commandLine() []string {
	args := append(strings.Fields(a.Text("command")), a.Texts("arg")...)
	if len(args) > 0 && args[0] == a.Name {
		return args[1:]
	}
	return args
}

func checkCommandLine(r *Runner, a *Action) error {
	if args := a.commandLine(); isKnown(args...) {
		return r.checkTool(a.Name, args)
	}
	return Doubtf("the arguments of %s are known only when it runs, and were not checked", a.Name)
}

func runCommandLine(r *Runner, ctx context.Context, a *Action) error {
	return r.runTool(ctx, a, a.Name, tool.Call{Args: a.commandLine(), Properties: a.Settings})
}

func (a *Action) pigArguments() []string {
	args := a.Texts("argument")
	for _, param := range a.Texts("param") {
		args = append(args, "-param", param)
	}
	return args
}

func checkPig(_ *Runner, a *Action) error {
	text, err := a.readScript()
	if err != nil {
		return err
	}
	params, args := latin.Parameters{}, a.pigArguments()
	for i := 1; i < len(args); i++ {
		if (args[i-1] == "-param" || args[i-1] == "-p") && isKnown(args[i]) {
			err = errors.Join(err, params.Define(args[i]))
		}
	}
	return errors.Join(err, pig.Tool{}.CheckScript(text, params))
}

func runPig(r *Runner, ctx context.Context, a *Action) error {
	location, err := a.locateScript()
	if err != nil {
		return err
	}
	name := path.Base(location)
	return r.runTool(ctx, a, "pig", tool.Call{Args: append(a.pigArguments(), "-f", name), Properties: a.Settings, Files: map[string]string{name: location}})
}

// jobProperties describes a map-reduce action as Hadoop Streaming's properties.
func (r *Runner) jobProperties(a *Action) (app.Properties, error) {
	if a.Child("pipes") != nil {
		return nil, errors.New("Hadoop Pipes is not supported") //nolint:staticcheck // a name
	}
	if class := a.Text("config-class"); class != "" {
		return nil, fmt.Errorf("the Java class %s of <config-class> cannot run: put its settings in <configuration>", class)
	}
	properties, streaming := app.Merge(a.Settings), a.Child("streaming")
	for element, property := range map[string]string{
		"mapper": "stream.map.streamprocessor", "reducer": "stream.reduce.streamprocessor", "record-reader": "stream.recordreader.class",
	} {
		if text := streaming.Text(element); text != "" {
			properties[property] = text
		}
	}
	if variables := streaming.Texts("env"); variables != nil {
		properties["stream.addenvironment"] = strings.Join(variables, " ")
	}
	declared := strings.FieldsFunc(a.Job[identityProperty]+","+a.Settings[identityProperty], func(c rune) bool { return c == ',' || c <= ' ' })
	for name, class := range properties {
		if name == identityProperty || !slices.Contains(r.IdentityClasses, class) && !slices.Contains(declared, class) {
			continue
		}
		if properties[name] = "org.apache.hadoop.mapred.lib.IdentityReducer"; strings.Contains(name, ".map.") || strings.Contains(name, ".mapper.") {
			properties[name] = "org.apache.hadoop.mapred.lib.IdentityMapper"
		}
	}
	return properties, streaming.Allow("mapper reducer record-reader record-reader-mapping env")
}

// checkMapReduce tries each property alone, so that every class that cannot run is named.
func checkMapReduce(r *Runner, a *Action) error {
	properties, err := r.jobProperties(a)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if isKnown(name, properties[name]) {
			err = errors.Join(err, r.checkTool("streaming", []string{"-D", name + "=" + properties[name]}))
		}
	}
	return err
}

func runMapReduce(r *Runner, ctx context.Context, a *Action) error {
	properties, err := r.jobProperties(a)
	files, filesErr := a.withLibraries()
	archives, archivesErr := a.shipments("archive")
	if err = errors.Join(err, filesErr, archivesErr); err != nil {
		return err
	}
	files = slices.DeleteFunc(files, func(file shipment) bool { return strings.HasSuffix(file.name, ".jar") && a.Child("streaming") == nil })
	for kind, shipped := range map[string][]shipment{"files": files, "archives": archives} {
		list := strings.FieldsFunc(properties["mapred.cache."+kind]+","+properties["mapreduce.job.cache."+kind], func(c rune) bool { return c == ',' })
		for _, file := range shipped {
			list = append(list, file.String())
		}
		delete(properties, "mapred.cache."+kind)
		properties["mapreduce.job.cache."+kind] = strings.Join(list, ",")
	}
	return r.runTool(ctx, a, "streaming", tool.Call{Properties: properties})
}
