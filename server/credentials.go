package server

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"skep/internal/auth"
	"skep/internal/rpc"
	"skep/internal/vfs"
)

// Files of the data folder that only its owner may read.
const (
	passwordFile = "password"
	addressFile  = "server.json"
)

var administrator = auth.Principal{Name: auth.Administrator, Admin: true}

func (s *Server) ensureAdministrator(ctx context.Context) error {
	exists, err := s.users.Exists(ctx, administrator.Name)
	if err != nil {
		return err
	}
	if exists {
		return s.dropStalePassword(ctx)
	}
	// The file comes first, so that a crash cannot leave a password that nobody knows.
	file, password := s.dir.Path(passwordFile), s.config.Password
	if password == "" {
		password = auth.NewPassword()
		err = writePrivate(file, []byte(password+"\n"))
	} else {
		err = removeIfPresent(file)
	}
	if err != nil {
		return err
	}
	if created, err := s.users.Create(ctx, administrator, password); created || err != nil {
		return err
	}
	// Another master was first, with a password of its own.
	return removeIfPresent(file)
}

// dropStalePassword removes the password's file once ALTER USER has made it wrong.
func (s *Server) dropStalePassword(ctx context.Context) error {
	file := s.dir.Path(passwordFile)
	kept, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if _, valid, err := s.users.Check(ctx, administrator.Name, strings.TrimSpace(string(kept))); valid || err != nil {
		return err
	}
	return removeIfPresent(file)
}

// PasswordFile names the file that holds the administrator's password, or is "" if the password was given.
func PasswordFile(data string) string {
	file := filepath.Join(data, passwordFile)
	if _, err := os.Stat(file); err != nil {
		return ""
	}
	return file
}

// writePrivate replaces a file durably and at once.
func writePrivate(name string, data []byte) error {
	file, err := os.CreateTemp(filepath.Dir(name), "."+filepath.Base(name))
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), name); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(name))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func removeIfPresent(name string) error {
	if err := os.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Address tells whoever can read a data folder how to reach the server that runs on it, as the administrator.
type Address struct {
	PG   string `json:"pg"`
	HTTP string `json:"http,omitempty"`
	// Certificate is the one that the HTTP port shows, if it uses TLS.
	Certificate []byte `json:"certificate,omitempty"`
	// Login and Password last as long as the process.
	Login    string `json:"login"`
	Password string `json:"password"`
}

// Reachable gives the address by which this host reaches a listener.
func Reachable(listener net.Addr) string {
	address := listener.String()
	if tcp, ok := listener.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		return "127.0.0.1" + address[strings.LastIndex(address, ":"):]
	}
	return address
}

func (s *Server) announce() (err error) {
	address := Address{PG: Reachable(s.PG)}
	if s.HTTP != nil {
		address.HTTP, address.Certificate = Reachable(s.HTTP), s.httpCertificate
	}
	if address.Login, address.Password, err = s.users.IssueToken(administrator); err != nil {
		return err
	}
	data, err := json.Marshal(address)
	if err != nil {
		return err
	}
	if err := s.withdraw(); err != nil {
		return err
	}
	stop, err := whenThereIsRoom(s.config.Logger, func() error { return writePrivate(s.dir.Path(addressFile), data) })
	s.closers = append(s.closers, func() error {
		stop()
		return s.withdraw()
	})
	return err
}

// whenThereIsRoom tries a write now and, while the disk is full, again and again until it is stopped. A server must start on a
// full disk, so that tables can be read and dropped.
func whenThereIsRoom(logger *slog.Logger, write func() error) (stop func(), err error) {
	const pause = 200 * time.Millisecond
	if err := write(); !vfs.IsFull(err) {
		return func() {}, err
	}
	logger.Warn("the disk is full, so commands with --data cannot find this server until there is room; --server can")
	ctx, cancel := context.WithCancel(context.Background())
	var trying sync.WaitGroup
	trying.Go(func() {
		for rpc.Pause(ctx, pause) == nil && write() != nil {
		}
	})
	return func() {
		cancel()
		trying.Wait()
	}, nil
}

func (s *Server) withdraw() error { return removeIfPresent(s.dir.Path(addressFile)) }

// FindAddress reads what the server on a data folder has announced. One that was killed leaves a stale address.
func FindAddress(data string) (address Address, err error) {
	text, err := os.ReadFile(filepath.Join(data, addressFile))
	if err != nil {
		return address, err
	}
	err = json.Unmarshal(text, &address)
	return address, err
}
