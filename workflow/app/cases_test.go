package app

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"skep/workflow/el"
	"skep/workflow/recur"
)

var casesFile = flag.String("cases", "testdata/cases.tsv", "a table of expressions and what Oozie makes of them")

// TestCases reads lines of id, kind, context, expression and expected value.
func TestCases(t *testing.T) {
	text, err := os.ReadFile(*casesFile)
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")[1:]
	for _, line := range lines {
		fields, context := strings.Split(line, "\t"), Properties{}
		for pair := range strings.SplitSeq(fields[2], ";") {
			name, value, _ := strings.Cut(pair, "=")
			context[name] = value
		}
		got, err := evaluateCase(fields[1], context, fields[3])
		if errors.Is(err, ErrNotYet) {
			got = "WAIT"
		} else if err != nil {
			got = "ERROR"
		}
		if got = cmp.Or(got, "(empty)"); got != fields[4] {
			t.Errorf("%s: %s gives %s (%v), want %s", fields[0], fields[3], got, err, fields[4])
		}
	}
	t.Logf("%d cases", len(lines))
}

const caseCoordinator = `<coordinator-app name="c" frequency="${frequency}" start="${start}" end="${end}" timezone="${timezone}">
	<datasets><dataset name="d" frequency="${ds.frequency}" initial-instance="${ds.initial}" timezone="${ds.timezone}"><uri-template>/d</uri-template></dataset></datasets>
	<action><workflow><app-path>/w</app-path></workflow></action></coordinator-app>`

func evaluateCase(kind string, context Properties, expression string) (string, error) {
	if kind == "el" {
		return el.Scope{Variable: context.Variable}.Expand(expression)
	}
	const long = "2000-01-01T00:00Z"
	context = Merge(Properties{
		"frequency": "60", "start": long, "end": "2100-01-01T00:00Z", "timezone": "UTC", "nominal": long, "actual": long,
		"ds.frequency": "60", "ds.initial": long, "ds.timezone": "UTC", "pause": "2100-01-01T00:00Z",
	}, context)
	if kind == "schedule" {
		context["frequency"] = expression
	}
	root, _ := ParseXML(caseCoordinator)
	c, err := ReadCoordinator(root, nil, context)
	if err != nil {
		return "", err
	}
	at := func(name string) time.Time { t, _ := el.ParseTime(context[name]); return t }
	var times []time.Time
	switch kind {
	case "date":
		return Occasion{Coordinator: c, Nominal: at("nominal"), Actual: at("actual")}.Scope(Data{}).Expand(expression)
	case "schedule":
		for tick := c.Next(recur.Tick{}); tick.Planned.Before(c.End) && tick.Planned.Before(at("pause")); tick = c.Next(tick) {
			times = append(times, tick.Nominal)
		}
	default:
		in := Instances{c, c.Datasets["d"], at("nominal"), at("actual"), func(t time.Time) bool {
			return slices.Contains(strings.Split(context["available"], ","), c.Show(t))
		}}
		parts := rangeCall.FindStringSubmatch(expression)
		if parts == nil {
			return in.Of(expression)
		}
		end := strings.Replace(parts[1], "absolute", "current", 1)
		times, err = in.Range(fmt.Sprintf("${coord:%s(%s%s)}", parts[1], parts[2], parts[4]), fmt.Sprintf("${coord:%s(%s%s)}", end, parts[3], parts[4]))
	}
	var shown []string
	for _, t := range times {
		shown = append(shown, c.Show(t))
	}
	return strings.Join(shown, " "), err
}

// rangeCall is how the table writes a <start-instance> and its <end-instance>.
var rangeCall = regexp.MustCompile(`^\$\{coord:(\w+)Range\(([^,]+),([^,]+)(,[^,]+)?\)\}$`)
