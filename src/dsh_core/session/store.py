"""Where sessions are kept: a folder each under `$DSH_HOME/tui/sessions`."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from contextlib import closing, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple

import msgspec

from dsh_core.errors import LogError
from dsh_core.kernel import Key
from dsh_core.session import events as ev
from dsh_core.session.closing import CRASHED, close_open_work
from dsh_core.session.exchange import bundle, dsh_home, subagents
from dsh_core.session.exchange.archive import Archive, on_disk, open_archive
from dsh_core.session.exchange.upgrade import upgraded
from dsh_core.session.index import Summary, summaries
from dsh_core.session.log import FILE_NAME, Log
from dsh_core.session.messages import new_id
from dsh_core.session.reading import lines_before, load, read_header
from dsh_core.session.session import Session, now
from dsh_core.settings.credentials import Credentials
from dsh_core.settings.files import make_private
from dsh_core.settings.home import Home

_USABLE_ID = re.compile(r"[a-z0-9][a-z0-9_-]{0,99}")
_IN_DSH = "dsh-"  # before the id of a session of dsh's, once it and ours with that id have gone separate ways


class Adopted(NamedTuple):
    id: str
    title: str
    workspace: Path
    problems: list[str]  # what had to be skipped


class Store:
    """Its methods block, so an app calls them in a thread."""

    def __init__(self, home: Home) -> None:
        self._home = home

    def create(self, workspace: Path, preset: str) -> Session:
        header = ev.Header(ev.FORMAT, f"session-{new_id()}", now(), False, 0, str(workspace), preset)
        log = Log(self._home.sessions / header.id / FILE_NAME)
        log.write(msgspec.json.encode(header) + b"\n")
        return Session(header, log)

    def open(self, session_id: str) -> Session:
        """Become the session's writer, and close whatever a crash left open. One of dsh's is copied first."""
        if self.owns(path := self.locate(session_id)):
            return self._open(path)
        adopted = self.adopt(path)
        session = self._open(self.locate(adopted.id))
        session.problems = adopted.problems
        return session

    def create_child(self, parent: Session, seeded: bool = False) -> Session:
        """A subagent's log, at any depth, is in the folder of its root, and is exported and deleted with that."""
        depth, cwd = len(parent.lineage()), parent.header.cwd
        header = ev.Header(ev.FORMAT, new_id(), now(), seeded, depth, cwd, parent.preset, parent.id, "subagent")
        log = Log(parent.folder / "subagents" / header.id / FILE_NAME)
        log.write(msgspec.json.encode(header) + b"\n")
        return Session(header, log)

    def open_child(self, parent: Session, child_id: str) -> Session:
        path = parent.folder / "subagents" / child_id / FILE_NAME
        if not (_USABLE_ID.fullmatch(child_id) and path.is_file()):
            raise LogError(f"The log of the subagent {child_id} is not with this session's.")
        session = self._open(path)
        # An import copies these logs as they are, so they may name any workspace, preset or grant.
        session.header.id, session.header.cwd, session.state.preset = child_id, parent.header.cwd, parent.preset
        if parent.lineage()[-1].state.imported:
            _disarm(session)
        return session

    def _open(self, path: Path) -> Session:
        with path.open("rb") as file:
            read_header(file.readline(), path)  # before the lock, so that a log of a newer release is left alone
        (log := Log(path)).open()
        try:
            with path.open("rb") as file:
                session = load(file, log)
            close_open_work(session, CRASHED)
        except BaseException:
            log.close()
            raise
        return session

    def view(self, source: str | Path, child: str | None = None) -> Session:
        """A file or a stored session, ours or dsh's, or one of its subagents. No file is changed."""
        path = self.find(source)
        with open_archive(path) as archive:
            if child and child not in archive.children:
                raise LogError(f"The log of the subagent {child} is not with this session's.")
            member = archive.children[child] if child else archive.log
            session = load(member.lines() if self.owns(path) else upgraded(member), Log(path))
            close_open_work(session, CRASHED)
            subagents.add_catalogue(session, session.id, archive)
            if not child:
                subagents.add_spending(session, archive)
        if not child and self._is_dshs(path) and str(source).startswith(_IN_DSH):
            session.header.id = _IN_DSH + session.id
        session.read_only, session.media.elsewhere = True, partial(_image_in, path)
        return session

    def adopt(self, source: str | Path, workspace: Path | None = None) -> Adopted:
        """Copy a log into the store, ready to be continued."""
        path = self.find(source)
        try:
            staging = Path(tempfile.mkdtemp(dir=make_private(self._home.ours), prefix="import-"))
            try:
                with open_archive(path) as archive:
                    session = self._stage(archive, staging, workspace)
                staging.rename(make_private(self._home.sessions) / session.id)
            finally:
                shutil.rmtree(staging, ignore_errors=True)
        except OSError as error:
            raise LogError(f"Cannot copy the session into {self._home.sessions}: {error.strerror}.") from None
        if self._is_dshs(path):
            dsh_home.note_parting(path, self._home.sessions)
        return Adopted(session.id, session.state.title, session.workspace, session.problems)

    def branch(self, session: Session, before: int, workspace: Path) -> Session:
        """A new session, open for writing, whose log starts as a copy of that one's up to an event."""
        header = msgspec.structs.replace(
            session.header, id=f"session-{new_id()}", created_at=now(), cwd=str(workspace), parent_session=session.id
        )
        log = Log(self._home.sessions / header.id / FILE_NAME)
        try:
            with open_archive(session.log.path) as archive:
                kept = chain([msgspec.json.encode(header) + b"\n"], lines_before(archive.log.lines(), before))
                bundle.write_folder(log.path.parent, chain([(FILE_NAME, kept)], bundle.members(archive)))
            log.open()
        except OSError as error:
            shutil.rmtree(log.path.parent, ignore_errors=True)
            raise LogError(f"Cannot copy the session into {self._home.sessions}: {error.strerror}.") from None
        return load(on_disk(log.path).lines(), log)

    def export(self, source: str | Path, file: IO[bytes], zipped: bool) -> None:
        """The log alone, or a ZIP that has its subagents' logs and its media too."""
        with open_archive(self.find(source)) as archive:
            if zipped:
                bundle.write_zip(archive, file, self.redactor())
            else:
                file.writelines(bundle.redacted(upgraded(archive.log), self.redactor()))

    def hand_over(self, source: str | Path) -> str:
        """Write the session where an installed dsh finds it. Returns its id there."""
        from dsh_core.session.exchange.handover import hand_over

        log = hand_over(self.view(source), self._home.root, self.redactor())
        dsh_home.note_parting(log, self._home.sessions)
        return log.parent.name

    def redactor(self) -> bundle.Redact:
        """Takes every key that we can know of out of a text."""
        (credentials := Credentials(self._home.credentials)).learn_all()
        return credentials.redact

    def rename(self, session_id: str, title: str) -> None:
        """Of a session that is not open."""
        if not self.owns(self.locate(session_id)):
            raise LogError("That session is dsh's, and we never change its files. Rename it in dsh.")
        with closing(self.open(session_id)) as session:
            session.rename(title)

    def delete(self, session_id: str) -> None:
        if not self.owns(path := self.locate(session_id)):
            raise LogError("That session is dsh's, and we never change its files. Delete it in dsh.")
        (log := Log(path)).open()  # refused while another process writes it
        try:
            shutil.rmtree(path.parent)
        finally:
            log.close()

    def summaries(self) -> list[Summary]:
        """Newest first. A session of dsh's is listed unless we have all of it."""
        logs = [(name, *place) for name, place in self._logs().items()]
        if not logs:
            return []
        with suppress(OSError):
            make_private(self._home.ours)
        return summaries(logs, self._home.ours / "index.sqlite")

    def owns(self, path: Path) -> bool:
        return path.parent.parent == self._home.sessions

    def find(self, source: str | Path) -> Path:
        """`source` is a file, or else an id."""
        if isinstance(source, Path) or os.path.exists(os.path.expanduser(source)) or re.search(r"[/.]", source):
            return Path(source).expanduser()
        return self.locate(source)

    def locate(self, session_id: str) -> Path:
        """The log of the one session whose id starts so, with or without `session-`."""
        typed = session_id.strip().lower()
        if _USABLE_ID.fullmatch(typed) and (path := self._home.sessions / typed / FILE_NAME).is_file():
            return path
        found = [path for name, (path, _) in self._logs().items() if name.startswith((typed, f"session-{typed}"))]
        if typed and len(found) > 1:
            raise LogError(f"{len(found)} sessions have an id that starts with {session_id!r}. Give more of it.")
        if not (typed and found and os.path.isfile(found[0])):
            raise LogError(f"There is no session {session_id!r}. `dsh-tui sessions list` shows the ids.")
        return Path(found[0])

    def _is_dshs(self, path: Path) -> bool:
        return path.is_relative_to(self._home.root / "sessions")

    def _logs(self) -> dict[str, tuple[str, str]]:
        logs, folder = dict[str, tuple[str, str]](), str(self._home.sessions)
        with suppress(OSError):
            logs = {name: (f"{folder}/{name}/{FILE_NAME}", "dsh-tui") for name in os.listdir(folder)}
        for name, path in dsh_home.logs(self._home.root):
            if name not in logs:
                logs[name] = path, "dsh"
            elif dsh_home.has_gone_on(Path(path), self._home.sessions):
                logs[_IN_DSH + name] = path, "dsh"
        return logs

    def _stage(self, archive: Archive, folder: Path, workspace: Path | None) -> Session:
        lines = upgraded(archive.log)
        header = read_header(next(lines), archive.log.name)
        logged_id = header.id
        if not _USABLE_ID.fullmatch(header.id) or (self._home.sessions / header.id).exists():
            header.id = f"session-{new_id()}"
        header.cwd = str(workspace or _workspace_for(header.cwd))
        header.origin, header.delegation_depth = None, 0
        main = chain([msgspec.json.encode(header) + b"\n"], lines)
        bundle.write_folder(folder, chain([(FILE_NAME, main)], bundle.members(archive)))
        log = Log(folder / FILE_NAME)
        session = load(on_disk(log.path).lines(), log)  # first, since opening it mends an end that was cut off
        log.open()
        try:
            close_open_work(session, CRASHED)
            subagents.add_catalogue(session, logged_id, archive)
            subagents.add_spending(session, archive)
            _disarm(session)
            log.sync()
        finally:
            log.close()
        return session


def _image_in(path: Path, digest: str) -> bytes | None:
    with suppress(LogError, KeyError), open_archive(path) as archive:
        return archive.media[digest].read()
    return None


def _workspace_for(logged: str) -> Path:
    """The workspace is the write boundary, so a file from elsewhere may not name the home folder or one above it."""
    usable = (
        os.path.isabs(logged)
        and os.path.isdir(logged)
        and not Path.home().resolve().is_relative_to(Path(logged).resolve())
    )
    return Path(logged).resolve() if usable else Path.cwd()


def _disarm(session: Session) -> None:
    """A log from elsewhere brings its history, and none of its permissions or waiting messages."""
    session.append(ev.Imported())
    for queue, waiting in session.state.inbox.items():
        if waiting:
            session.append(ev.InboxSpliced(queue, 0, [], len(waiting)))


STORE = Key[Store]("store")
