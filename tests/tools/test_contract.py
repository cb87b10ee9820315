"""What holds for every tool in the registry.

A tool whose writer needs more than an empty root has `tests/tools/<package>/ready.py` with
`ready(home, workspace, cli)`, which makes the store as the tool's first run in `workspace` would.
"""

import importlib
import json
import stat
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import segue
from segue.history.reading import messages
from segue.history.stores import Found
from segue.tools.reader import Reading, StartOver
from segue.tools.registry import ENTRIES, tool_named
from tests.support import FIXTURES, ClaudeFile, outline, picture, recorded, rich_conversation, snapshot, texts

ALL = [entry.name for entry in ENTRIES]
WRITABLE = [entry.name for entry in ENTRIES if entry.writing != "none"]
RECORDED = sorted((path.parent.name, path.name) for path in FIXTURES.glob("*/*") if path.parent.name in ALL)


@pytest.fixture(params=WRITABLE)
def target(request, home, workspace, cli):
    package = request.param.replace("-", "_")
    if Path(__file__).with_name(package).joinpath("ready.py").exists():
        importlib.import_module(f"tests.tools.{package}.ready").ready(home, workspace, cli)
    else:
        tool_named(request.param).store.root.mkdir(parents=True, exist_ok=True)
    return request.param


def listed(tool):
    return {row.id: row for row in segue.list_conversations(tool=tool, limit=0).conversations}


@pytest.mark.parametrize("name", ALL)
def test_an_absent_store_is_empty_and_stays_absent(name, home):
    problems = []
    assert list(tool_named(name).store.scan(problems)) == problems == []
    assert not tool_named(name).store.exists()
    assert list(home.iterdir()) == []


def test_scanning_loads_no_heavy_library():
    script = "import sys, segue.tools.registry as r; [list(t.store.scan([])) for t in r.all_tools().values()]"
    loaded = subprocess.check_output([sys.executable, "-c", f"{script}; print(*sys.modules)"], text=True).split()
    assert not {"msgspec", "dataclasses", "subprocess", "hashlib", "uuid"} & set(loaded)


@pytest.mark.parametrize(("tool", "scenario"), RECORDED)
def test_a_recorded_store_reads_without_being_changed(tool, scenario, home):
    recorded(tool, scenario, home)
    source = tool_named(tool)
    before = snapshot(source.store.root)
    listing = segue.list_conversations(tool=tool, subagents=True)
    assert listing.conversations
    assert not listing.failures
    for row in listing.conversations:
        conversation = segue.read(row.id, tool=tool)
        assert (conversation.skipped, conversation.workspace) == ({}, "/home/dev/project")
        assert texts(conversation.messages)
        found, reading = Found(source, source.store.locate(row.id)), Reading()
        marked = [(reading.position, message) for message in messages(found, reading)]
        for number, (position, _) in enumerate(marked):
            with suppress(StartOver):
                if position:
                    assert outline(messages(found, Reading(position))) == outline(each for _, each in marked[number:])
    assert snapshot(source.store.root) == before


def test_a_copy_holds_the_conversation_and_is_made_once(target, workspace):
    source = rich_conversation(workspace)
    original = source.path.read_bytes()
    made = segue.copy(source.id, target)

    assert (made.tool, made.workspace, made.reused) == (target, str(workspace), False)
    assert made.id != source.id
    row = listed(target)[made.id]
    assert (row.workspace, row.copied_from) == (str(workspace), ("claude", source.id))
    hop = "[hop 1] " if target == "claude" else ""  # a copy in its source's own tool can be told from the source
    assert row.title == f"{hop}Fix the heron total, café 项目"
    flat = json.dumps(outline(segue.read(made.id, tool=target).messages))
    words = ["Fix the heron", "Looking at both", "pytest -q otter", "FAILED test_otter", "puma", "was updated"]
    words += ["VOLE-7", "ticket is open", "total is fixed", '"/etc/hosts looks wrong\\u2028too', "did not finish"]
    assert sorted(words, key=flat.index) == words
    assert "Private musing" not in flat
    assert {"text": 5, "tool_call": 5, "tool_result": 4}.items() <= made.fidelity.kept.items()

    again = segue.copy(source.id, target)
    assert (again.id, again.reused, again.stale, again.fidelity) == (made.id, True, False, made.fidelity)
    assert source.path.read_bytes() == original


def test_rollback_leaves_the_other_conversations(target, workspace):
    first, second = (ClaudeFile(workspace).turn(f"Question {number}") for number in (1, 2))
    kept = segue.copy(first.id, target)
    before = listed(target).keys()
    made = segue.copy(second.id, target)
    segue.rollback(made.id)
    assert listed(target).keys() == before
    assert texts(segue.read(kept.id).messages) == ["Question 1", "Done."]
    assert not segue.copy(second.id, target).reused


def test_a_failed_write_is_undone(target, workspace, monkeypatch):
    source = ClaudeFile(workspace).turn("Question")
    before = listed(target).keys()
    writer = type(tool_named(target).writer)
    write = writer.write

    def fail_at_the_end(self, draft):
        write(self, draft)
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(writer, "write", fail_at_the_end)
    with pytest.raises(segue.SegueError, match="No space left") as failure:
        segue.copy(source.id, target)
    assert failure.value.code == "write_failed"
    assert listed(target).keys() == before


def test_a_round_trip_nests_no_notes_and_loses_no_turn(target, workspace):
    source = ClaudeFile(workspace).turn("Forgotten").user("It was about herons.", isCompactSummary=True)
    source.turn("And otters?", "Those too.").user([picture()]).assistant("A red square.")
    there = segue.copy(source.id, target)
    back = segue.copy(there.id, "claude", tool=target)

    conversation = segue.read(back.id)
    assert [each[1:] for each in outline(conversation.messages)][:3] == [
        ("summary", "It was about herons."),
        ("text", "And otters?"),
        ("text", "Those too."),
    ]
    assert [role for role, _, _ in outline(conversation.messages)][3:] == ["user", "assistant"]
    assert segue.render(conversation).count("<segue-note>") == 1


def test_the_files_that_segue_makes_are_owner_only(target, workspace, home):
    source = ClaudeFile(workspace).turn("A secret about voles")
    before = snapshot(home)
    segue.copy(source.id, target)
    for path, data in snapshot(home).items():
        if path not in before and (b"voles" in data or "segue" in path.relative_to(home).parts):
            assert stat.S_IMODE(path.stat().st_mode) == 0o600, path
