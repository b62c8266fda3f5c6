import json
import os
import subprocess
import sys
import zipfile
from html.parser import HTMLParser
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from support import logs
from support.model import KEY, Reply, Tokens, bash, call

from dsh_core.session import codec, events
from dsh_core.session.exchange.archive import zstd
from dsh_core.session.messages import user_message

REAL_DSH = os.environ.get("DSH_TUI_REAL_DSH")
STORED_KEY = "sk-stored-made-up-1111111111"
NASTY = "</pre><script>alert(1)</script><img src=x onerror=alert(1)> ![x](http://a/b) ``` \x1b[2J"


@pytest.fixture
async def session(agent, model, home):
    """The id of a finished session that holds two keys, markup and Chinese."""
    model.will(bash(f"cat <<'END'\n{NASTY}\nEND\nexit 1"), call("write", file_path="a.txt", content=f"{NASTY}\n"))
    model.will(Reply(f"修复了严重程度 ÁRBOL {NASTY} {STORED_KEY}", tokens=Tokens(5000, 1024, 40)))
    await agent.run(f"{NASTY} Use {KEY} or {STORED_KEY}")
    await agent.close()
    (home / ".credentials.yaml").write_text(f"version: 1\nrefs: {{LOCAL_API_KEY: {STORED_KEY}}}")
    return agent.session.id


@pytest.fixture
def log(session, home):
    return home / "tui/sessions" / session / "session.jsonl"


