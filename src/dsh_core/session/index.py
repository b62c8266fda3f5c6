"""A cache of what session lists show. It can be deleted at any time, since it is rebuilt from the logs."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from dsh_core.errors import LogError
from dsh_core.session.codec import decode
from dsh_core.session.events import Title
from dsh_core.session.exchange.archive import on_disk
from dsh_core.session.reading import read_header

if TYPE_CHECKING:
    from sqlite3 import Connection

_SCHEMA = """CREATE TABLE IF NOT EXISTS logs (
    id TEXT, title TEXT, workspace TEXT, created_at INTEGER, updated_at INTEGER, path TEXT PRIMARY KEY, size INTEGER,
    origin TEXT)"""


class Summary(msgspec.Struct, gc=False):
    id: str
    title: str
    workspace: str
    created_at: int
    updated_at: int
    path: str
    size: int  # bytes of the log that have been read
    origin: str  # "dsh-tui", or "dsh" for a session in its home


def summaries(logs: Iterable[tuple[str, str, str]], index: Path) -> list[Summary]:
    """Each log is an id, a path and an origin. Only what was appended since the last call is read."""
    import sqlite3  # a launch that lists nothing does not pay for it

    try:
        os.close(os.open(index, os.O_CREAT | os.O_RDWR, 0o600))
        return _refresh(logs, sqlite3.connect(index, timeout=2))
    except (sqlite3.DatabaseError, OSError) as error:
        if not isinstance(error, sqlite3.OperationalError | OSError):  # damaged, rather than busy or read-only
            index.unlink(missing_ok=True)
        return _refresh(logs, sqlite3.connect(":memory:"))


def _refresh(logs: Iterable[tuple[str, str, str]], database: Connection) -> list[Summary]:
    with closing(database), database:
        database.execute("PRAGMA synchronous = OFF")
        database.execute(_SCHEMA)
        known = {row[5]: Summary(*row) for row in database.execute("SELECT * FROM logs")}
        found = []
        for name, path, origin in logs:
            try:
                status, summary = os.stat(path), known.pop(path, None)
                if not summary or summary.size != status.st_size or summary.id != name:
                    summary = _summarise(name, path, origin, status, summary)
                    database.execute("REPLACE INTO logs VALUES (?,?,?,?,?,?,?,?)", msgspec.structs.astuple(summary))
                found.append(summary)
            except (OSError, LogError, OverflowError):
                continue  # one unreadable log must not hide the others
        database.executemany("DELETE FROM logs WHERE path = ?", [(path,) for path in known])
    return sorted(found, key=lambda summary: (summary.updated_at, summary.created_at), reverse=True)


def _summarise(name: str, path: str, origin: str, status: os.stat_result, old: Summary | None) -> Summary:
    with open(path, "rb") as file:
        lines = on_disk(path).lines() if origin == "dsh" else file
        header = read_header(first := next(lines, b""), path)
        summary = Summary(
            name, "", header.cwd, header.created_at, status.st_mtime_ns // 10**6, path, len(first), origin
        )
        if old and old.size < status.st_size and origin != "dsh":
            summary.title, summary.size = old.title, file.seek(old.size)
        for line in lines:
            summary.size += len(line) * line.endswith(b"\n")
            if b'"session/title"' in line[:40]:
                with suppress(ValueError):
                    if isinstance(title := decode(line).data, Title):
                        summary.title = title.title
    if origin == "dsh":
        summary.size = status.st_size
    return summary
