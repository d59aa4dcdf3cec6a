package main

import (
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"skep/engine"
	"skep/internal/auth"
	"skep/server"
	"skep/wire"
)

const (
	defaultData = "skep-data"
	defaultPG   = "127.0.0.1:5433"
	defaultHTTP = "127.0.0.1:9870"

	passwordVariable = "SKEP_PASSWORD"
)

func newServeCommand() *cobra.Command {
	var config server.Config
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run a master and a worker in one process",
		Long: "Run a master and a worker in one process, until it is interrupted.\n\n" +
			"The first start takes the administrator's password from " + passwordVariable + ", or makes one and keeps it in the data folder.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return serve(command, config) },
	}
	flags := command.Flags()
	flags.StringVar(&config.Data, "data", defaultData, "the data `folder`")
	flags.StringVar(&config.PG, "pg", defaultPG, "the `address` for PostgreSQL clients")
	flags.StringVar(&config.HTTP, "http", defaultHTTP, "the `address` for HTTP and for skep's own commands")
	flags.IntVar(&config.MaxConnections, "max-connections", wire.DefaultMaxConnections, "the most clients at once")
	addMemoryFlag(command, &config.Memory)
	return command
}

func serve(command *cobra.Command, config server.Config) error {
	if config.MaxConnections < 1 {
		return fmt.Errorf("--max-connections must be at least 1, not %d", config.MaxConnections)
	}
	ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	config.Password, config.Logger = os.Getenv(passwordVariable), slog.New(slog.NewTextHandler(command.ErrOrStderr(), nil))
	running, err := server.Start(ctx, config)
	if err != nil {
		return err
	}
	out := command.OutOrStdout()
	fmt.Fprintf(out, "Skep is serving %s\n  PostgreSQL  %s\n", config.Data, running.PG)
	if running.HTTP != nil {
		fmt.Fprintf(out, "  HTTP        %s\n", running.HTTP)
	}
	if running.TLS {
		fmt.Fprintf(out, "Other hosts connect with TLS; the certificate is %s\n", filepath.Join(config.Data, "tls.crt"))
	}
	fmt.Fprintln(out, "Connect with")
	printPsqlLine(out, server.Reachable(running.PG), server.PasswordFile(config.Data))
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

func addMemoryFlag(command *cobra.Command, bytes *int64) {
	command.Flags().Func("memory", "the `size` of the budget for queries and caches, such as 4GiB (default: half of the machine's)",
		func(text string) (err error) {
			*bytes, err = parseMemory(text)
			return err
		})
}

const minMemory = 16 << 20

// parseMemory reads 512M, 1.5GB, 4GiB and the like, all in powers of 1024.
func parseMemory(text string) (int64, error) {
	digits, unit := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(text), "B"), "I"), 1.0
	for i, letter := range []string{"K", "M", "G", "T"} {
		if before, found := strings.CutSuffix(digits, letter); found {
			digits, unit = before, math.Pow(1024, float64(i+1))
			break
		}
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if size := number * unit; err == nil && size >= minMemory && size < math.MaxInt64 {
		return int64(size), nil
	}
	return 0, fmt.Errorf("expected a size of at least %dMiB, such as 4GiB", minMemory>>20)
}
