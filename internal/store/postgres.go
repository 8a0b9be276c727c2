package store

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// redial is the time between tries to reach a server that is away.
const redial = 200 * time.Millisecond

// A postgres is a store in the current schema of a PostgreSQL database.
type postgres struct{ pool *pgxpool.Pool }

// attempt calls try until the server has answered it. The time limit ends the
// wait for one that vanished without closing its connections.
func (*postgres) attempt(ctx context.Context, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return retry(ctx, redial, passing, func() error { return try(ctx) })
}

func (p *postgres) read(ctx context.Context, query string, args []any, scan func(rows) error) error {
	return p.attempt(ctx, func(ctx context.Context) error {
		r, err := p.pool.Query(ctx, query, storable(args)...)
		if err != nil {
			return err
		}
		err = scan(r)
		if r.Close(); err != nil {
			return err
		}
		return r.Err()
	})
}

func (p *postgres) write(ctx context.Context, change func(tx) error) error {
	return p.attempt(ctx, func(ctx context.Context) error {
		// What is read after taking a lock must show what its last holder wrote.
		return pgx.BeginTxFunc(ctx, p.pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(t pgx.Tx) error {
			return change(postgresTx{ctx, t})
		})
	})
}

func (p *postgres) writeEach(ctx context.Context, s statement) error {
	return p.write(ctx, func(t tx) error { return t.execEach(s) })
}

func (*postgres) skipLocked() string { return ` FOR UPDATE SKIP LOCKED` }

func (p *postgres) ping(ctx context.Context) error {
	err := p.pool.Ping(ctx)
	if err != nil && ctx.Err() == nil {
		p.pool.Reset() // its connections may date from before a restart
		err = p.pool.Ping(ctx)
	}
	return err
}

// check leaves the server to look after its own pages.
func (*postgres) check(context.Context) error { return nil }

// shrink does not use VACUUM FULL, which would stop every replica meanwhile.
func (p *postgres) shrink(ctx context.Context) error {
	return retry(ctx, redial, passing, func() error {
		_, err := p.pool.Exec(ctx, `VACUUM (SKIP_LOCKED) calls, runs, results, inputs, requests, tallies, reports`)
		return err
	})
}

func (p *postgres) size(ctx context.Context) (size int64, err error) {
	err = p.read(ctx, `SELECT coalesce(sum(pg_total_relation_size(c.oid)), 0)::bigint `+fromTables, nil, firstRow(&size))
	return size, err
}

func (p *postgres) close() error {
	p.pool.Close()
	return nil
}

type postgresTx struct {
	ctx context.Context
	tx  pgx.Tx
}

func (t postgresTx) exec(query string, args ...any) (int, error) {
	tag, err := t.tx.Exec(t.ctx, query, storable(args)...)
	return int(tag.RowsAffected()), err
}

func (t postgresTx) queryRow(query string, args ...any) row {
	return t.tx.QueryRow(t.ctx, query, storable(args)...)
}

func (t postgresTx) execEach(statements ...statement) error {
	var b pgx.Batch
	for _, s := range statements {
		for _, args := range s.args {
			b.Queue(s.query, storable(args)...)
		}
	}
	return t.tx.SendBatch(t.ctx, &b).Close()
}

func (t postgresTx) queryEach(s statement, scan func(row) error) error {
	var b pgx.Batch
	for _, args := range s.args {
		b.Queue(s.query, storable(args)...).QueryRow(func(r pgx.Row) error {
			if err := scan(r); !errors.Is(err, pgx.ErrNoRows) {
				return err
			}
			return nil
		})
	}
	return t.tx.SendBatch(t.ctx, &b).Close()
}

// storable puts U+FFFD for what PostgreSQL's text cannot hold: NUL and invalid UTF-8.
func storable(args []any) []any {
	args = slices.Clone(args)
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
		}
	}
	return args
}
