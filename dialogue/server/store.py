"""The database: dialogues, their credentials (in the table `seats`), and moves, which can never be changed."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from dialogue.referee.move import Context
from dialogue.server.tokens import Credential
from dialogue.support.wire import from_json, to_json
from planning.errors import InputError, Place, PlanmootError
from planning.files import PathLike

FORMAT = 1
_APPLICATION_ID = int.from_bytes(b"moot")

_SCHEMA = f"""
BEGIN;
CREATE TABLE dialogues (name TEXT PRIMARY KEY, context TEXT NOT NULL);
CREATE TABLE seats (
    dialogue TEXT NOT NULL, agent TEXT NOT NULL, selector TEXT NOT NULL UNIQUE, digest BLOB NOT NULL,
    PRIMARY KEY (dialogue, agent));
CREATE TABLE moves (dialogue TEXT NOT NULL, id INTEGER NOT NULL, move TEXT NOT NULL, PRIMARY KEY (dialogue, id));
CREATE TRIGGER no_update BEFORE UPDATE ON moves BEGIN SELECT RAISE(ABORT, 'a move cannot be changed'); END;
CREATE TRIGGER no_delete BEFORE DELETE ON moves BEGIN SELECT RAISE(ABORT, 'a move cannot be deleted'); END;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class StorageError(PlanmootError):
    """The database could not be read or written, for example on a full disk. The database is unchanged."""


class StoredMove(NamedTuple):
    """A row of the table `moves`. `text` is the move as JSON."""

    dialogue: str
    id: int
    text: str


class Store:
    """An open database. A write is on disk when its method returns.

    Only one process can have the file open. Only one thread at a time may use the store.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = str(path)
        try:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).touch(mode=0o600)
            self._db = sqlite3.connect(path, timeout=1, check_same_thread=False)
            try:
                self._prepare()
            except BaseException:
                self._db.close()
                raise
        except (OSError, sqlite3.Error) as error:
            busy = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            cause = "another server is using it" if busy else str(getattr(error, "strerror", error)).lower()
            raise InputError(Place(self.path), f"cannot open this database: {cause}.") from None

    def _prepare(self) -> None:
        """Check the file's format, lock the file, and create the tables if the file is new."""
        db = self._db
        db.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
        application, version, tables = db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and application != _APPLICATION_ID:
            raise InputError(Place(self.path), "this is some other program's database.")
        if tables and version != FORMAT:
            cause = f"this release reads databases of format {FORMAT}, not {version}."
            raise InputError(Place(self.path), cause)
        # This changes the file, so it comes after the checks.
        db.execute("PRAGMA journal_mode = WAL")
        db.executescript("BEGIN EXCLUSIVE; COMMIT" if tables else _SCHEMA)

    def close(self) -> None:
        self._db.close()

    def credentials(self) -> list[Credential]:
        return [Credential(*row) for row in self._rows("SELECT dialogue, agent, selector, digest FROM seats")]

    def context(self, name: str) -> Context | None:
        rows = self._rows("SELECT context FROM dialogues WHERE name = ?", name)
        return next((from_json(Context, json.loads(text)) for (text,) in rows), None)

    def moves(self, name: str) -> list[str]:
        return [move for (move,) in self._rows("SELECT move FROM moves WHERE dialogue = ? ORDER BY id", name)]

    def open(self, name: str, context: Context, credentials: Iterable[Credential]) -> bool:
        """Add a dialogue with its credentials. If the name is taken, add nothing and return False."""
        row = name, json.dumps(to_json(context))
        with self._transaction() as db:
            if is_new := db.execute("INSERT OR IGNORE INTO dialogues VALUES (?, ?)", row).rowcount == 1:
                db.executemany("INSERT INTO seats VALUES (?, ?, ?, ?)", credentials)
        return is_new

    def replace_credential(self, credential: Credential) -> None:
        """Store a credential. It replaces any earlier one for the same dialogue and agent."""
        with self._transaction() as db:
            db.execute("INSERT OR REPLACE INTO seats VALUES (?, ?, ?, ?)", credential)

    def append(self, moves: Sequence[StoredMove]) -> None:
        """Add these moves in one transaction, so that either all or none are stored."""
        with self._transaction() as db:
            db.executemany("INSERT INTO moves VALUES (?, ?, ?)", moves)

    def _rows(self, query: str, *parameters: str) -> list[Any]:
        with self._transaction() as db:
            return db.execute(query, parameters).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._db:
                yield self._db
        except sqlite3.Error as error:
            raise StorageError(
                f"The server cannot use its database: {error}. Nothing was recorded."
            ) from None
