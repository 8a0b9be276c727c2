package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// inspect takes an empty file for an absent one.
func (f *sqliteFile) inspect(ctx context.Context, toWrite bool) (version int, err error) {
	path := f.file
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
		if err == nil && version > 0 {
			err = f.examine(ctx, db, checkedUpTo(version, toWrite))
		}
		return err
	})
	return version, err
}

const selectVersion = `
	SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
	FROM pragma_application_id, pragma_user_version`

// scanVersion reads the row of selectVersion, and refuses any file but an empty
// one, which is version 0, and a store no later than latest.
func scanVersion(r row, latest int) (int, error) {
	var application, version, objects int
	switch err := r.Scan(&application, &version, &objects); {
	case err != nil:
		return 0, err
	case application == 0 && version == 0 && objects == 0:
		return 0, nil
	case application != applicationID || version < 1:
		return 0, errors.New("it is another program's SQLite file; " + tryAnother)
	}
	return version, refuseNewer(version, latest)
}

func (f *sqliteFile) migrate(ctx context.Context, steps []string) error {
	if err := f.create(); err != nil {
		return err
	}
	// No transaction can hold these, and the first two count only before the first write.
	err := whenUnlocked(ctx, func() error {
		_, err := f.writer.db.ExecContext(ctx, `PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL`)
		return err
	})
	if err != nil {
		return err
	}
	return f.write(ctx, func(t tx) error {
		// Another process may have got here first.
		version, err := scanVersion(t.queryRow(selectVersion), len(steps))
		if err != nil {
			return err
		}
		for _, step := range steps[version:] {
			if _, err := t.exec(step); err != nil {
				return err
			}
		}
		_, err = t.exec(fmt.Sprintf(`PRAGMA application_id = %d; PRAGMA user_version = %d`, applicationID, len(steps)))
		return err
	})
}
