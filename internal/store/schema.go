package store

// applicationID marks a SQLite file as a store, and names the lock on
// migrations in PostgreSQL. It spells "asay".
const applicationID = 0x61736179

// migrations[i] takes a store from version i to i+1. Add to the list; never
// change an entry. They are in SQLite's types, which [postgresTypes] translates.
// Times are Unix milliseconds.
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
	key        BLOB   NOT NULL PRIMARY KEY, -- a hash of Request.Key
	run        BIGINT NOT NULL,
	seq        BIGINT NOT NULL, -- of its first result
	n_results  BIGINT NOT NULL,
	n_rollouts BIGINT NOT NULL,
	n_missing  BIGINT NOT NULL
);
CREATE INDEX requests_by_run ON requests (run, seq);`, `
ALTER TABLE runs ADD COLUMN tallied BIGINT NOT NULL DEFAULT 0; -- 1 if all its results have flags and tallies
ALTER TABLE results ADD COLUMN conflicted BIGINT; -- 1 or NULL
ALTER TABLE results ADD COLUMN failed BIGINT;
ALTER TABLE results ADD COLUMN peak DOUBLE PRECISION; -- the largest advantage's size, roughly; NULL for 0
CREATE INDEX results_conflicted ON results (run, conflicted, seq) WHERE conflicted IS NOT NULL;
CREATE INDEX results_failed ON results (run, failed, seq) WHERE failed IS NOT NULL;
CREATE INDEX results_by_peak ON results (run, peak DESC, seq) WHERE peak IS NOT NULL;
-- Package skim says what these mean.
CREATE TABLE tallies (
	run       BIGINT NOT NULL,
	step      BIGINT NOT NULL,
	kind      BIGINT NOT NULL,
	reward    TEXT   NOT NULL,
	cause     TEXT   NOT NULL,
	n         BIGINT NOT NULL,
	total     DOUBLE PRECISION NOT NULL,
	squares   DOUBLE PRECISION NOT NULL,
	first_seq BIGINT NOT NULL,
	last_seq  BIGINT NOT NULL,
	PRIMARY KEY (run, step, kind, reward, cause)
);
CREATE TABLE reports (
	id      INTEGER PRIMARY KEY AUTOINCREMENT,
	kind    TEXT   NOT NULL,
	name    TEXT   NOT NULL,
	created BIGINT NOT NULL,
	body    BLOB   NOT NULL
);
CREATE TABLE states (
	run   TEXT   NOT NULL, -- a name, since training outlives any one recorded run
	step  BIGINT NOT NULL,
	state BLOB   NOT NULL,
	PRIMARY KEY (run, step)
);`, `
CREATE TABLE images (
	hash BLOB NOT NULL PRIMARY KEY, -- SHA-256 of uri
	uri  BLOB NOT NULL
);
CREATE TABLE image_uses (
	run  BIGINT NOT NULL,
	seq  BIGINT NOT NULL,
	hash BLOB   NOT NULL,
	PRIMARY KEY (run, seq, hash)
);
CREATE INDEX image_uses_by_hash ON image_uses (hash);`, `
ALTER TABLE states ADD COLUMN created BIGINT NOT NULL DEFAULT 0;
-- Summaries had Go's names for keys. Those of one word are still read, in any letter case.
UPDATE runs SET summary = replace(replace(replace(replace(summary, '"SilentGroups":', '"silent_groups":'),
	'"InputTokens":', '"input_tokens":'), '"CachedTokens":', '"cached_tokens":'), '"OutputTokens":', '"output_tokens":');`,
}
