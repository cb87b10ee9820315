"""Automatic archiving. Most tests keep the background worker from starting, and push with `archive_auto_run`."""

import json
import os
import shutil
import time
from datetime import UTC, datetime, timedelta

import pytest

import segue
from segue.core import background
from segue.history.archive.auto import trigger, worker
from segue.history.archive.pushing import PastPushes, push
from segue.history.archive.repository import Repository
from segue.history.archive.setup import current
from segue.history.stores import find
from segue.hooks.dispatch import handle
from tests.rig.machine import end_processes, wait_until
from tests.support import ClaudeFile, git, run, run_json

SECRET = "ghp_" + "aB3dE6gH9" * 4


@pytest.fixture
def started(monkeypatch):
    """The workers that would have been started."""
    modules = []
    monkeypatch.setattr(background, "start_detached", lambda module, **_: modules.append(module))
    return modules


@pytest.fixture
def remote(home, project):
    path = home.parent / "remote.git"
    git(home, "init", "-q", "--bare", "--initial-branch=main", path)
    segue.archive_init(str(path))
    return path


def sent(remote):
    return git(remote, "log", "--all", "-p")


def hook(event, project):
    return handle("claude", event, json.dumps({"session_id": "one", "cwd": str(project)}).encode())


def history_checks():
    return [check for check in segue.doctor(["claude"]).checks if check.subject == "history"]


def test_the_end_hook_archives_in_the_background_and_catches_up(project, home):
    missed = ClaudeFile(home).turn("Missed before it was on")
    try:
        assert "private archive" in run("archive", "auto", "on").stdout
        wait_until(lambda: segue.archive_auto().succeeded_at, lambda: str(segue.archive_auto()))
        assert [entry.id for entry in segue.archive_list()] == [missed.id]

        ended = ClaudeFile(project).turn("Count the herons")
        done = run("hook", "claude", "SessionEnd", input=json.dumps({"session_id": ended.id, "cwd": str(project)}))
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
        wait_until(lambda: len(segue.archive_list()) == 2, lambda: str(segue.archive_auto()))
    finally:
        end_processes(home)


def test_an_end_always_starts_a_push_but_a_start_only_after_a_pause(project, started):
    hook("SessionEnd", project)
    assert started == []
    segue.archive_auto_on()
    hook("SessionStart", project)
    assert len(started) == 1
    os.utime(trigger.switch_file(), (0, 0))
    hook("SessionStart", project)
    hook("SessionEnd", project)
    assert len(started) == 3
    segue.archive_auto_off()
    hook("SessionEnd", project)
    assert len(started) == 3


def test_a_worker_that_cannot_start_does_not_fail_the_hook(project, started, monkeypatch):
    segue.archive_auto_on()
    monkeypatch.setattr(background, "start_detached", lambda *_, **__: 1 / 0)
    assert hook("SessionEnd", project) is None
    assert segue.status(offline=True).checkpoint


def test_a_remote_gets_only_approved_projects_and_always_scrubbed(project, remote, home, started):
    (project / "segue.toml").write_text(f'[archive]\nurl = "{remote}"\n')
    git(project, "worktree", "add", "-q", home / "feature")
    git(project, "init", "-q", "nested")
    git(home, "init", "-q", "other")
    for folder in (project / "src", home / "feature", project / ".claude/worktrees/removed"):
        ClaudeFile(folder).turn(f"Approved {SECRET}")
    git(project, "worktree", "add", "-q", home / "reused")
    shutil.rmtree(home / "reused")  # git still lists it, when another project takes its path
    git(home, "init", "-q", "reused")
    ClaudeFile(home / "reused").turn("Private")
    ClaudeFile(project / "gone/.claude/worktrees/removed").turn("Private")
    for folder in (project / "nested", project / "gone", home / "other", home):
        ClaudeFile(folder).turn("Private")

    assert not segue.archive_auto_on().covers_here
    assert not segue.archive_auto_on(confirm=lambda preview: False).covers_here
    assert (segue.archive_auto_run().entries, sent(remote)) == ([], "")
    assert history_checks()[0].status == "warn"

    assert segue.archive_auto_on(confirm=lambda preview: len(preview.entries) == 3).covers_here
    assert len(segue.archive_auto_run().entries) == 3
    assert [text in sent(remote) for text in ("Approved", "Private", SECRET)] == [True, False, False]


