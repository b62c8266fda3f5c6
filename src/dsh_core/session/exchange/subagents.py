"""What dsh leaves out of a parent's log, taken from the logs of its subagents."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from dsh_core.errors import LogError
from dsh_core.session import events as ev
from dsh_core.session.exchange.archive import Archive, Member
from dsh_core.session.exchange.upgrade import upgraded
from dsh_core.session.log import Log
from dsh_core.session.reading import load
from dsh_core.session.records import MessageRecord
from dsh_core.session.session import Session

LABEL_CHARS = 60


def add_catalogue(session: Session, logged_id: str, archive: Archive) -> None:
    """Before 0.2, a parent does not name its children. Each is labelled with its task."""
    for name, member in () if session.state.subagents else archive.children.items():
        with suppress(LogError):  # which `add_spending` reports
            if (header := member.header()).parent_session == logged_id:
                entry = ev.Subagent(0, name, "one-shot", _task(_loaded(member)), header.created_at)
                session.append(entry, time=session.last.time)


def add_spending(session: Session, archive: Archive) -> None:
    if any(charge.purpose == "subagent" for charge in session.trajectory.charges):
        return
    for member in archive.children.values():
        try:
            child = _loaded(member)
        except LogError as error:
            session.problems.append(str(error))
            continue
        for charge in child.trajectory.charges:
            if charge.time >= child.header.created_at:  # a fork starts with its parent's
                spent = ev.Spent("subagent", charge.provider, charge.model, charge.time, charge.usage)
                session.append(spent, time=session.last.time)


def _loaded(member: Member) -> Session:
    return load(upgraded(member), Log(Path(member.name)))


def _task(child: Session) -> str:
    for record in child.trajectory.by_kind.get("user", ()):
        if isinstance(record, MessageRecord) and record.start >= child.header.created_at:
            return " ".join(record.message.text[:LABEL_CHARS].split())
    return ""
