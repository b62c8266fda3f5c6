"""The sessions of an installed dsh, which shares our home."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from dsh_core.session.exchange.archive import log_in

_PARTED = "dsh-log-size"  # in our session's folder, if dsh has one with the same id


def logs(home: Path) -> Iterator[tuple[str, str]]:
    """The id and the log of each session that a person started. A subagent's id has no prefix."""
    for project in _listed(f"{home}/sessions"):
        for name in _listed(folder := f"{home}/sessions/{project}"):
            if name.startswith("session-") and (log := log_in(_listed(f"{folder}/{name}"))):
                yield name, f"{folder}/{name}/{log}"


def note_parting(log: Path, ours: Path) -> None:
    """We now have all that dsh's `log` holds. `ours` is the folder of our sessions."""
    with suppress(OSError):  # as when we have none with its id
        (ours / log.parent.name / _PARTED).write_text(str(log.stat().st_size))


def has_gone_on(log: Path, ours: Path) -> bool:
    """Whether dsh has written to its log since we copied it or handed it over."""
    with suppress(OSError):
        return (ours / log.parent.name / _PARTED).read_bytes() != b"%d" % log.stat().st_size
    return False


def project_folder(home: Path, cwd: str) -> Path:
    """dsh finds a session only in the folder that it would name for that workspace."""
    name = re.sub(r"[^A-Za-z0-9._-]", _escaped, re.sub(r"[/\\:]+", "-", cwd))
    return home / "sessions" / f"--{name.lstrip('-')[:251] or 'root'}--"


def _escaped(match: re.Match[str]) -> str:
    return "~" + match[0].encode("utf-16-be").hex("~", 2).upper()


def _listed(folder: str) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder)
    return []
