package program

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// guardScript leads a program's process group. Its input ends when the program is over or this process dies, however it
// does. Then it kills the processes that have left the group but still carry its mark, and the group with itself.
const guardScript = `trap '' HUP INT QUIT TERM
read -r _
for marked in $(grep -lsF "$0" /proc/[0-9]*/environ); do
	marked=${marked#/proc/}
	kill -s KILL "${marked%/environ}"
done
kill -s KILL 0`

const guardPatience = 2 * time.Second

// group is a process group. Its id cannot be given to another before end has waited for the guard.
type group struct {
	guard    *exec.Cmd
	lifeline io.Closer
	// mark is an entry for the environment of the group's programs.
	mark string
}

func startGroup() (g *group, err error) {
	g = &group{mark: "SKEP_PROGRAM_ID=" + rand.Text()}
	g.guard = exec.Command("/bin/sh", "-c", guardScript, g.mark)
	g.guard.Env, g.guard.Dir, g.guard.SysProcAttr = []string{"PATH=" + os.Getenv("PATH")}, "/", &syscall.SysProcAttr{Setpgid: true}
	if g.lifeline, err = g.guard.StdinPipe(); err == nil {
		err = g.guard.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("this worker cannot run programs: %w", err)
	}
	return g, nil
}

func (g *group) id() int { return g.guard.Process.Pid }

// kill spares the guard its search of every process, and so misses those that have left the group.
func (g *group) kill() { _ = syscall.Kill(-g.id(), syscall.SIGKILL) }

func (g *group) end() {
	g.lifeline.Close()
	defer time.AfterFunc(guardPatience, g.kill).Stop()
	_ = g.guard.Wait() // It kills itself.
}
