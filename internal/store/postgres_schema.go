package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// postgresTypes turns a migration's SQLite into PostgreSQL.
var postgresTypes = strings.NewReplacer(
	"BLOB", "BYTEA",
	"INTEGER PRIMARY KEY AUTOINCREMENT", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
)

// fromTables selects the tables of the current schema, apart from extensions'.
const fromTables = `
	FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
	WHERE n.nspname = current_schema() AND c.relkind IN ('r', 'p')
	AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')`

// inspect waits only for a server that says it is starting.
func (p *postgres) inspect(ctx context.Context, _ bool) (version int, err error) {
	starting := func(err error) bool { return sqlState(err) == startingUp }
	switch err := retry(ctx, redial, starting, func() error { return p.pool.Ping(ctx) }); {
	case err == nil:
	case ctx.Err() != nil:
		return 0, err
	case sqlState(err) == unknownSetting: // its name may be the end of a password
		return 0, fmt.Errorf("the server does not know one of the URL's parameters: %w", errURL)
	default:
		return 0, connectError{err}
	}
	err = p.write(ctx, func(t tx) (err error) {
		version, err = postgresVersion(t, len(migrations))
		return err
	})
	return version, err
}

// postgresVersion refuses any schema but an empty one, which is version 0, and
// a store no later than latest.
func postgresVersion(t tx, latest int) (version int, err error) {
	var tables, marks int
	var encoding string
	err = t.queryRow(`SELECT count(*), count(*) FILTER (WHERE c.relname = 'assay_format'), current_setting('server_encoding') `+fromTables).
		Scan(&tables, &marks, &encoding)
	switch {
	case err != nil:
		return 0, err
	case encoding != "UTF8" && encoding != "SQL_ASCII":
		return 0, fmt.Errorf("its encoding is %s, which cannot hold all text; make a database with createdb --encoding UTF8 --template template0", encoding)
	case tables == 0:
		return 0, nil
	case marks == 0:
		return 0, errors.New("it holds another program's tables; use an empty database, or make a schema and add search_path=NAME to the URL")
	}
	if err := t.queryRow(`SELECT version FROM assay_format`).Scan(&version); err != nil {
		return 0, err
	}
	return version, refuseNewer(version, latest)
}

func (p *postgres) migrate(ctx context.Context, steps []string) error {
	return p.write(ctx, func(t tx) error {
		// Replicas that start together take turns, and the later find nothing to do.
		if _, err := t.exec(`SELECT pg_advisory_xact_lock($1)`, applicationID); err != nil {
			return err
		}
		version, err := postgresVersion(t, len(steps))
		if err != nil {
			return err
		}
		var script []string
		if version == 0 {
			script = append(script, `CREATE TABLE assay_format (version INTEGER PRIMARY KEY CHECK (version > 0)); INSERT INTO assay_format VALUES (1)`)
		}
		for _, step := range steps[version:] {
			script = append(script, postgresTypes.Replace(step))
		}
		script = append(script, fmt.Sprintf(`UPDATE assay_format SET version = %d`, len(steps)))
		for _, step := range script {
			if _, err := t.exec(step); err != nil {
				return err
			}
		}
		return nil
	})
}
