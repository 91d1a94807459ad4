"""Taking over a spool of the first format, a SQLite file."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from periscore.decisions.spool import Spool, State

log = logging.getLogger(__name__)
FILE = "spool.db"
GROUP = 200
STATES: dict[int, State] = {0: "waiting", 1: "rejected"}
ENTRIES = "SELECT id, record FROM entries WHERE id >= ? AND rejected = ? ORDER BY id LIMIT ?"


def sizes(data_dir: Path) -> dict[str, int]:
    """Without changing it, as its replica may still be running."""
    if (path := data_dir / FILE).is_file():
        with suppress(sqlite3.Error), closing(sqlite3.connect(path)) as old:
            counts = old.execute("SELECT rejected, count(*) FROM entries GROUP BY rejected")
            return {STATES[rejected]: count for rejected, count in counts}
    return {}


def groups(old: sqlite3.Connection, rejected: int) -> Iterator[list[tuple[int, str]]]:
    start = -(2**63)
    while rows := old.execute(ENTRIES, (start, rejected, GROUP)).fetchall():
        yield rows
        start = rows[-1][0] + 1


def take_over(spool: Spool) -> None:
    """Copy the records and remove the file. If it is in use or the disk is full, it stays."""
    if not (path := spool.data_dir / FILE).is_file():
        return
    try:
        with closing(sqlite3.connect(path, timeout=0)) as old:
            old.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
            has_table = old.execute("PRAGMA table_info(entries)").fetchall()
            for rejected, state in STATES.items() if has_table else ():
                for rows in groups(old, rejected):
                    spool.write(f"0-{rows[0][0]:018}", [record for _, record in rows], state)
        path.unlink(missing_ok=True)
    except OSError, sqlite3.OperationalError:
        return
    except sqlite3.DatabaseError:
        log.exception("The old spool is damaged. What could not be read is in spool.db.damaged")
        for part in spool.data_dir.glob(f"{FILE}*"):
            part.replace(part.with_name(part.name.replace(FILE, f"{FILE}.damaged", 1)))
