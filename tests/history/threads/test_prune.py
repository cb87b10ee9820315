"""Pruning removes superseded copies, and loses nothing."""

import json
import os
import signal
import subprocess
import sys

import pytest

import segue
from segue.history.threads import prune as pruning
from segue.history.threads import saving
from segue.history.threads.pruned import pruned_dir
from tests.support import ClaudeFile, prompts, run, snapshot

EVERY_PROMPT = ["herons", "otters", "voles", "newts"]


@pytest.fixture
def thread(desk):
    """The ids of an original, two superseded copies and the current copy."""
    return [
        desk.start("herons").id,
        desk.hop("codex", "otters"),
        desk.hop("claude", "voles"),
        desk.hop("codex", "newts"),
    ]


def listed():
    return {row.id for row in segue.list_conversations().conversations}


def reasons(result):
    return {copy.id: copy.reason for copy in result.kept}


def test_the_preview_changes_nothing(thread, home):
    before = snapshot(home)
    assert [copy.id for copy in segue.prune().removed] == thread[1:3]
    assert snapshot(home) == before
    assert "Would save and remove 2 superseded copies" in run("prune").stdout
    assert [copy.id for copy in segue.prune(tool="claude").removed] == [thread[2]]
    assert segue.prune(cwd=home).removed == []


def test_a_pruned_thread_is_whole_searchable_and_can_go_on(thread):
    whole = segue.read_thread(thread[0]).messages
    segue.prune(apply=True)
    assert listed() == {thread[0], thread[3]}
    assert [row.superseded for row in segue.list_conversations().conversations] == [False, True]
    assert segue.read_thread(thread[0]).messages == whole
    assert {path.stat().st_mode & 0o777 for path in pruned_dir().iterdir()} == {0o600}

    (hit,) = segue.search("otters").hits
    assert (hit.tool, hit.id) == ("codex", thread[1])
    assert "otters" in run("show", hit.id, "--at", hit.message).stdout
    assert segue.resume(hit.id).id == thread[3]
    assert prompts(segue.read(segue.carry("pi").id)) == EVERY_PROMPT


def test_a_new_copy_never_takes_a_pruned_copy_s_id(thread):
    segue.prune(apply=True)
    again = segue.copy(thread[0], "codex")
    assert again.id != thread[1]
    assert segue.copy(thread[0], "codex").id == again.id
    assert prompts(segue.read_thread(thread[3])) == EVERY_PROMPT


def test_a_thread_comes_back_from_the_pruned_copies_if_its_last_copy_is_deleted(thread, desk):
    segue.prune(apply=True)
    desk.path(thread[3]).unlink()
    resumed = segue.resume(thread[0])
    assert resumed.id in listed()
    assert prompts(segue.read(resumed.id)) == EVERY_PROMPT[:3]


@pytest.mark.parametrize(
    "moment",
    [
        "os.fsync",
        "segue.history.threads.saving._reads_the_same",
        "segue.tools.codex.picker.forget",
        "segue.tools.claude.writer.shutil.rmtree",
    ],
)
def test_a_kill_loses_nothing_and_the_next_prune_finishes(thread, moment):
    script = f"""
import os, segue, unittest.mock as mock
mock.patch({moment!r}, lambda *_, **__: os.kill(os.getpid(), 9)).start()
segue.prune(apply=True)"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert prompts(segue.read_thread(thread[0])) == EVERY_PROMPT
    assert segue.prune(apply=True).kept == []
    assert listed() == {thread[0], thread[3]}
    assert prompts(segue.read_thread(thread[0])) == EVERY_PROMPT


def test_a_copy_stays_if_its_saved_form_reads_back_wrong(thread, monkeypatch):
    write = saving.write_atomically
    monkeypatch.setattr(saving, "write_atomically", lambda path, lines: write(path, list(lines)[:-1]))
    assert set(reasons(segue.prune(apply=True))) == set(thread[1:3])
    assert listed() == set(thread)


def test_a_copy_stays_if_it_changes_while_it_is_saved(thread, desk, monkeypatch):
    def save_and_then_type(found):
        saving.save(found)
        desk.say(found.ref.id, "just in time")

    monkeypatch.setattr(pruning, "save", save_and_then_type)
    assert "changed" in reasons(segue.prune(tool="codex", apply=True))[thread[1]]


def test_a_copy_with_damaged_records_stays(thread, desk):
    with desk.path(thread[1]).open("a") as file:
        file.write("{half a record\n")
    assert "cannot read" in reasons(segue.prune(apply=True))[thread[1]]


def test_a_copy_with_turns_that_no_later_copy_has_stays(thread, desk):
    desk.say(thread[1], "on the side")
    assert [copy.id for copy in segue.prune(apply=True).removed] == [thread[2]]


def test_an_open_copy_stays(thread, home):
    (home / ".claude/sessions").mkdir()
    (home / ".claude/sessions/1.json").write_text(json.dumps({"pid": os.getpid(), "sessionId": thread[2]}))
    assert reasons(segue.prune(apply=True)) == {thread[2]: "It is open in Claude Code."}
    assert thread[2] in listed()


def test_a_copy_stays_while_a_tool_that_marks_nothing_runs_in_its_workspace(desk, workspace):
    desk.start("one")
    in_pi = segue.carry("pi").id
    desk.hop("codex", "two")
    with subprocess.Popen(["pi"], executable="cat", stdin=subprocess.PIPE, cwd=workspace):
        assert "may be running" in reasons(segue.prune(apply=True))[in_pi]
    assert [copy.id for copy in segue.prune(apply=True).removed] == [in_pi]


def test_a_copy_s_sub_agents_are_saved_and_deleted_with_it(thread, desk, workspace):
    subagent = ClaudeFile(workspace, id=thread[2], root=workspace / "elsewhere")
    subagent.path = desk.path(thread[2]).with_suffix("") / "subagents/agent-1.jsonl"
    subagent.path.parent.mkdir(parents=True)
    subagent.user("Look for badgers", isSidechain=True).assistant("No badgers.", isSidechain=True)
    segue.prune(apply=True)
    assert not subagent.path.exists()
    assert [hit.parent for hit in segue.search("badgers").hits] == [thread[2]]

    segue.rollback(thread[2], force=True)
    assert segue.search("badgers").hits == []


def test_rollback_deletes_a_pruned_copy_only_with_force(thread):
    segue.prune(apply=True)
    with pytest.raises(segue.SegueError, match="gained turns"):
        segue.rollback(thread[1])
    segue.rollback(thread[1], force=True)
    assert len(list(pruned_dir().iterdir())) == 1
    assert prompts(segue.read_thread(thread[0])) == EVERY_PROMPT
