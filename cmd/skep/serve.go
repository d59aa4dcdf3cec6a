package main

import (
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"skep/engine"
	"skep/internal/auth"
	"skep/server"
	"skep/server/config"
	"skep/server/node"
)

const (
	defaultData = "skep-data"
	defaultPG   = "127.0.0.1:5433"
	defaultHTTP = "127.0.0.1:9870"

	passwordVariable = "SKEP_PASSWORD"
)

const (
	servingBanner = "Skep is serving"
	passwordHelp  = "\n\nThe first start takes the administrator's password from " + passwordVariable + ", or makes one and keeps it in the data folder."
	secretHelp    = "\n\nEvery node needs the same " + node.SecretVariable + ", of at least 16 characters."
	settingsHelp  = "\n\nEach setting can also come from the environment, as SKEP_BLOCK_SIZE and so on, or from the file that --config names."
)

func newServeCommand() *cobra.Command {
	return newNodeCommand("serve", config.Serve, "Run a master and a worker in one process", passwordHelp,
		"  skep serve --data /var/lib/skep --memory 16GiB")
}

func newMasterCommand() *cobra.Command {
	return newNodeCommand("master", config.Master, "Run one of a cluster's 1, 3 or 5 masters", passwordHelp+secretHelp,
		"  skep master --data /srv/skep --rpc m1:8020 --peers m1:8020,m2:8020,m3:8020 --pg m1:5433 --http m1:9870")
}

func newWorkerCommand() *cobra.Command {
	return newNodeCommand("worker", config.Worker, "Store blocks and run tasks for a cluster", secretHelp,
		"  skep worker --data /srv/skep --rpc w1:8021 --join m1:8020,m2:8020,m3:8020")
}

func newNodeCommand(name string, role config.Role, summary, more, example string) *cobra.Command {
	settings := config.Defaults()
	command := &cobra.Command{Use: name, Short: summary, Long: summary + ", until it is interrupted." + more + settingsHelp, Example: example, Args: cobra.NoArgs}
	load := settings.Bind(command.Flags(), role)
	command.RunE = func(command *cobra.Command, _ []string) error {
		if err := load(); err != nil {
			return err
		}
		logger, err := settings.Logger(command.ErrOrStderr())
		if err != nil {
			return err
		}
		slog.SetDefault(logger)
		if role.Is(config.Worker) {
			tuneCollector(settings.Memory)
		}
		return serve(command, server.Config{Config: settings, Role: role, Password: os.Getenv(passwordVariable), Logger: logger})
	}
	return command
}

func serve(command *cobra.Command, settings server.Config) error {
	ctx, stop := untilStopped(command)
	defer stop()
	running, err := server.Start(ctx, settings)
	if err != nil {
		return err
	}
	out := command.OutOrStdout()
	fmt.Fprintf(out, "%s %s\n", servingBanner, settings.Data)
	if running.PG != nil {
		fmt.Fprintf(out, "  PostgreSQL  %s\n", running.PG)
	}
	if running.HTTP != nil {
		fmt.Fprintf(out, "  HTTP        %s\n", running.HTTP)
	}
	if address := running.ConsoleURL(); address != "" {
		fmt.Fprintf(out, "  Console     %s\n", address)
	}
	if running.RPC != "" {
		fmt.Fprintf(out, "  RPC         %s\n", running.RPC)
	}
	if running.TLS {
		fmt.Fprintf(out, "Other hosts connect with TLS; the certificate is %s\n", filepath.Join(settings.Data, "tls.crt"))
	}
	if running.PG != nil {
		fmt.Fprintln(out, "Connect with")
		printPsqlLine(out, server.Reachable(running.PG), server.PasswordFile(settings.Data))
	}
	<-ctx.Done()
	// A second signal ends the process at once, which loses nothing that was committed.
	stop()
	return running.Close()
}

// printPsqlLine shows how to connect, without showing the password.
func printPsqlLine(out io.Writer, address, passwordFile string) {
	password := `"$` + passwordVariable + `"`
	if absolute, err := filepath.Abs(passwordFile); passwordFile != "" && err == nil {
		password = `"$(cat ` + shellQuote(absolute) + `)"`
	}
	host, port, _ := net.SplitHostPort(address)
	fmt.Fprintf(out, "  PGPASSWORD=%s psql -h %s -p %s -U %s %s\n", password, host, port, auth.Administrator, engine.Database)
}

func shellQuote(word string) string {
	special := func(r rune) bool {
		return r < 0x80 && !strings.ContainsRune("/._-", r) && (r|0x20 < 'a' || r|0x20 > 'z') && (r < '0' || r > '9')
	}
	if !strings.ContainsFunc(word, special) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
