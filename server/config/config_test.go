package config

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"skep/mrruntime/schedule"
)

func load(t *testing.T, role Role, files map[string]string, args ...string) (*Config, error) {
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	c, flags := Defaults(), pflag.NewFlagSet("", pflag.ContinueOnError)
	finish := c.Bind(flags, role)
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	return c, finish()
}

func siteFile(pairs ...string) string {
	text := "<?xml version=\"1.0\"?><configuration>"
	for pair := range slices.Chunk(pairs, 2) {
		text += fmt.Sprintf("<property><name>%s</name><value>%s</value></property>", pair[0], pair[1])
	}
	return text + "</configuration>"
}

func TestFlagsWinOverTheEnvironmentTheFileAndHadoop(t *testing.T) {
	t.Setenv("SKEP_SLOTS", "3")
	t.Setenv("SKEP_MAX_ATTEMPTS", "7")
	c, err := load(t, Serve, map[string]string{
		"skep.toml":     "slots = 2\nmax-attempts = 2\nreplication = 2\njoin = ['a:1']\n[[queue]]\nname = 'bi'\nweight = 2\nusers = ['ann']\n",
		"core-site.xml": siteFile("hadoop.tmp.dir", "/srv/h", "fs.trash.interval", "60", "io.file.buffer.size", "4096"),
		"hdfs-site.xml": siteFile("dfs.replication", "1", "dfs.block.size", "64m", "dfs.name.dir", "file://${hadoop.tmp.dir}/name,/b", "dfs.heartbeat.interval", "3"),
	}, "--config=skep.toml", "--conf=.", "--slots=4")
	want := Defaults()
	want.Slots, want.MaxAttempts, want.Replication, want.BlockSize = 4, 7, 2, 64<<20
	want.Data, want.Trash, want.DeadAfter = "/srv/h/name/skep", time.Hour, 630*time.Second
	want.Queues, want.Ignored = []schedule.Queue{{Name: "bi", Weight: 2, Users: []string{"ann"}}}, []string{"io.file.buffer.size"}
	if err != nil || !reflect.DeepEqual(c, want) {
		t.Fatalf("%v\n got %+v\nwant %+v", err, c, want)
	}
}

func TestYARNsQueuesAreFlattened(t *testing.T) {
	const root = "yarn.scheduler.capacity.root."
	for policy, c := range map[string]struct {
		files map[string]string
		want  []schedule.Queue
	}{
		"capacity": {
			map[string]string{"capacity-scheduler.xml": siteFile(root+"queues", "a, b", root+"a.capacity", "40", root+"b.capacity", "60", root+"b.maximum-capacity", "80",
				root+"b.queues", "c,d", root+"b.c.capacity", "25", root+"b.d.capacity", "75", root+"b.d.maximum-capacity", "50")},
			[]schedule.Queue{{Name: "a", Weight: 40}, {Name: "c", Weight: 15, MaxPercent: 80}, {Name: "d", Weight: 45, MaxPercent: 40}},
		},
		"fair": {
			map[string]string{
				"yarn-site.xml": siteFile("yarn.resourcemanager.scheduler.class", "org.apache.FairScheduler"),
				"fair-scheduler.xml": `<allocations><queue name="bi"><minResources>1024 mb, 2 vcores</minResources></queue>
					<queue name="etl"><weight>4</weight><queue name="x"><maxRunningApps>3</maxRunningApps></queue><queue name="y"/></queue></allocations>`,
			},
			[]schedule.Queue{{Name: "bi", Weight: 1, MinSlots: 2}, {Name: "etl.x", Weight: 2, MaxRunningJobs: 3}, {Name: "etl.y", Weight: 2}},
		},
	} {
		if got, err := load(t, Serve, c.files, "--conf=."); err != nil || got.Scheduler != policy || !reflect.DeepEqual(got.Queues, c.want) {
			t.Errorf("%s: %v, %+v", policy, err, got)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for file, want := range map[string]string{
		"replicas = 2":                   `no setting called "replicas"`,
		"\nslots = ":                     "line 2",
		"memory = 'lots'":                "memory, from skep.toml",
		"scheduler = 'lottery'":          "fifo, fair or capacity",
		"block-size = 1000":              "multiple of 512",
		"rpc = 'a:1'\npeers = ['b:1']":   "lacks this one's",
		"[[queue]]\nname='a'\nwait = 10": "a [[queue]] takes",
	} {
		if _, err := load(t, Serve, map[string]string{"skep.toml": file}, "--config=skep.toml"); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q gave %v", file, err)
		}
	}
}