def test_a_yes_that_is_withdrawn_just_before_the_commit_stops_the_push(project, remote, started, monkeypatch):
    ClaudeFile(project).turn("Private")
    segue.archive_auto_on(confirm=True)
    locked = Repository.locked

    def withdraw_first(repository):
        monkeypatch.setattr(Repository, "locked", locked)
        segue.archive_auto_off(here=True)
        return locked(repository)

    def push_with_a_race(*arguments):
        monkeypatch.setattr(Repository, "locked", withdraw_first)
        return push(*arguments)

    monkeypatch.setattr("segue.history.archive.auto.attempt.push", push_with_a_race)
    with pytest.raises(segue.SegueError, match="withdrawn"):
        segue.archive_auto_run()
    assert (sent(remote), segue.archive_auto().waiting) == ("", 0)


def test_pushes_that_overlap_both_remember_what_they_pushed(project, remote):
    slow = ClaudeFile(project).turn("Count the herons")
    quick = ClaudeFile(project).turn("Count the otters")
    segue.archive_push(slow.id, confirm=lambda preview: bool(segue.archive_push(quick.id, confirm=True)))
    past = PastPushes(current())
    assert [past.is_archived(find(each.id)) for each in (slow, quick)] == [True, True]


def test_a_yes_holds_for_one_remote_and_one_origin(project, remote, home, started):
    segue.archive_auto_on(confirm=True)
    git(home, "init", "-q", "--bare", "second.git")
    assert "until you approve it" in run("archive", "init", home / "second.git").stderr
    assert not segue.archive_auto().covers_here
    segue.archive_init(str(remote))
    assert segue.archive_auto().covers_here
    git(project, "remote", "add", "origin", "git@example.com:another/project.git")
    assert not segue.archive_auto().covers_here


def test_a_repositorys_settings_cannot_turn_it_on(project, remote, started):
    (project / "segue.toml").write_text("[archive]\nauto = true\n")
    ClaudeFile(project).turn("Private")
    hook("SessionStart", project)
    assert (started, segue.archive_auto().enabled) == ([], False)
    assert run_json("archive", "auto", "run", status=2)["code"] == "usage"


def test_a_yes_in_a_repository_of_dotfiles_does_not_cover_the_whole_home(remote, home, started):
    git(home, "init", "-q")
    (home / "diary").mkdir()
    segue.archive_auto_on(confirm=True, cwd=home)
    assert (segue.archive_auto(cwd=home).covers_here, segue.archive_auto(cwd=home / "diary").covers_here) == (
        True,
        False,
    )
    assert not segue.archive_auto(cwd=home / ".cursor/worktrees/removed").covers_here


def test_offline_the_error_is_shown_and_the_worker_tries_again(project, remote, started, monkeypatch):
    conversation = ClaudeFile(project).turn("Count the herons")
    segue.archive_auto_on(confirm=True)
    away = remote.rename(remote.with_name("away"))
    seen = []

    def come_back_online(seconds, request):
        seen.extend([run("status", "--offline").stdout, history_checks()[0].detail])
        conversation.path.unlink()
        away.rename(remote)

    monkeypatch.setattr(worker, "SETTLE_SECONDS", 0)
    monkeypatch.setattr(worker, "_is_replaced_within", come_back_online)
    worker.work()
    assert ["could not be sent" in text and "1 entry waiting" in text for text in seen] == [True, True]
    assert ("herons" in sent(remote), segue.archive_auto().error) == (True, None)


@pytest.mark.parametrize("reason", ["unscrubbed", "withdrawn"])
def test_a_waiting_entry_that_only_the_user_may_send_is_kept_back(reason, project, remote, home, started):
    conversation = ClaudeFile(project).turn(f"Private {SECRET}")
    segue.archive_auto_on(confirm=True)
    segue.archive_auto_on(confirm=True, cwd=home)
    away = remote.rename(remote.with_name("away"))
    with pytest.raises(segue.SegueError, match="could not be sent"):
        segue.archive_push(conversation.id, confirm=True, scrub=reason != "unscrubbed")
    if reason == "withdrawn":
        assert segue.archive_auto_off(here=True).projects == (str(home),)
    away.rename(remote)

    with pytest.raises(segue.SegueError, match=reason):
        segue.archive_auto_run()
    assert sent(remote) == ""
    segue.archive_push(conversation.id, confirm=True)
    ClaudeFile(home).turn("Later")
    assert segue.archive_auto_run().commit


