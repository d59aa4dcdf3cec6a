package rig

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	sshd "github.com/gliderlabs/ssh"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"skep/dfs/webhdfs"
	"skep/internal/testprogram"
	"skep/workflow/cli"
)

// Oozie runs the oozie command.
func (c *Conn) Oozie(args ...string) (string, error) {
	command, err := cli.Parse(args)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	server, _ := url.Parse(c.URL) // The server gave it.
	err = command.Run(c.t.Context(), &webhdfs.Client{Server: server, User: c.User, Password: Password}, &out)
	return out.String(), err
}

// Job runs oozie job, which must succeed, and returns the ID that it prints, or else all that it does.
func (c *Conn) Job(args ...string) string {
	c.t.Helper()
	out, err := c.Oozie(append([]string{"job"}, args...)...)
	if err != nil {
		c.t.Fatalf("oozie job %s: %v", strings.Join(args, " "), err)
	}
	return strings.TrimSpace(strings.TrimPrefix(out, "job: "))
}

// AwaitJob waits until a job has a status.
func (c *Conn) AwaitJob(id, status string) {
	c.t.Helper()
	var got string
	Eventually(func() bool {
		got = c.Run("SELECT state FROM sys.oozie_jobs WHERE job_id = '" + id + "'")
		return got == status || got == "KILLED" || got == "DONEWITHERROR" || got == "FAILED"
	})
	if got != status {
		c.t.Fatalf("%s is %s, not %s:\n%s", id, got, status, c.Run("SELECT job_id, message FROM sys.oozie_logs ORDER BY logged DESC, line DESC LIMIT 20"))
	}
}

// Upload copies a local folder to the DFS.
func (c *Conn) Upload(local, folder string) {
	c.t.Helper()
	err := fs.WalkDir(os.DirFS(local), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(local, name))
		c.Put(path.Join(folder, name), string(content))
		return err
	})
	if err != nil {
		c.t.Fatal(err)
	}
}

// SSH starts an ssh server that answers each command with said=COMMAND, and runs none. It returns a client's
// configuration that sends every host there.
func SSH(t *testing.T) (configFile string, commands *Inbox) {
	testprogram.Find(t, "ssh")
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	_, key, err := ed25519.GenerateKey(nil)
	check(err)
	signer, err := ssh.NewSignerFromKey(key)
	check(err)
	block, err := ssh.MarshalPrivateKey(key, "")
	check(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	commands = &Inbox{}
	server := &sshd.Server{
		HostSigners:      []sshd.Signer{signer},
		PublicKeyHandler: func(_ sshd.Context, offered sshd.PublicKey) bool { return sshd.KeysEqual(offered, signer.PublicKey()) },
		Handler: func(session sshd.Session) {
			commands.add(session.User() + ": " + session.RawCommand())
			fmt.Fprintf(session, "said=%s\n", strings.Join(session.Command(), "|"))
		},
	}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
	folder := t.TempDir()
	for name, content := range map[string]string{
		"key": string(pem.EncodeToMemory(block)), "hosts": knownhosts.Line([]string{listener.Addr().String()}, signer.PublicKey()) + "\n",
		"config": fmt.Sprintf("Host *\nHostName 127.0.0.1\nPort %d\nIdentitiesOnly yes\nIdentityFile %[2]s/key\nUserKnownHostsFile %[2]s/hosts\n",
			listener.Addr().(*net.TCPAddr).Port, folder),
	} {
		check(os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600))
	}
	return filepath.Join(folder, "config"), commands
}
