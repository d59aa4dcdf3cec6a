package main

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"math/big"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"skep/internal/testprogram"
)

var salesFolder = flag.String("sales", "", "a folder of daily sales files for the examples, in place of made-up ones")

func example(name string) string { return must(filepath.Abs(filepath.Join("../../examples", name))) }

func TestURLCountExample(t *testing.T) {
	testprogram.Find(t, "python3")
	request := func(url string) string {
		return `127.0.0.1 - - [10/Oct/2024:13:55:36 +0000] "GET ` + url + ` HTTP/1.1" 200 2326` + "\n"
	}
	d := newDesk(t, map[string]string{"logs/1": request("/") + request("/a?x=1") + "garbage\n", "logs/2.gz": gzipped(request("/a"))})
	messages := d.ok("streaming", "-files", example("url-count/urls.py"), "-input", "logs", "-output", "out", "-mapper", "urls.py map", "-combiner", "urls.py sum", "-reducer", "urls.py sum")
	if got := d.parts("out"); got != "/\t1\n/a\t2\n" || !strings.Contains(messages, "malformed lines=1") {
		t.Errorf("got %q\n%s", got, messages)
	}
}

func madeUpSales() map[string]string {
	random, days := rand.New(rand.NewPCG(5, 6)), map[string]string{}
	for day := 1; day <= 8; day++ {
		lines := []string{"InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID,Country"}
		for i := range 5000 {
			lines = append(lines, fmt.Sprintf(`%d,P%d,"MUG, 7"" TALL",%d,2011-01-%02d 08:26:00,%.3f,,France`, i, random.IntN(300), random.IntN(20)-3, day, random.Float64()*30))
		}
		days[fmt.Sprintf("sales/%d.csv", day)] = strings.Join(lines, "\n") + "\n"
	}
	return days
}

// totals spells each amount in one way.
func (d *desk) totals(folder string) string {
	var lines []string
	for line := range strings.Lines(d.ok("dfs", "-cat", folder+"/*")) {
		cut := strings.LastIndex(line, "\t")
		amount, _ := new(big.Rat).SetString(strings.TrimSpace(line[cut:]))
		lines = append(lines, line[:cut]+" "+amount.String())
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// compareDailySales has run start each of the three examples, again and again until it is content.
func compareDailySales(t *testing.T, data, programs string, run func(*exec.Cmd) bool) {
	local := map[string]string{}
	if *salesFolder == "" {
		local = madeUpSales()
	}
	d := deskOf(t, data, local)
	if *salesFolder != "" {
		d.ok("dfs", "-put", *salesFolder, "sales")
	}
	d.ok("sql", "--hivevar", "INPUT=sales", "--hivevar", "OUTPUT=sql", "-f", example("daily-sales/sales.sql"))
	want := d.totals("sql")
	inGo := exec.CommandContext(t.Context(), filepath.Join(programs, "sales"), "--data", data, "-input", "sales", "-output", "go", "-numReduceTasks", "3")
	inGo.Env = append(skep(t).Env, "PATH="+programs+":"+os.Getenv("PATH"))
	for name, command := range map[string]*exec.Cmd{
		"go": inGo, "pig": d.command("pig", "-p", "INPUT=sales", "-p", "OUTPUT=pig", example("daily-sales/sales.pig")),
		"python": d.command("streaming", "-D", "stream.num.map.output.key.fields=2", "-files", example("daily-sales/sales.py"), "-input", "sales", "-output", "python",
			"-mapper", "sales.py map", "-combiner", "sales.py sum", "-reducer", "sales.py sum", "-numReduceTasks", "2"),
	} {
		for tries := 1; !run(&exec.Cmd{Path: command.Path, Args: command.Args, Env: command.Env, Dir: command.Dir}); tries++ {
			if d.ok("dfs", "-rm", "-r", name); tries == 20 {
				t.Fatalf("%s never lost an attempt", name)
			}
		}
		if d.totals(name) != want || len(want) < 1000 {
			t.Errorf("the totals of %s are not those of SQL", name)
		}
	}
	t.Log(strings.Count(want, "\n")+1, "totals")
}

func TestDailySalesExamplesAgreeWithSQL(t *testing.T) {
	testprogram.Find(t, "python3")
	programs := t.TempDir()
	must(0, os.Symlink(must(os.Executable()), filepath.Join(programs, "skep")))
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", filepath.Join(programs, "sales"), example("daily-sales/go")).CombinedOutput(); err != nil {
		t.Fatalf("%s", output)
	}
	t.Run("embedded", func(t *testing.T) {
		compareDailySales(t, filepath.Join(t.TempDir(), "data"), programs, func(command *exec.Cmd) bool {
			if _, messages, status := outcome(command); status != 0 {
				t.Fatal(messages)
			}
			return true
		})
	})
	t.Run("losing a worker", func(t *testing.T) {
		c := startCluster(t, 1, 3, "SKEP_SPECULATIVE=false")
		conn, victim := c.connect(c.masters[0]), c.workers[1]
		compareDailySales(t, c.masters[0].data, programs, func(command *exec.Cmd) bool {
			messages := bufio.NewReader(must(command.StderrPipe()))
			must(0, command.Start())
			id := jobID.FindString(must(messages.ReadString('\n')))
			victim.kill()
			if rest := must(io.ReadAll(messages)); command.Wait() != nil {
				t.Fatalf("%s", rest)
			}
			c.start(victim)
			return c.query(conn, "SELECT count(*) FROM sys.job_attempts WHERE state = 'lost' AND job_id = '"+id+"'") != "[0]"
		})
	})
}
