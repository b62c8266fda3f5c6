"""What dsh leaves out of a parent's log, taken from the logs of its subagents."""

from __future__ import annotations

from contextlib import suppress
from itertools import islice
from pathlib import Path

from dsh_core.errors import LogError
from dsh_core.session import events as ev
from dsh_core.session.exchange.archive import Archive, Member
from dsh_core.session.exchange.upgrade import upgraded
from dsh_core.session.log import Log
from dsh_core.session.messages import Message
from dsh_core.session.reading import load, read_events
from dsh_core.session.session import Session

LABEL_CHARS = 60


def add_catalogue(session: Session, logged_id: str, archive: Archive) -> None:
    """Before 0.2, a parent does not name its children. Each is labelled with its task."""
    for name, member in () if session.state.subagents else archive.children.items():
        with suppress(LogError):  # which `add_spending` reports
            if (header := member.header()).parent_session == logged_id:
                entry = ev.Subagent(0, name, "one-shot", _task(member, header.created_at), header.created_at)
                session.append(entry, time=session.last.time)


def add_spending(session: Session, archive: Archive) -> None:
    if any(charge.purpose == "subagent" for charge in session.trajectory.charges):
        return
    for member in archive.children.values():
        try:
            child = load(upgraded(member), Log(Path(member.name)))
        except LogError as error:
            session.problems.append(str(error))
            continue
        for charge in child.trajectory.charges:
            if charge.time >= child.header.created_at:  # a fork starts with its parent's
                spent = ev.Spent("subagent", charge.provider, charge.model, charge.time, charge.usage)
                session.append(spent, time=session.last.time)


def _task(child: Member, since: int) -> str:
    """The log is read only that far. A fork starts with its parent's messages."""
    for event in read_events(islice(upgraded(child), 1, None), []):
        message = event.data
        if isinstance(message, Message) and message.source.kind == "user" and event.time >= since:
            return " ".join(message.text[:LABEL_CHARS].split())
    return ""