def stats(cli, source):
    done = cli("sessions", "stats", source, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("form", ["zip", "jsonl", "md", "html"])
def test_no_export_holds_a_key(cli, session, tmp_path, form):
    cli("sessions", "export", session, "-o", path := tmp_path / f"out.{form}")
    content = zipfile.ZipFile(path).read("session.jsonl") if form == "zip" else path.read_bytes()
    assert KEY.encode() not in content and STORED_KEY.encode() not in content and "修复".encode() in content


def test_text_stays_text_in_the_page_and_in_markdown(cli, session, tmp_path):
    def tags(html):
        found, parser = set(), HTMLParser()
        parser.handle_starttag = lambda tag, attributes: found.add(tag)
        parser.feed(html)
        return found

    for form in ("html", "md"):
        cli("sessions", "export", session, "-o", tmp_path / f"out.{form}")
    page, rendered = (tmp_path / "out.html").read_text(), MarkdownIt().render((tmp_path / "out.md").read_text())
    for html in (page, rendered):
        assert "&lt;script&gt;" in html and "\x1b" not in html and not tags(html) & {"script", "img"}


def test_an_export_imports_with_the_same_figures_and_continues(cli, session, model, tmp_path, outside):
    cli("sessions", "export", session, "-o", path := tmp_path / "out.zip")
    other = {"DSH_HOME": str(tmp_path / "other-home")}
    assert cli("sessions", "import", path, **other).stdout == f"{session}\n"
    assert json.loads(cli("sessions", "stats", session, "--json", **other).stdout) == stats(cli, session)
    model.will("Going on.")
    assert cli("run", "--resume", session, "more", **other).stdout == "Going on.\n"
    assert cli("sessions", "import", path).stdout.strip() != session, "the one that is there is left alone"


def test_an_import_brings_no_permission_and_no_waiting_message(cli, log, model, tmp_path, workspace):
    header, *lines = log.read_text().splitlines()
    waiting = logs.of_type(log, "agent/inbox/spliced")[0]
    extra = [("permission/preset", {"preset": "danger-full-access"}), ("agent/inbox/spliced", waiting)]
    lines += [
        json.dumps({"type": kind, "seq": len(lines) + n, "time": 1, "data": data})
        for n, (kind, data) in enumerate(extra)
    ]
    (path := tmp_path / "theirs.jsonl").write_text("\n".join([json.dumps(json.loads(header) | {"cwd": "/"}), *lines]))
    imported = json.loads(cli("sessions", "import", path, "--json").stdout)
    model.will("Fine.")
    cli("run", "--resume", imported["id"], "mine")
    assert (imported["workspace"], model.requests[-1].last) == (str(workspace), "mine")
    assert "danger-full-access" not in model.requests[-1].text


def test_a_log_reads_the_same_however_it_was_saved(cli, log, tmp_path):
    whole, clean = log.read_bytes(), stats(cli, log)
    (tmp_path / "windows.jsonl").write_bytes(b"\xef\xbb\xbf" + whole.replace(b"\n", b"\r\n") + b"\r\n")
    (tmp_path / "packed").write_bytes(b"".join(map(zstd().compress, whole.splitlines(keepends=True))))
    with zipfile.ZipFile(tmp_path / "again.zip", "w") as zipped:
        zipped.writestr("folder/session.v4.jsonl", whole)
    assert [stats(cli, tmp_path / name) for name in ("windows.jsonl", "packed", "again.zip")] == [clean] * 3


def test_a_cut_off_log_is_read_as_far_as_it_goes_and_says_so(cli, log, tmp_path):
    whole = log.read_bytes()
    for content in (whole[:-20], b"".join(map(zstd().compress, whole.splitlines(keepends=True)))[:-20]):
        (path := tmp_path / "cut").write_bytes(content)
        done = cli("sessions", "stats", path, "--json")
        assert (json.loads(done.stdout)["steps"], "cut off" in done.stderr) == (3, True)
        done = cli("sessions", "import", path)
        assert "cut off" in done.stderr and stats(cli, done.stdout.strip())["steps"] == 3


def test_a_wrong_file_gets_a_clear_message(cli, log, tmp_path):
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w") as zipped:
        zipped.writestr("session.jsonl", log.read_bytes())
        zipped.filelist[0].file_size = 5 << 30
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as zipped:
        zipped.writestr("notes.txt", "hello")
    files = {
        "notes.txt": (b"hello\n", "not a session log"),
        "empty.jsonl": (b"", "not a session log"),
        "newer.jsonl": (b'{"type":"session","version":5}\n', "Upgrade"),
        "cut.zip": ((tmp_path / "other.zip").read_bytes()[:50], "cut off"),
        "endless.zst": (zstd().compress(bytes(1 << 20)) * 2000, "beyond the limits"),
        "other.zip": (None, "no session.jsonl"),
        "bomb.zip": (None, "beyond the limits"),
        "missing.zip": (None, "There is no file"),
    }
    for name, (content, words) in files.items():
        if content is not None:
            (tmp_path / name).write_bytes(content)
        done = cli("sessions", "import", tmp_path / name)
        assert (done.returncode, words in done.stderr, "Traceback" in done.stderr) == (1, True, False), done.stderr
    assert len(list(log.parents[1].iterdir())) == 1 and not list(log.parents[2].glob("import-*"))


def test_an_export_never_replaces_a_log(cli, session, log):
    before = log.read_bytes()
    assert cli("sessions", "export", session, "-o", log).returncode == 2
    assert log.read_bytes() == before


@pytest.mark.parametrize(
    ("words", "found"),
    [(["严重"], True), (["árbol", "修复"], True), (["ALERT(1)"], True), (["turn"], False), (["严重", "absent"], False)],
)
def test_search_looks_in_the_contents_and_not_in_the_logs_own_keys(cli, session, words, found):
    hits = json.loads(cli("sessions", "search", *words, "--json").stdout)
    assert [hit["id"] for hit in hits] == [session] * found
    assert all(words[0].lower() in hit["excerpt"].lower() for hit in hits)


def test_the_example_script_reads_a_session(cli, session):
    script = Path(__file__).parents[2] / "examples/slowest_calls.py"
    output = cli(script, session, program=sys.executable).stdout
    assert "bash failed" in output and "'failed': 1" in output


def test_a_hand_over_warns_and_has_dshs_framing(cli, session, home, tmp_path):
    done = cli("sessions", "export", session, "--to-dsh")
    [path] = home.glob(f"sessions/--*project--/{session}/session.v4.jsonl.zstd")
    assert "uploads" in done.stderr and path.stat().st_mode & 0o077 == 0
    assert zstd().ZstdDecompressor().decompress(path.read_bytes()).count(b"\n") == 1, "the first frame is the header"
    (plain := tmp_path / "plain").write_bytes(zstd().decompress(path.read_bytes()))
    logs.check(plain)
    assert b"tui/" not in plain.read_bytes() and KEY.encode() not in plain.read_bytes()


def test_what_dsh_adds_after_a_hand_over_or_a_copy_is_listed_found_and_continued(cli, session, model, home):
    def ids(*command):
        return {entry["id"] for entry in json.loads(cli("sessions", *command, "--json").stdout)}

    cli("sessions", "export", session, "--to-dsh")
    [path], ours = home.glob("sessions/*/*/*.zstd"), {session}
    for seq, words in enumerate(("first addition", "second addition"), 1000):
        assert ids("list") == ours
        path.write_bytes(path.read_bytes() + zstd().compress(codec.encode(events.Event(seq, 1, user_message(words)))))
        assert ids("search", words) == {f"dsh-{session}"} == ids("list") - ours
        model.will("Going on.")
        assert cli("run", "--resume", f"dsh-{session}", "go").returncode == 0 and words in model.requests[-1].text
        ours |= ids("search", words)
    assert ids("list") == ours and len(ours) == 3


def test_real_dsh_resumes_a_session_of_ours(cli, session, model, workspace):
    if not REAL_DSH:
        pytest.skip("DSH_TUI_REAL_DSH does not name dsh 0.2")
    model.will("Second answer.", "Third answer.", "From dsh.")
    for task in ("second", "/compact", "third"):
        cli("run", "--resume", session, task)
    cli("sessions", "export", session, "--to-dsh")

    model.strict = False  # dsh adds fields of its own
    variables = os.environ | {"DEEPSEEK_BASE_URL": f"{model.url}/anthropic", "DSH_TELEMETRY_DISABLED": "1"}
    command = [REAL_DSH, "--profile", "headless", "--session-id", session, "fourth"]
    done = subprocess.run(
        command, cwd=workspace, env=variables, capture_output=True, text=True, timeout=60, check=False
    )
    assert done.stdout.strip() == "From dsh.", done.stderr
    assert all(words in model.requests[-1].raw.decode() for words in (model.summary, "Third answer.", "fourth"))
    assert f"dsh-{session}" in cli("sessions", "search", "fourth").stdout
