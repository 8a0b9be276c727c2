package store

import (
	"errors"
	"io"
	"net"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
)

// The SQLSTATE codes that are acted on.
const (
	connectionException = "08000"
	connectionMissing   = "08003"
	connectionFailure   = "08006"
	readOnly            = "25006"
	idleInTransaction   = "25P03"
	notAuthorised       = "28000"
	wrongPassword       = "28P01"
	noDatabase          = "3D000"
	noSchema            = "3F000"
	deadlock            = "40P01"
	noPrivilege         = "42501"
	unknownSetting      = "42704"
	diskFull            = "53100"
	tooManyConnections  = "53300"
	shuttingDown        = "57P01"
	crashed             = "57P02"
	startingUp          = "57P03"
	idleSession         = "57P05"
)

// sqlState returns the server's code for an error, or "" if it is not the server's.
func sqlState(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return ""
}

// passing reports whether trying again may cure an error.
func passing(err error) bool {
	if code := sqlState(err); code != "" {
		// Our transactions cannot deadlock with each other, but can with a migration's or a user's.
		return slices.Contains([]string{
			connectionException, connectionMissing, connectionFailure, idleInTransaction, deadlock,
			tooManyConnections, shuttingDown, crashed, startingUp, idleSession,
		}, code)
	}
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	_, network := errors.AsType[*net.OpError](err)
	return connecting || network || pgconn.SafeToRetry(err) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed)
}

func (*postgres) advise(err error) string {
	switch sqlState(err) {
	case notAuthorised, wrongPassword:
		return "the server refused the user or password; check the URL, PGUSER, PGPASSWORD and the server's pg_hba.conf"
	case noDatabase:
		return "the database does not exist; make it with createdb"
	case noSchema:
		return "the schema in search_path does not exist; make it with CREATE SCHEMA"
	case noPrivilege:
		return "the user lacks a privilege; make it the database's owner"
	case readOnly:
		return "the server is read-only; connect to the primary"
	case diskFull:
		return "the server's disk is full; make room"
	case tooManyConnections:
		return "the server has no connection free; raise its max_connections, or lower pool_max_conns in the URL"
	case "":
		if passing(err) {
			return "the server cannot be reached; check that it is running, and the URL's host, port and sslmode"
		}
	}
	return ""
}

// A connectError hides a missing socket from errors.Is, for which
// fs.ErrNotExist would mean that there is no store.
type connectError struct{ error }

func (e connectError) As(target any) bool { return errors.As(e.error, target) }
