"""The latest models that were fitted on all rows, as skops bytes."""

from spotcheck.store.runfile import RunFile

MOST_KEPT = 3
LARGEST_BYTES = 500_000_000  # SQLite takes a value of twice this


def write_model(file: RunFile, key: str, model: bytes) -> None:
    # Made on first use, so that a run from which nothing was exported needs no such table.
    file.db.execute("CREATE TABLE IF NOT EXISTS models (id INTEGER PRIMARY KEY, key TEXT UNIQUE, model BLOB)")
    file.db.execute("INSERT OR REPLACE INTO models (key, model) VALUES (?, ?)", (key, model))
    file.db.execute(
        "DELETE FROM models WHERE id NOT IN (SELECT id FROM models ORDER BY id DESC LIMIT ?)", (MOST_KEPT,)
    )


def read_model(file: RunFile, key: str) -> bytes | None:
    if not file.db.execute("SELECT 1 FROM sqlite_master WHERE name = 'models'").fetchall():
        return None
    found = file.db.execute("SELECT model FROM models WHERE key = ?", (key,)).fetchall()
    return found[0][0] if found else None
