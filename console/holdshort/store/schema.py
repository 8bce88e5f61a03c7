"""The tables. Never edit a released step: add one."""


def _event_table(name: str) -> tuple[str, ...]:
    return (
        f"""CREATE TABLE {name} (
            number INTEGER PRIMARY KEY AUTOINCREMENT, at REAL NOT NULL, kind TEXT NOT NULL,
            subject TEXT NOT NULL, related TEXT NOT NULL, event TEXT NOT NULL)""",
        f"CREATE INDEX {name}_by_time ON {name} (at, number, kind, subject, related)",
        f"CREATE INDEX {name}_by_kind ON {name} (kind, at)",
    )


# One step for each schema version. Text from the host is stored as JSON, which can hold any file name.
MIGRATIONS = (
    (
        """CREATE TABLE requests (
            id TEXT PRIMARY KEY, state TEXT NOT NULL, digest TEXT NOT NULL, action TEXT NOT NULL,
            asker TEXT NOT NULL, parked_at REAL NOT NULL, changed_at REAL NOT NULL, note TEXT NOT NULL,
            decided_by TEXT NOT NULL, key TEXT NOT NULL, reclaimed INTEGER NOT NULL DEFAULT 0)""",
        "CREATE INDEX requests_by_key ON requests (key)",
        "CREATE INDEX requests_by_state ON requests (state, changed_at)",
        """CREATE TABLE request_commits (
            commit_id TEXT NOT NULL, request TEXT NOT NULL, PRIMARY KEY (commit_id, request)) WITHOUT ROWID""",
        "CREATE INDEX commits_by_request ON request_commits (request)",
        *_event_table("log"),
        *_event_table("history"),
        "CREATE TRIGGER log_is_not_edited BEFORE UPDATE ON log BEGIN SELECT RAISE(ABORT, 'append-only'); END",
        "CREATE TRIGGER log_is_not_cut BEFORE DELETE ON log BEGIN SELECT RAISE(ABORT, 'append-only'); END",
        "CREATE TABLE passes (at REAL NOT NULL, name TEXT NOT NULL, clone TEXT NOT NULL, report TEXT NOT NULL)",
        "CREATE INDEX passes_by_time ON passes (at)",
        "CREATE INDEX passes_by_name ON passes (name, at)",
        "CREATE INDEX passes_by_clone ON passes (clone, at)",
        "CREATE TABLE fetches (clone TEXT PRIMARY KEY, at REAL NOT NULL)",
        "CREATE TABLE guards (kind TEXT, subject TEXT, at REAL NOT NULL, PRIMARY KEY (kind, subject))",
        "CREATE TABLE gates (job TEXT PRIMARY KEY, gate TEXT NOT NULL)",
        "CREATE TABLE standing (panel TEXT, scope TEXT, id TEXT, state TEXT NOT NULL, PRIMARY KEY (panel, scope, id))",
        "CREATE TABLE snoozes (finding TEXT PRIMARY KEY, until REAL NOT NULL, snooze TEXT NOT NULL)",
    ),
    (
        # Version 1 masked secrets in keys too. These are for masked_keys.py to restore.
        "CREATE TABLE masked_keys (masked TEXT PRIMARY KEY, exact TEXT)",
        """INSERT INTO masked_keys (masked) SELECT key FROM (
            SELECT subject AS key FROM guards UNION SELECT clone FROM fetches UNION SELECT job FROM gates
            UNION SELECT id FROM standing UNION SELECT name FROM passes UNION SELECT clone FROM passes
            UNION SELECT subject FROM history UNION SELECT related FROM log
            UNION SELECT subject FROM log WHERE kind != 'resolve'
            UNION SELECT json_quote(json_extract(asker, '$.job')) FROM requests
        ) WHERE instr(key, '[redacted]')""",
    ),
)
