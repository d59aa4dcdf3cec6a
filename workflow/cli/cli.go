// Package cli is the oozie command: its options, output and exit status, as a client of the REST API.
package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"skep/dfs/webhdfs"
	"skep/workflow/app"
	"skep/workflow/el"
	"skep/workflow/rest"
)

// Usage describes the command.
const Usage = `Usage:
  skep oozie job -config FILE [-DNAME=VALUE]... -run | -submit | -dryrun
  skep oozie job -info ID [-verbose] [-len N] [-offset N] [-order desc] [-filter status=S] [-timezone ZONE]
  skep oozie job -log | -definition | -configcontent ID
  skep oozie job -start | -suspend | -resume | -kill | -ignore ID [-action 1,3-4 | -date A::B]
  skep oozie job -rerun WORKFLOW [-config FILE] -Doozie.wf.rerun.failnodes=true | -Doozie.wf.rerun.skip.nodes=A,B
  skep oozie job -rerun COORDINATOR (-action 1,3-4 | -date A::B) [-failed] [-refresh] [-nocleanup]
  skep oozie job -rerun BUNDLE [-coordinator NAMES] [-date A::B]
  skep oozie job -change ID -value 'endtime=T;concurrency=N;pausetime=T'
  skep oozie job -update ID [-config FILE] [-dryrun]
  skep oozie job -poll ID [-interval MINUTES] [-timeout MINUTES] [-verbose]
  skep oozie jobs [-jobtype wf|coordinator|bundle] [-filter 'status=RUNNING;user=U'] [-len N] [-offset N] [-kill | -suspend | -resume]
  skep oozie validate FILE | FOLDER | hdfs:///PATH [-config FILE] [-DNAME=VALUE]...
  skep oozie admin -status | -version

The server is that of -oozie URL, $OOZIE_URL, --server or --data.

Examples:
  skep oozie validate daily-sales
  skep oozie job -config daily-sales/job.properties -run`

// Failed is the exit status of any failure.
const Failed = 255

var (
	withValue = strings.Fields(`oozie config info log errorlog auditlog definition configcontent start suspend resume kill ignore rerun change update
		poll value action date coordinator len offset order filter timezone jobtype interval timeout auth diff logfilter username password`)
	withoutValue = strings.Fields("run submit dryrun verbose localtime refresh nocleanup failed status version debug insecure allruns")
)

// Command is one use of the oozie command.
type Command struct {
	name     string
	options  map[string]string
	defines  app.Properties
	operands []string

	ctx    context.Context
	client *webhdfs.Client
	out    io.Writer
}

// Parse reads the arguments after "oozie".
func Parse(args []string) (*Command, error) {
	if len(args) == 0 || commands[args[0]] == nil {
		return nil, errors.New("the sub-commands are job, jobs, validate, admin and version")
	}
	c := &Command{name: args[0], options: map[string]string{}, defines: app.Properties{}}
	for args = args[1:]; len(args) > 0; args = args[1:] {
		name := strings.TrimLeft(args[0], "-")
		isBulk := c.name == "jobs" && slices.Contains(bulkVerbs, name)
		switch takesValue := slices.Contains(withValue, name) || name == "D"; {
		case name == args[0]:
			c.operands = append(c.operands, name)
		case isBulk || slices.Contains(withoutValue, name):
			c.options[name] = "true"
		case takesValue && len(args) == 1:
			return nil, fmt.Errorf("-%s needs a value", name)
		case name == "D":
			args = args[1:]
			c.define(args[0])
		case takesValue:
			args = args[1:]
			c.options[name] = args[0]
		case strings.HasPrefix(name, "D"):
			c.define(name[1:])
		default:
			return nil, fmt.Errorf("unknown option %s", args[0])
		}
	}
	return c, nil
}

func (c *Command) define(assignment string) {
	name, value, _ := strings.Cut(assignment, "=")
	c.defines[name] = value
}

// Server is the address that -oozie or OOZIE_URL gives, or "".
func (c *Command) Server() string {
	return strings.TrimSuffix(strings.TrimSuffix(cmp.Or(c.options["oozie"], os.Getenv("OOZIE_URL")), "/"), "/oozie")
}

// OnlyChecks reports whether the command needs no state of any server.
func (c *Command) OnlyChecks() bool { return c.name == "validate" || c.name == "version" }

// Waits reports whether the command waits for a job, which must therefore be running somewhere.
func (c *Command) Waits() bool { return c.has("poll") }

// Starts reports whether the command sets a job going.
func (c *Command) Starts() bool { return c.has("run") || c.has("start") || c.has("rerun") }

func (c *Command) has(option string) bool {
	_, given := c.options[option]
	return given
}

var commands = map[string]func(*Command) error{
	"job": (*Command).job, "jobs": (*Command).jobs, "validate": (*Command).validate, "admin": (*Command).admin, "version": (*Command).admin,
}

// Run prints to out, and leaves its error to the caller.
func (c *Command) Run(ctx context.Context, client *webhdfs.Client, out io.Writer) error {
	c.ctx, c.client, c.out = ctx, client, out
	if len(c.operands) > 0 && c.name != "validate" {
		return fmt.Errorf("unexpected argument %q", c.operands[0])
	}
	return commands[c.name](c)
}

func (c *Command) send(method, path string, query url.Values, body []byte) ([]byte, error) {
	location := c.client.Server.JoinPath(rest.Prefix, "v2", path)
	location.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(c.ctx, method, location.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.SetBasicAuth(c.client.User, c.client.Password)
	response, err := cmp.Or(c.client.HTTP, http.DefaultClient).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if response.StatusCode/100 == 2 {
		return data, err
	}
	var failure rest.Failure
	_ = json.Unmarshal(data, &failure) // Then the status is all that is known.
	return nil, errors.New(cmp.Or(failure.Message, response.Status))
}

func fetch[T any](c *Command, method, path string, query url.Values, body []byte) (document T, _ error) {
	data, err := c.send(method, path, query, body)
	if err != nil {
		return document, err
	}
	return document, json.Unmarshal(data, &document)
}

// query passes on the options that were given, under their own names.
func (c *Command) query(names ...string) url.Values {
	query := url.Values{}
	for _, name := range names {
		if c.has(name) {
			query.Set(name, c.options[name])
		}
	}
	return query
}

// configuration is the <configuration> of a file, which may be "", and of the -D options. The server resolves its references.
func (c *Command) configuration(file string) ([]byte, error) {
	var config app.Properties
	if file != "" {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		parse := app.ParseProperties
		if strings.HasSuffix(file, ".xml") {
			parse = app.ParseConfiguration
		}
		if config, err = parse(data); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	return []byte(el.ConfigurationXML(app.Merge(config, c.defines))), nil
}

func (c *Command) admin() error {
	path, field, label := "admin/build-version", "buildVersion", "Oozie server build version"
	if c.has("status") {
		path, field, label = "admin/status", "systemMode", "System mode"
	} else if c.name == "admin" && !c.has("version") {
		return errors.New("admin needs -status or -version")
	}
	answer, err := fetch[map[string]string](c, http.MethodGet, path, nil, nil)
	if err == nil {
		fmt.Fprintf(c.out, "%s: %s\n", label, answer[field])
	}
	return err
}
