CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT, WITHOUT ROWID;

-- The built-in tracker. What `ready` reads comes first in the row.
CREATE TABLE tickets (
    position    INTEGER PRIMARY KEY,
    id          TEXT NOT NULL UNIQUE COLLATE NOCASE,
    state       TEXT NOT NULL,
    type        TEXT NOT NULL,
    priority    INTEGER NOT NULL,
    parent      TEXT,
    needs       TEXT NOT NULL, -- ids, separated by spaces
    rank        INTEGER,
    title       TEXT NOT NULL,
    done_by     TEXT,
    created_at  TEXT NOT NULL,
    labels      TEXT NOT NULL, -- JSON
    criteria    TEXT NOT NULL, -- JSON
    description TEXT NOT NULL,
    untrusted   TEXT NOT NULL DEFAULT '[]', -- JSON
    alias       TEXT COLLATE NOCASE
) STRICT;
CREATE INDEX tickets_as_nodes ON tickets (position, id, state, type, priority, parent, needs, rank);
CREATE INDEX tickets_by_alias ON tickets (alias) WHERE alias IS NOT NULL;

-- The fields of an imported ticket that have no column, for `export`.
CREATE TABLE kept_fields (ticket TEXT PRIMARY KEY, fields TEXT NOT NULL) STRICT;

CREATE TABLE knowledge (key TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;

-- The checks in a shared tracker that a person here wrote, or said yes to.
CREATE TABLE trusted_checks (
    ticket    TEXT NOT NULL,
    criterion TEXT NOT NULL, -- its text
    command   TEXT NOT NULL,
    PRIMARY KEY (ticket, criterion, command)
) STRICT;

CREATE TABLE notes (
    position INTEGER PRIMARY KEY,
    ticket   TEXT NOT NULL,
    at       TEXT NOT NULL,
    author   TEXT NOT NULL,
    text     TEXT NOT NULL
) STRICT;
CREATE INDEX notes_by_ticket ON notes (ticket);

-- Append-only. A ticket's phase is computed from its events.
CREATE TABLE journal (
    position INTEGER PRIMARY KEY,
    ticket   TEXT NOT NULL,
    at       TEXT NOT NULL,
    event    TEXT NOT NULL, -- JSON
    shift    INTEGER
) STRICT;
CREATE INDEX journal_by_shift ON journal (shift) WHERE shift IS NOT NULL;
CREATE INDEX journal_by_ticket ON journal (ticket);

-- One `flow` command, with all the times that it was resumed.
CREATE TABLE shifts (
    number     INTEGER PRIMARY KEY,
    route      TEXT NOT NULL, -- JSON
    plan       TEXT NOT NULL, -- JSON
    seen_at    TEXT NOT NULL, -- when it was last known to be running
    seconds    REAL NOT NULL, -- how long it had run by then
    ending     TEXT           -- JSON; null while it runs, and after a kill
) STRICT;
CREATE INDEX shifts_by_route ON shifts (route);

-- Tickets that hold a branch and a worktree now.
CREATE TABLE workspaces (
    position INTEGER PRIMARY KEY,
    ticket   TEXT NOT NULL UNIQUE,
    branch   TEXT NOT NULL UNIQUE,
    worktree TEXT NOT NULL,
    adopted  INTEGER NOT NULL,
    seen_tip TEXT -- `ticket_commits` is complete up to this commit
) STRICT;

CREATE TABLE ticket_commits (
    oid     TEXT PRIMARY KEY,
    ticket  TEXT NOT NULL,
    landed  INTEGER NOT NULL DEFAULT 0,
    excused INTEGER NOT NULL DEFAULT 0, -- a person let it onto trunk unverified
    brought INTEGER NOT NULL DEFAULT 0  -- an adopted branch held it before pickup
) STRICT, WITHOUT ROWID;
CREATE INDEX commits_by_ticket ON ticket_commits (ticket);

-- Written before trunk moves. A note in refs/notes/tf counts only with its row here.
CREATE TABLE attestations (
    oid         TEXT PRIMARY KEY,
    ticket      TEXT NOT NULL,
    attestation TEXT NOT NULL -- JSON
) STRICT;

-- What the audit has found, until it is undone or accepted.
CREATE TABLE findings (finding TEXT PRIMARY KEY) STRICT; -- JSON

-- What scans have reported, and whether a person lets it be published. No secret is here.
CREATE TABLE scan_findings (
    id      TEXT PRIMARY KEY,
    summary TEXT NOT NULL,
    allowed INTEGER NOT NULL DEFAULT 0
) STRICT, WITHOUT ROWID;

-- What a command gave on a tree.
CREATE TABLE results (
    tree    TEXT NOT NULL,
    setup   TEXT NOT NULL,
    purpose TEXT NOT NULL,
    command TEXT NOT NULL,
    result  TEXT NOT NULL, -- JSON
    PRIMARY KEY (tree, setup, purpose, command)
) STRICT;
