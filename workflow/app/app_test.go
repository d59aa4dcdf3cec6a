package app

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"skep/workflow/el"
)

func step(name, ok, failed string) string {
	return fmt.Sprintf(`<action name="%s"><fs/><ok to="%s"/><error to="%s"/></action>`, name, ok, failed)
}

const forked = `<fork name="a"><path start="b"/><path start="c"/></fork>`

func TestGraphs(t *testing.T) {
	for nodes, want := range map[string]string{
		forked + step("b", "j", "mail") + step("c", "j", "mail") + step("mail", "fail", "fail") + `<join name="j" to="end"/>`: "<nil>",

		step("a", "b", "fail") + step("b", "end", "a"):      "cycle: a -> b -> a",
		step("a", "nowhere", "fail"):                        `"nowhere", which is not a node`,
		step("a", "end", "fail") + step("a", "end", "fail"): "defined twice",
		`<acton name="a"/>`:                                 "<acton> does not belong",
		`<join name="a" to="end"/>`:                         "has no fork",
		forked + step("b", "j", "end") + step("c", "j", "fail") + `<join name="j" to="end"/>`:                           "without a join",
		forked + step("b", "j", "fail") + step("c", "k", "fail") + `<join name="j" to="end"/><join name="k" to="end"/>`: "two joins",
	} {
		root, err := ParseXML(`<workflow-app><start to="a"/>` + nodes + `<kill name="fail"/><end name="end"/></workflow-app>`)
		if err == nil {
			_, err = ReadWorkflow(root, true)
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", nodes, err, want)
		}
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("a = é \r\nb:x\\\r\n  y")
	for _, text := range []string{"a=é\nb=xy", "\ufeffa=é\r\n# no\r\nb xy\r\n", "a=\xe9\nb=xy", `a=\u00e9` + "\nb=xy", wide} {
		if got, err := ParseProperties([]byte(text)); !maps.Equal(got, Properties{"a": "é", "b": "xy"}) {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
	const body = "<configuration><property><name> a </name><value><![CDATA[é]]></value></property></configuration>"
	wide, _ = unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(`<?xml version="1.0" encoding="UTF-16"?>` + body)
	for _, text := range []string{"\ufeff\r\n" + body, wide, `<?xml version="1.0" encoding="ISO-8859-1"?>` + strings.Replace(body, "é", "\xe9", 1)} {
		if got, err := ParseConfiguration([]byte(text)); got["a"] != "é" {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
}

func TestPropertiesThatNeverEnd(t *testing.T) {
	growing := Properties{"p0": "xxxxxxxx"}
	for i := range 15 {
		growing[fmt.Sprint("p", i+1)] = strings.Repeat(fmt.Sprintf("${p%d}", i), 10)
	}
	for _, p := range []Properties{{"a": "${b}x", "b": "${a}"}, growing} {
		if _, err := p.Resolved(); err == nil {
			t.Errorf("%v resolves", p)
		}
	}
}

func coordinatorOf(events string) string {
	dataset := `<dataset name="%s" frequency="${coord:days(1)}" initial-instance="2025-01-01T00:00Z" timezone="Universal"><uri-template>%s</uri-template></dataset>`
	return `<coordinator-app name="c" frequency="60" start="2025-01-01T00:00Z" end="2026-01-01T00:00Z" timezone="UTC"><datasets>` +
		fmt.Sprintf(dataset, "a", `/a/${"$"}{DAY + 0}`) + fmt.Sprintf(dataset, "b", "/b/${DAY}") + fmt.Sprintf(dataset, "p", "hcat://h:1/db/t/d=${DAY};r=it's") + `</datasets>` +
		events + `<action><workflow><app-path>/w</app-path></workflow></action></coordinator-app>`
}

const inputs = `<input-events>
	<data-in name="a" dataset="a"><start-instance>${coord:endOfMonths(-1)}</start-instance><end-instance>${coord:current(0)}</end-instance></data-in>
	<data-in name="b" dataset="b"><start-instance>${coord:current(-1)}</start-instance><end-instance>${coord:current(0)}</end-instance></data-in>
	<data-in name="p" dataset="p"><instance>${coord:current(0)}</instance></data-in></input-events>`

func TestInputLogic(t *testing.T) {
	nominal := time.Date(2025, 2, 2, 0, 0, 0, 0, time.UTC)
	present := []string{"/a/1/_SUCCESS", "/b/02/_SUCCESS", "/b/01/_SUCCESS"}
	for logic, want := range map[string]string{
		`<and name="x"><data-in dataset="a"/><data-in dataset="b"/></and>`:         "waits for [/a/2/_SUCCESS]",
		`<or name="x"><data-in dataset="a"/><data-in dataset="b"/></or>`:           "/b/02,/b/01",
		`<combine name="x"><data-in dataset="a"/><data-in dataset="b"/></combine>`: "/b/02,/a/1",
		`<data-in name="x" dataset="a" min="1"/>`:                                  "/a/1",
		`<data-in name="x" dataset="a" min="1" wait="10"/>`:                        "waits for [/a/2/_SUCCESS]",
	} {
		root, _ := ParseXML(coordinatorOf(inputs + "<input-logic>" + logic + "</input-logic>"))
		c, err := ReadCoordinator(root, nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		occasion := Occasion{Coordinator: c, Nominal: nominal, Actual: nominal}
		ready, err := occasion.Resolve(nominal, func(uri string) bool { return slices.Contains(present, uri) })
		got, _ := occasion.Scope(ready.Data).Expand("${coord:dataIn('x')}")
		if ready.Missing != nil {
			got = fmt.Sprint("waits for ", ready.Missing)
		}
		if got != want {
			t.Errorf("%s gives %s (%v), want %s", logic, got, err, want)
		}
		got, err = occasion.Scope(ready.Data).Expand("${coord:databaseIn('p')}.${coord:tableIn('p')} ${coord:dataInPartitionFilter('p', 'hive')}")
		if got != `db.t (d='02' AND r='it\'s')` {
			t.Errorf("the partition is %s (%v)", got, err)
		}
	}
}

// FuzzFiles demands only that no file makes a reader panic or hang.
func FuzzFiles(f *testing.F) {
	f.Add(coordinatorOf(inputs))
	f.Add(`<workflow-app><start to="a"/>` + forked + step("b", "j", "j") + step("c", "j", "j") + `<join name="j" to="end"/><end name="end"/></workflow-app>`)
	f.Add(`${a.b[1] ? -2.5e3 mod x : replaceAll('a\'', "(a)", '$1')} \${`)
	f.Fuzz(func(_ *testing.T, text string) {
		_, _ = el.Scope{Variable: Properties{"x": "1"}.Variable, Functions: []map[string]el.Function{el.DateFunctions}}.Expand(text)
		_, _ = ParseProperties([]byte(text))
		root, err := ParseXML(DecodeText([]byte(text)))
		if err != nil {
			return
		}
		_, _ = ReadWorkflow(root, len(text)%2 == 0)
		_, _ = ReadBundle(root, nil)
		if c, err := ReadCoordinator(root, nil, nil); err == nil {
			nominal := c.Start.AddDate(0, 1, 0)
			_, _ = Occasion{Coordinator: c, Nominal: nominal, Actual: nominal}.Resolve(nominal, func(string) bool { return true })
		}
	})
}