def test_an_entry_that_was_removed_from_the_remote_is_not_pushed_again(project, remote, home, started):
    conversation = ClaudeFile(project).turn("Count the herons")
    segue.archive_auto_on(confirm=True)
    segue.archive_auto_run()
    git(home, "clone", "-q", remote, "clone")
    git(home / "clone", "rm", "-rq", "conversations")
    git(home / "clone", "commit", "-qm", "Remove it")
    git(home / "clone", "push", "-q")
    conversation.turn("And the otters")
    assert segue.archive_auto_run().commit is None
    assert "1 conversation removed from the remote" in history_checks()[0].detail


def test_odd_conversations_do_not_stop_the_rest(project, remote, started):
    worktrees = project / ".claude/worktrees"
    worktrees.mkdir(parents=True)
    (worktrees / "loop").symlink_to("loop")
    for name in ("loop", "nul\0", "x" * 300):
        ClaudeFile(project).user("In an odd folder", cwd=f"{worktrees}/{name}").assistant("Done.")
    huge_header = ClaudeFile(project).user("On an odd branch", gitBranch="b" * 70_000).assistant("Done.")
    ClaudeFile(project).turn("Count the herons")
    segue.archive_auto_on(confirm=True)

    result = segue.archive_auto_run()
    assert "herons" in sent(remote)
    assert (huge_header.id, "too_large") in [(failure.id, failure.code) for failure in result.failures]
    assert len(segue.archive_list()) == len(result.entries)
    assert segue.moved(worktrees).conversations


@pytest.mark.parametrize(
    ("days_old", "setting", "warns"), [(25, None, True), (20, None, False), (25, 90, False), (5, 10, True)]
)
def test_doctor_warns_until_an_expiring_conversation_is_archived(days_old, setting, warns, project, home, started):
    conversation = ClaudeFile(project).turn("Count the herons")
    then = time.time() - days_old * 86_400
    os.utime(conversation.path, (then, then))
    if setting:
        (home / ".claude/settings.json").write_text(f'\ufeff{{"cleanupPeriodDays": {setting}}}\r\n')
    warnings = [check.detail for check in history_checks() if check.status == "warn"]
    assert ["Claude Code will delete 1 unarchived conversation" in detail for detail in warnings] == [True][:warns]
    segue.archive_auto_on()
    segue.archive_auto_run()
    assert [check.status for check in history_checks()] == ["ok"]


@pytest.mark.parametrize(
    ("retention", "warns"),
    [({}, True), ({"enabled": False}, False), ({"maxAge": "3m"}, False), ({"maxAge": "4w"}, True)],
)
def test_doctor_follows_gemini_clis_retention(retention, warns, project, home):
    then = (datetime.now(UTC) - timedelta(days=25)).isoformat()
    header = {
        "sessionId": "0a1b2c3d-0000-4000-8000-000000000000",
        "projectHash": "x",
        "startTime": then,
        "lastUpdated": then,
    }
    prompt = {"id": "1", "timestamp": then, "type": "user", "content": [{"text": "Count the herons"}]}
    path = home / ".gemini/tmp/project/chats/session-2026-01-01T00-00-0a1b2c3d.jsonl"
    path.parent.mkdir(parents=True)
    path.write_text(f"{json.dumps(header)}\n{json.dumps(prompt)}\n")
    settings = json.dumps({"general": {"sessionRetention": retention}})
    (home / ".gemini/settings.json").write_text(f"// mine\n{settings}")
    assert any("Gemini CLI will delete 1" in check.detail for check in history_checks()) == warns


def test_install_offers_it_until_it_is_on(project, started):
    assert "segue archive auto on" in run("install", "claude").stdout
    segue.archive_auto_on()
    assert "archive auto" not in run("install", "claude").stdout
