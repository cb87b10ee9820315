"""The filters of `list` and `search`. Each case is asked of both, which must agree."""

import json
from datetime import UTC, datetime

import pytest

import segue
from segue.history import facet_cache
from segue.history.index import database
from tests.support import ClaudeFile, answer, call, run, run_json


def chosen(**filters):
    listed = {row.id for row in segue.list_conversations(**filters).conversations}
    assert listed == {hit.id for hit in segue.search("herons", **filters).hits}
    return listed


def reply_from(file, model):
    message = {"id": f"msg_{model}", "role": "assistant", "model": model, "content": [{"type": "text", "text": "Yes."}]}
    return file.record("assistant", message=message)


@pytest.fixture
def april(project):
    file = ClaudeFile(project, id="april", at=datetime(2026, 4, 15, tzinfo=UTC))
    file.user("Count the herons in the cart", gitBranch="main")
    file.assistant(call("1", "Edit", file_path=f"{project}/src/main.py", old_string="a", new_string="b"))
    file.user([answer("1", "updated")]).user("Go on", gitBranch="fix/cart")
    return reply_from(file, "Claude-Opus-4")


@pytest.fixture
def may(project):
    file = ClaudeFile(project, id="may", at=datetime(2026, 5, 15, tzinfo=UTC))
    file.user("Count the herons, not src/main.py", gitBranch="main")
    file.assistant(call("1", "Read", file_path="app.py")).user([answer("1", "an otter swims")])
    return reply_from(file, "claude-haiku-4")


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"until": "2026-04"}, {"april"}),
        ({"since": "2026-05", "until": "2026"}, {"may"}),
        ({"branch": "main"}, {"april", "may"}),
        ({"branch": "fix/cart"}, {"april"}),
        ({"branch": "cart"}, set()),
        ({"file": "src/main.py"}, {"april"}),
        ({"file": "./src/"}, {"april"}),
        ({"file": "main.py"}, {"april"}),
        ({"file": "ain.py"}, set()),
        ({"file": "app.py"}, {"may"}),
        ({"model": "OPUS"}, {"april"}),
        ({"model": "opus", "file": "app.py"}, set()),
        ({"without": ["otter"]}, {"april"}),
        ({"without": "otter"}, {"april"}),
        ({"without": ["ott*", "cart"]}, set()),
        ({"without": ['"swims otter"']}, {"april", "may"}),
        ({"cwd": "src"}, {"april", "may"}),
        ({"cwd": "no-such-project"}, set()),
    ],
)
def test_filters(april, may, filters, expected):
    assert chosen(**filters) == expected


def test_a_deleted_workspace_can_still_be_named(april, project):
    gone = ClaudeFile(project / "gone").turn("herons")
    assert chosen(cwd="gone") == {gone.id}


def test_the_cache_is_filled_on_demand_and_follows_changes(april, may, monkeypatch):
    cache = database.folder() / "facets.db"
    chosen(until="2026")
    assert not cache.exists()
    assert chosen(branch="later") == set()
    assert b"main" not in cache.read_bytes()

    read_ids = []
    read = facet_cache._read
    monkeypatch.setattr(facet_cache, "_read", lambda found: read_ids.append(found.ref.id) or read(found))
    may.user("More", gitBranch="later")
    assert chosen(branch="later") == {"may"}
    assert read_ids == ["may"]

    cache.write_bytes(b"damaged" * 1000)
    assert chosen(branch="fix/cart") == {"april"}


def test_copilot_branch_changes(home, project):
    folder = home / ".copilot/session-state/0b8f6f3e-0000-4000-8000-000000000001"
    folder.mkdir(parents=True)
    events = [
        ("session.start", {"sessionId": folder.name, "context": {"cwd": str(project), "branch": "first"}}),
        ("user.message", {"content": "herons"}),
        ("session.context_changed", {"cwd": str(project), "branch": "second"}),
        ("session.resume", {"context": {"cwd": str(project), "branch": "third"}}),
    ]
    lines = [json.dumps({"type": kind, "data": data, "timestamp": "2026-04-01T00:00:00Z"}) for kind, data in events]
    (folder / "events.jsonl").write_text("\n".join(lines) + "\n")
    assert chosen(branch="first") == chosen(branch="second") == chosen(branch="third") == {folder.name}


def test_flags(april, may):
    flags = ["--until", "2026-05", "--branch", "main", "--model", "claude", "--not", "wolf", "--not", "otter"]
    assert [row["id"] for row in run_json("list", *flags)["conversations"]] == ["april"]
    assert [hit["id"] for hit in run_json("search", "herons", "--file", "app.py")["hits"]] == ["may"]


@pytest.mark.parametrize("flag", ["--cwd", "--branch", "--file", "--model", "--until"])
def test_an_empty_filter_is_refused(flag):
    done = run("list", flag, "")
    assert (done.returncode, done.stdout) == (2, "")


def test_the_archive_keeps_every_branch_and_scrubs_it(april, home):
    token = "ghp_" + "aB3dE6gH9" * 4
    april.user("Once more", gitBranch=f"try/{token}")
    segue.archive_init()
    segue.archive_push(april.id)
    april.path.unlink()
    assert [hit.id for hit in segue.search("herons", branch="fix/cart").hits] == ["april"]
    assert segue.search("herons", branch=f"try/{token}").hits == []
