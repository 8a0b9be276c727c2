package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// applicationID marks a SQLite file as a store. It spells "asay".
const applicationID = 0x61736179

// migrations[i] takes a store from version i to i+1. Add to the list; never
// change an entry. Times are Unix milliseconds.
var migrations = []string{`
CREATE TABLE calls (
	key     BLOB   NOT NULL PRIMARY KEY,
	reply   BLOB   NOT NULL,
	created BIGINT NOT NULL
);
CREATE TABLE runs (
	id          INTEGER PRIMARY KEY AUTOINCREMENT, -- never reused, even after a prune
	name        TEXT   NOT NULL,
	input       TEXT   NOT NULL,
	recipe_name TEXT   NOT NULL,
	recipe      TEXT   NOT NULL,
	version     TEXT   NOT NULL,
	started     BIGINT NOT NULL,
	finished    BIGINT,
	status      TEXT   NOT NULL,
	n_results   BIGINT NOT NULL DEFAULT 0,
	n_groups    BIGINT NOT NULL DEFAULT 0,
	n_rollouts  BIGINT NOT NULL DEFAULT 0,
	n_missing   BIGINT NOT NULL DEFAULT 0,
	n_calls     BIGINT NOT NULL DEFAULT 0,
	cost        DOUBLE PRECISION NOT NULL DEFAULT 0,
	summary     TEXT   NOT NULL DEFAULT '',
	report      TEXT   NOT NULL DEFAULT '',
	error       TEXT   NOT NULL DEFAULT ''
);
-- No foreign key: a prune removes a run at once, and its results little by little.
CREATE TABLE results (
	run      BIGINT NOT NULL,
	seq      BIGINT NOT NULL, -- the line's place in the run, from 0
	group_id TEXT,
	step     BIGINT,
	line     BLOB   NOT NULL, -- as written, with its newline
	PRIMARY KEY (run, seq)
);`, `
ALTER TABLE runs ADD COLUMN served_key BLOB; -- a hash of a served run's name and recipe
CREATE UNIQUE INDEX runs_by_served_key ON runs (served_key);
-- Apart from results, so that reading those does not page through these.
CREATE TABLE inputs (
	run   BIGINT NOT NULL,
	seq   BIGINT NOT NULL,
	input BLOB   NOT NULL,
	PRIMARY KEY (run, seq)
);
CREATE TABLE requests (
	key        BLOB   NOT NULL PRIMARY KEY,
	run        BIGINT NOT NULL,
	seq        BIGINT NOT NULL, -- of its first result
	n_results  BIGINT NOT NULL,
	n_rollouts BIGINT NOT NULL,
	n_missing  BIGINT NOT NULL
);
CREATE INDEX requests_by_run ON requests (run, seq);`,
}

// inspect returns the version of a file without changing it, or 0 if the file
// is absent or empty.
func inspect(ctx context.Context, path string) (version int, err error) {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return 0, nil
	case err != nil:
		return 0, err
	case info.Size() == 1: // SQLite would take it for empty, and overwrite it
		return 0, errors.New("it is not an assay store; " + tryAnother)
	}
	// On closing, a writable connection folds a log that it finds into the file,
	// and a read-only one leaves behind the log that it had to create.
	mode := "rw"
	if _, err := os.Stat(path + "-wal"); err == nil {
		mode = "ro"
	}
	db := connect(path, mode, lockWait, 1)
	defer db.Close()
	err = whenUnlocked(ctx, func() (err error) {
		version, err = scanVersion(db.QueryRowContext(ctx, selectVersion), len(migrations))
		return err
	})
	return version, err
}

const selectVersion = `
	SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
	FROM pragma_application_id, pragma_user_version`

// scanVersion reads the row of selectVersion, and refuses any file but an empty
// one, which is version 0, and a store no later than latest.
func scanVersion(row *sql.Row, latest int) (int, error) {
	var application, version, objects int
	switch err := row.Scan(&application, &version, &objects); {
	case err != nil:
		return 0, err
	case application == 0 && version == 0 && objects == 0:
		return 0, nil
	case application != applicationID || version < 1:
		return 0, errors.New("it is another program's SQLite file; " + tryAnother)
	case version > latest:
		return 0, fmt.Errorf("a newer assay wrote it in format %d, and this one reads up to %d; upgrade assay, %s", version, latest, tryAnother)
	}
	return version, nil
}

// migrate applies the steps that the file lacks, all or none.
func (s *Store) migrate(ctx context.Context, steps []string) error {
	// No transaction can hold these, and the first two count only before the first write.
	err := whenUnlocked(ctx, func() error {
		_, err := s.writer.ExecContext(ctx, `PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL`)
		return err
	})
	if err != nil {
		return err
	}
	return s.write(ctx, func(tx *tx) error {
		// Another process may have got here first.
		version, err := scanVersion(tx.QueryRow(selectVersion), len(steps))
		if err != nil {
			return err
		}
		for _, step := range steps[version:] {
			if _, err := tx.Exec(step); err != nil {
				return err
			}
		}
		_, err = tx.Exec(fmt.Sprintf(`PRAGMA application_id = %d; PRAGMA user_version = %d`, applicationID, len(steps)))
		return err
	})
}
