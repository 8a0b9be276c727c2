// Package storetest runs a real PostgreSQL server for tests.
package storetest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// A Server is a private PostgreSQL server on loopback.
type Server struct {
	URL      string // of an empty database, with the password
	Password string

	t              testing.TB
	bin, dir, port string
	process        *os.Process // nil while it is stopped
	exited         chan struct{}
}

// Postgres starts a server that lasts as long as the test. It skips the test if
// PostgreSQL is not installed.
func Postgres(t testing.TB) *Server {
	t.Helper()
	s := &Server{t: t, bin: binaries(), Password: rand.Text()}
	if s.bin == "" {
		t.Skip("PostgreSQL is not installed: initdb and postgres are not on PATH, in pg_config --bindir or in /usr/lib/postgresql")
	}
	// The server's user could not enter t.TempDir.
	dir, err := os.MkdirTemp("", "assay-postgres-") //nolint:usetesting
	if err != nil {
		t.Fatal(err)
	}
	s.dir = dir
	t.Cleanup(func() {
		s.Stop()
		if err := os.RemoveAll(dir); err != nil {
			t.Error(err)
		}
	})
	if err := s.create(); err != nil {
		t.Fatal(err)
	}
	return s
}

// binaries returns the folder that holds the server's programs, or "".
func binaries() string {
	var dirs []string
	if path, err := exec.LookPath("initdb"); err == nil {
		dirs = append(dirs, filepath.Dir(path))
	}
	if out, err := exec.Command("pg_config", "--bindir").Output(); err == nil {
		dirs = append(dirs, strings.TrimSpace(string(out)))
	}
	installed, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	slices.Reverse(installed)
	for _, dir := range append(dirs, installed...) {
		_, noInitdb := exec.LookPath(filepath.Join(dir, "initdb"))
		_, noServer := exec.LookPath(filepath.Join(dir, "postgres"))
		if noInitdb == nil && noServer == nil {
			return dir
		}
	}
	return ""
}

func (s *Server) create() error {
	passwordFile := filepath.Join(s.dir, "password")
	if err := errors.Join(os.WriteFile(passwordFile, []byte(s.Password), 0o600), handOver(s.dir, passwordFile)); err != nil {
		return err
	}
	initdb := s.command("initdb", "-D", "data", "-U", "assay", "--pwfile", passwordFile, "--auth", "scram-sha-256", "-E", "UTF8", "--no-locale", "--no-sync")
	if out, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, out)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	_, s.port, _ = net.SplitHostPort(free.Addr().String())
	s.URL = s.url("postgres")
	return errors.Join(free.Close(), s.start())
}

func (s *Server) url(database string) string {
	return fmt.Sprintf("postgres://assay:%s@127.0.0.1:%s/%s?sslmode=disable", s.Password, s.port, database)
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.bin, program), args...)
	cmd.Dir, cmd.SysProcAttr = s.dir, attributes()
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "PG") })
	cmd.Env = append(cmd.Env, "LC_ALL=C")
	return cmd
}

func (s *Server) start() error {
	log, err := os.OpenFile(filepath.Join(s.dir, "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := s.command("postgres", "-D", "data", "-h", "127.0.0.1", "-p", s.port, "-c", "unix_socket_directories=", "-c", "fsync=off")
	cmd.Stdout, cmd.Stderr = log, log
	started, exited := make(chan error), make(chan struct{})
	go func() {
		defer close(exited)
		runtime.LockOSThread() // the server stops with the thread that started it
		err := cmd.Start()
		if started <- err; err == nil {
			_ = cmd.Wait()
		}
	}()
	if err := <-started; err != nil {
		return err
	}
	s.process, s.exited = cmd.Process, exited
	for deadline := time.After(time.Minute); s.exec(`SELECT 1`) != nil; {
		select {
		case <-time.After(20 * time.Millisecond):
		case <-exited:
			return fmt.Errorf("postgres stopped:\n%s", s.Log())
		case <-deadline:
			return fmt.Errorf("postgres is not ready after a minute:\n%s", s.Log())
		}
	}
	return nil
}

func (s *Server) exec(query string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgconn.Connect(ctx, s.URL)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return conn.Exec(ctx, query).Close()
}

// Database returns the URL of a new, empty database.
func (s *Server) Database(t testing.TB) string {
	t.Helper()
	name := "test_" + strings.ToLower(rand.Text())
	if err := s.exec(`CREATE DATABASE ` + name); err != nil {
		t.Fatal(err)
	}
	return s.url(name)
}

// Stop shuts the server down, which breaks its connections.
func (s *Server) Stop() {
	if s.process == nil {
		return
	}
	if s.process.Signal(os.Interrupt) != nil {
		_ = s.process.Kill() // it has exited, or the system has no such signal
	}
	<-s.exited
	s.process = nil
}

// Restart stops the server if it is running, and returns once it is ready again
// at the same URL. It may be called from any one goroutine.
func (s *Server) Restart() {
	s.Stop()
	if err := s.start(); err != nil {
		s.t.Error(err)
	}
}

// Log returns what the server has logged.
func (s *Server) Log() string {
	log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
	return string(log)
}
