package cli

import (
	"fmt"
	"log/slog"
	"net"
	"os"
	"strings"

	"github.com/assay/assay/internal/server"
)

type listenFlag struct {
	Listen string `default:"127.0.0.1:${port}" placeholder:"HOST:PORT" help:"Where to listen; port 0 picks a free one."`
}

func (f *listenFlag) address() (*net.TCPAddr, error) {
	address, err := net.ResolveTCPAddr("tcp", f.Listen)
	if err != nil {
		return nil, usagef("--listen %s: %w; write it as in 127.0.0.1:8470", f.Listen, err)
	}
	return address, nil
}

func listen(address *net.TCPAddr) (net.Listener, error) {
	listener, err := net.Listen("tcp", address.String())
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	return listener, nil
}

// accessFlags say where a service listens, and to whom.
type accessFlags struct {
	listenFlag
	AllowAnonymous bool     `group:"Access:" help:"Listen beyond loopback without a token in ASSAY_TOKEN."`
	AllowHost      []string `group:"Access:" placeholder:"NAME" help:"A further name that clients may reach this server by."`
}

// access returns the address to listen on, and who may use it.
func (f *accessFlags) access() (*net.TCPAddr, server.Access, error) {
	a := server.Access{Token: strings.TrimSpace(os.Getenv("ASSAY_TOKEN")), Hosts: f.AllowHost}
	// The recipe's own functions have no need of it.
	os.Unsetenv("ASSAY_TOKEN")
	address, err := f.address()
	if err != nil {
		return nil, a, err
	}
	local := address.IP.IsLoopback()
	if !local && a.Token == "" && !f.AllowAnonymous {
		return nil, a, usagef("--listen %s: it is open to other machines; set a token in ASSAY_TOKEN, or pass --allow-anonymous", f.Listen)
	}
	a.AnyHost = !local && a.Token != "" && len(f.AllowHost) == 0
	if name, err := os.Hostname(); err == nil {
		a.Hosts = append(a.Hosts, name)
	}
	return address, a, nil
}

func serverLog(level slog.Level) *slog.Logger {
	opts := &slog.HandlerOptions{Level: level}
	if isTerminal(os.Stderr) {
		return slog.New(slog.NewTextHandler(os.Stderr, opts))
	}
	return slog.New(slog.NewJSONHandler(os.Stderr, opts))
}
