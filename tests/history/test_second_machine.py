"""Listing and resuming conversations that are only in the archive."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import segue
from segue.history.live_search import Browser
from segue.picker import views
from tests.support import ClaudeFile, git, prompts, run, run_json


@pytest.fixture
def go_to(home, monkeypatch):
    """Move to a machine with its own home and its own clone of one repository. Returns the clone."""
    remote = home.parent / "remote.git"
    git(home, "init", "-q", "--bare", remote)

    def go_to(machine, user="Dev"):
        folder = home.with_name(machine)
        clone = folder / f"shop-{machine}"
        monkeypatch.setenv("HOME", str(folder))
        if not clone.exists():
            for path in (clone, folder / ".claude", folder / ".codex"):
                path.mkdir(parents=True)
            (folder / ".gitconfig").write_text(f"[user]\nname = {user}\n")
            git(clone, "init", "-q")
            git(clone, "remote", "add", "origin", "git@example.com:team/shop.git")
            segue.archive_init(str(remote))
        monkeypatch.chdir(clone)
        return clone

    return go_to


def push():
    segue.archive_push(confirm=True)


def first(question):
    return question.options[0]


def never(question):
    pytest.fail(f"asked: {question.text}")


def work_in(resumed, prompt, minutes_later):
    """Add a turn to a conversation of Claude Code, as the tool would."""
    (path,) = Path.home().glob(f".claude/projects/*/{resumed.id}.jsonl")
    at = datetime.now(UTC) + timedelta(minutes=minutes_later)
    file = ClaudeFile(resumed.workspace, id=resumed.id, at=at)
    file.path = path
    uuids = [line.partition('"uuid":')[2].split('"')[1] for line in path.read_text().splitlines() if '"uuid":' in line]
    file.last = uuids[-1]
    file.turn(prompt)


@pytest.fixture
def archived(go_to):
    """A conversation that the desktop has archived. The test begins on the laptop."""
    conversation = ClaudeFile(go_to("desktop")).turn("Count the herons")
    push()
    go_to("laptop")
    return conversation


def test_the_text_list_and_the_picker_mark_it_and_json_needs_a_flag(archived):
    assert "[archived] [by Dev] Count the herons" in run("list", "--here").stdout
    assert run_json("list")["conversations"] == segue.list_conversations().conversations == []
    (row,) = run_json("list", "--archived", "--tool", "claude")["conversations"]
    assert (row["id"], row["archived"]) == (archived.id, True)
    assert segue.list_conversations(archived=True, tool="gemini").conversations == []
    (item,) = Browser().items("", None, None, lambda: False)
    assert "[archived]" in views.row(item.about, []).plain


def test_a_project_without_an_origin_lists_its_deleted_conversations_here(home, monkeypatch):
    (home / "notes").mkdir()
    monkeypatch.chdir(home / "notes")
    conversation = ClaudeFile(home / "notes").turn("Count the herons")
    segue.archive_init()
    push()
    assert [row.archived for row in segue.list_conversations(archived=True).conversations] == [False]
    conversation.path.unlink()
    assert [row.archived for row in segue.list_conversations(archived=True, cwd=".").conversations] == [True]
    assert segue.resume(choose=first).workspace == str(home / "notes")


def test_no_command_chooses_it_unasked(archived):
    assert run_json("to", "codex", status=1)["code"] == "not_found"
    assert segue.copy_all("codex").copies == segue.usage().rows == []
    with pytest.raises(segue.SegueError, match="no conversation"):
        segue.resume(restore=False)  # as `open --continue` does
    error = run_json("resume", status=1)
    assert (error["code"], archived.id[-12:] in error["hint"]) == ("prompt_refused", True)
    assert segue.list_conversations().conversations == []


def test_restore_defaults_to_the_conversations_own_tool(archived):
    assert run_json("archive", "restore", archived.id)["tool"] == "claude"
    (Path.home() / ".claude").rename(Path.home() / "elsewhere")
    assert "--to TOOL" in run_json("archive", "restore", archived.id, status=1)["hint"]


def test_a_thread_goes_to_the_laptop_and_back(archived, go_to):
    go_to("desktop")
    archived.turn("And the otters")
    push()
    laptop = go_to("laptop")
    there = segue.resume(choose=first)
    assert (there.restored, there.tool, there.workspace) == (True, "claude", str(laptop))
    assert segue.resume(choose=never).id == segue.resume(archived.id, choose=never).id == there.id
    work_in(there, "And the voles", minutes_later=1)
    push()
    assert segue.resume(choose=never).warnings == []

    go_to("desktop")
    segue.archive_pull()
    unasked = segue.resume()
    assert (unasked.id, "newer turns" in unasked.warnings[0]) == (archived.id, True)
    assert segue.resume(choose=lambda question: question.options[1]).id == archived.id
    back = segue.resume(archived.id, choose=first)
    assert prompts(segue.read(back.id)) == ["Count the herons", "And the otters", "And the voles"]
    assert segue.resume(choose=never).id == segue.resume(archived.id, choose=never).id == back.id

    go_to("third")
    assert len(segue.list_conversations(archived=True, threads=True).conversations) == 1
    assert prompts(segue.read(segue.resume(archived.id).id))[-1] == "And the voles"


def test_a_restored_copy_that_has_fallen_behind_is_restored_again(archived, go_to):
    stale = segue.resume(archived.id)
    go_to("desktop")
    archived.turn("And the otters")
    push()
    go_to("laptop")
    fresh = segue.resume(choose=first)
    assert (fresh.id != stale.id, prompts(segue.read(fresh.id))[-1]) == (True, "And the otters")
    assert segue.resume(choose=never).id == fresh.id


def test_turns_on_both_machines_give_a_warning(archived, go_to):
    here = segue.resume(archived.id)
    work_in(here, "On the laptop", minutes_later=1)
    go_to("desktop")
    archived.turn("On the desktop")
    push()
    go_to("laptop")
    resumed = segue.resume(choose=never)
    assert (resumed.id, "also has turns in the archived" in resumed.warnings[0]) == (here.id, True)


def test_a_teammates_newer_conversation_does_not_displace_your_own(archived, go_to):
    teammate = go_to("teammate", user="Other")
    work_in(segue.resume(archived.id), "A teammate's turn", minutes_later=1)
    ClaudeFile(teammate, at=datetime.now(UTC)).turn("A teammate's own work")
    push()
    go_to("laptop")
    assert prompts(segue.read(segue.resume(choose=first).id)) == ["Count the herons"]
    assert segue.resume(choose=never).warnings == []


def test_offline_resume_uses_what_was_fetched_before_and_warns(archived, home):
    (home.parent / "remote.git").rename(home.parent / "away")
    resumed = segue.resume(archived.id)
    assert (resumed.restored, "could not be fetched" in resumed.warnings[0]) == (True, True)
