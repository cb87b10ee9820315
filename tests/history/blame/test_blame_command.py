"""The command, the MCP tool, the export and the cache."""

import asyncio
import json
import sqlite3
import subprocess
import sys

import pytest
from mcp import Client

import segue
from segue.core.paths import cache_dir
from segue.history.blame import cache
from segue.mcp_server.server import build
from tests.history.blame.scene import SHIPPING, TOTAL, Agent, commit, runs
from tests.support import run, run_json, snapshot

SECRET = "ghp_" + "a1B2" * 9


@pytest.fixture
def agent(repository):
    agent = Agent(repository, f"Add the \x1b]0;x\x07total, with {SECRET}").write("cart.py", TOTAL)
    commit(repository, files={"cart.py": TOTAL + SHIPPING})
    return agent


def test_the_command_shows_redacted_prompts_and_writes_nothing_to_git(repository, agent):
    before = snapshot(repository)
    commit_id = segue.blame_commit("HEAD").commit
    short = agent.id[-12:]
    row, prompt, unknown = run("blame", "cart.py", "-L", "2,+3").stdout.splitlines()
    assert row.split() == f"2-3 {commit_id[:10]} claude {short} edit segue show {short} --at 1".split()
    assert prompt.startswith("    > Add the ␛]0;xtotal, with <REDACTED")
    assert unknown.split() == ["4", commit_id[:10], "unknown"]

    assert f"claude {short}, 3 lines: its edit to this file" in run("blame", "--commit", "HEAD").stdout
    (credit,) = run_json("blame", "--commit", commit_id[:6])["conversations"]
    assert [credit[key] for key in ("tool", "id", "message", "lines", "rule")] == ["claude", agent.id, 1, 3, "edit"]
    assert SECRET not in json.dumps(credit)
    assert snapshot(repository) == before


def test_a_secret_at_the_cut_of_a_long_prompt_is_redacted(repository):
    Agent(repository, "word " * 57 + SECRET).write("cart.py", TOTAL)
    commit(repository, files={"cart.py": TOTAL})
    assert "ghp_" not in segue.blame("cart.py").runs[0].conversation.prompt


def test_agent_trace(repository, agent):
    conversation = {
        "url": f"segue:claude/{agent.id}",
        "contributor": {"type": "ai"},
        "ranges": [{"start_line": 1, "end_line": 3}],
    }
    for words in (["cart.py"], ["--commit", "HEAD"]):
        record = json.loads(run("blame", *words, "--format", "agent-trace").stdout)
        assert record["files"] == [{"path": "cart.py", "conversations": [conversation]}]
        assert record["vcs"] == {"type": "git", "revision": segue.blame_commit("HEAD").commit}
    (repository / "cart.py").write_text(f"\n{TOTAL}")
    assert "vcs" not in segue.agent_trace(segue.blame("cart.py"))


def test_the_mcp_tool(repository, agent):
    async def ask(**arguments):
        async with Client(build("claude")) as client:
            text = (await client.call_tool("blame", arguments)).content[0].text
        assert SECRET not in text
        return json.loads(text.split("\n")[2])

    first, second = asyncio.run(ask(file="cart.py", start=2, cwd=str(repository)))["runs"]
    assert (first["start"], first["conversation"]["id"], second["end"]) == (2, agent.id, 6)
    assert asyncio.run(ask(commit="HEAD"))["conversations"][0]["id"] == agent.id


@pytest.mark.parametrize(
    ("path", "options", "code", "words"),
    [
        ("missing.py", {}, "not_found", "is not a file"),
        (".", {}, "usage", "is a folder"),
        ("../outside.py", {}, "invalid_workspace", "not in a git repository"),
        ("README.md", {"lines": (2, 3)}, "usage", "has only 1 line"),
        ("README.md", {"lines": (0, 3)}, "usage", "not a range"),
        ("README.md", {"commit": "--all"}, "not_found", "is not a commit"),
        ("wide.txt", {"commit": "HEAD"}, "not_found", "has no file"),
        ("wide.txt", {}, "usage", "UTF-16"),
        ("huge.txt", {}, "too_large", "5 MB"),
    ],
)
def test_bad_input_names_its_cause(repository, path, options, code, words):
    (repository / "wide.txt").write_text(TOTAL, encoding="utf-16")
    (repository / "huge.txt").write_text("x" * 5_000_001 if path == "huge.txt" else "")
    with pytest.raises(segue.SegueError, match=words) as raised:
        segue.blame(path, **options)
    assert raised.value.code == code


@pytest.mark.parametrize(("typed", "lines"), [("5,", (5, 6)), (",2", (1, 2)), ("1-2", (1, 2))])
def test_a_range_may_be_open_as_in_git(repository, agent, typed, lines):
    (only_run,) = run_json("blame", "cart.py", "-L", typed)["runs"]
    assert (only_run["start"], only_run["end"]) == lines


@pytest.mark.parametrize(
    "words", [[], ["--commit", "HEAD", "-L", "1"], ["README.md", "-L", "one"], ["README.md", "-L", "1", "-L", "1"]]
)
def test_bad_flags(repository, words):
    assert run_json("blame", *words, status=2)["code"] == "usage"


def test_an_empty_file_has_no_runs(repository):
    commit(repository, files={"cart.py": ""})
    assert runs() == []


def test_the_cache_holds_no_text_and_forgets_what_the_store_forgets(repository, agent):
    assert runs()[0][2] == agent.id
    stored = b"".join(snapshot(cache_dir()).values())
    assert [text for text in (b"subtotal", b"cart.py", b"Add the", b"ghp_") if text in stored] == []

    agent.path.write_text(agent.path.read_text().replace("Add the", "Masked:"))
    assert segue.blame("cart.py").runs[0].conversation.prompt.startswith("Masked:")
    agent.path.unlink()
    assert runs() == [(1, 6, None, None)]
    database = sqlite3.connect(cache_dir() / "index/blame.db")
    assert [database.execute(f"SELECT * FROM {table}").fetchall() for table in ("files", "events", "keys")] == [[]] * 3
    database.close()


def test_only_a_changed_conversation_is_read_again(repository, agent, monkeypatch):
    later = Agent(repository)
    runs()
    later.write("cart.py", SHIPPING)
    read_ids = []
    read = cache._read
    monkeypatch.setattr(cache, "_read", lambda found: read_ids.append(found.ref.id) or read(found))
    assert (runs()[1], read_ids) == ((4, 6, later.id, "edit"), [later.id])


def test_a_damaged_or_unwritable_cache_gives_the_same_answer(repository, agent, monkeypatch):
    expected = runs()
    (cache_dir() / "index/blame.db").write_bytes(b"not a database" * 100)
    assert runs() == expected
    monkeypatch.setenv("XDG_CACHE_HOME", str(repository / "README.md"))
    assert runs() == expected


def test_an_unreadable_conversation_is_reported_and_hides_no_other(repository, agent):
    agent.path.with_stem("00000000-0000-4000-8000-000000000000").write_bytes(b"\xff{not json\n")
    blamed = segue.blame("cart.py")
    assert (blamed.runs[0].conversation.id, [one.code for one in blamed.failures]) == (agent.id, ["unreadable"])


def test_other_commands_do_not_import_blame():
    script = "import sys, segue.cli.search, segue.cli.list, segue.cli.show, segue.cli.usage; print(*sys.modules)"
    assert "blame" not in subprocess.check_output([sys.executable, "-c", script], text=True)
