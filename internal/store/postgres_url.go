package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// These apply unless the URL sets connect_timeout and pool_max_conns.
const (
	connectTimeout = 5 * time.Second
	connections    = 8
)

var errURL = errors.New("the store's URL or a PG variable is not valid; write postgres://USER@HOST:PORT/DATABASE?sslmode=MODE, " +
	"and give the password in PGPASSWORD, or percent-encode any of @ / ? # & % in it")

func isPostgres(location string) bool {
	return strings.HasPrefix(location, "postgres://") || strings.HasPrefix(location, "postgresql://")
}

// Redact returns a location without its password, for messages and logs.
func Redact(location string) string {
	scheme := urlScheme.FindString(location)
	if scheme == "" && !connectionString.MatchString(location) {
		return location
	}
	if isPostgres(location) {
		if config, err := parseURL(location); err == nil {
			return describe(config)
		}
	}
	return scheme + "…"
}

// parseURL reads a URL and the PG variables. Its errors quote neither, as it
// cannot tell which part of a faulty one is the password.
func parseURL(location string) (*pgxpool.Config, error) {
	// A password with a bare delimiter would spill into the names that errors show.
	_, rest, _ := strings.Cut(location, "://")
	if at := strings.LastIndex(rest, "@"); at >= 0 && strings.ContainsAny(rest[:at], "@/?#") {
		return nil, errURL
	}
	config, err := pgxpool.ParseConfig(location)
	if missing, ok := errors.AsType[*fs.PathError](err); ok {
		// Not wrapped, since fs.ErrNotExist would mean that there is no store.
		return nil, errors.New("the store's URL or a PG variable names a file that cannot be read: " + missing.Error())
	}
	if err != nil {
		return nil, errURL
	}
	return config, nil
}

func describe(config *pgxpool.Config) string {
	c := config.ConnConfig
	u := url.URL{Scheme: "postgres", User: url.User(c.User), Host: net.JoinHostPort(c.Host, strconv.Itoa(int(c.Port))), Path: "/" + c.Database}
	return u.String()
}

func (p *postgres) String() string { return describe(p.pool.Config()) }

// newPostgres prepares a pool, which connects when it is first used.
func newPostgres(location string) (database, error) {
	config, err := parseURL(location)
	if err != nil {
		return nil, err
	}
	if !strings.Contains(location, "pool_max_conns=") {
		config.MaxConns = connections
	}
	c := config.ConnConfig
	c.ConnectTimeout = cmp.Or(c.ConnectTimeout, connectTimeout)
	c.RuntimeParams["application_name"] = cmp.Or(c.RuntimeParams["application_name"], "assay")
	c.RuntimeParams["client_encoding"] = "UTF8"
	config.AfterConnect = configureSession
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	if err != nil {
		return nil, fmt.Errorf("store %s: %w", describe(config), err)
	}
	return &postgres{pool}, nil
}

func configureSession(ctx context.Context, conn *pgx.Conn) error {
	// A replica that freezes or vanishes in a transaction must not keep its locks.
	if _, err := conn.Exec(ctx, `SET idle_in_transaction_session_timeout = '20s'`); err != nil {
		return err
	}
	// The default method is most of the cost of storing inputs.
	_, err := conn.Exec(ctx, `SET default_toast_compression = lz4`)
	if _, refused := errors.AsType[*pgconn.PgError](err); refused {
		return nil // not every server has lz4
	}
	return err
}
