import json
import os
import pty
import resource
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import segue
from segue.core.git import identity
from segue.history.archive import entry, repository, unpacking
from segue.history.archive.setup import current
from segue.history.live_search import Browser
from tests.rig.model import assert_in_order
from tests.support import ClaudeFile, answer, call, git, outline, rich_conversation, run, run_json, snapshot, texts

SECRET = "ghp_" + "aB3dE6gH9" * 4
ORIGIN = "git@example.com:Team/Shop.git"


def commits(remote):
    return int(git(remote, "rev-list", "--all", "--count"))


def clone_at(path, url=ORIGIN):
    path.mkdir(parents=True)
    git(path, "init", "-q")
    git(path, "remote", "add", "origin", url)
    return path


@pytest.fixture
def remote(home):
    git(home.parent, "init", "-q", "--bare", "--initial-branch=trunk", "remote.git")
    return home.parent / "remote.git"


@pytest.fixture
def become(home, remote, monkeypatch):
    """Move to the home of another user of the archive. The one called "home" is the test's own."""

    def become(name):
        folder = home.with_name(name)
        monkeypatch.setenv("HOME", str(folder))
        if not (folder / ".gitconfig").exists():
            (folder / ".codex").mkdir(parents=True, exist_ok=True)
            (folder / ".gitconfig").write_text(f"[user]\nname = User {name}\n")
            segue.archive_init(str(remote))
        return folder

    return become


def push(id=None, **options):
    return segue.archive_push(id, confirm=True, **options)


@pytest.mark.parametrize(
    "url",
    [
        ORIGIN,
        "https://me:pw@Example.com/team/shop/",
        "ssh://git@example.com:2222/team/shop.git",
        "example.com:/team/shop",
    ],
)
def test_a_repository_has_one_identity(url):
    assert identity(url) == "example.com/team/shop"


def test_a_private_archive_outlives_the_original(workspace):
    assert segue.archive_init().url is None
    source = rich_conversation(workspace)
    before = segue.read(source.id)
    assert segue.archive_push(source.id).commit
    assert [hit.author for hit in segue.search("heron").hits] == [None]
    shutil.rmtree(Path.home() / ".claude")
    after = segue.read(source.id[:8], tool="claude")
    assert (after.messages, after.ending, after.title) == (before.messages, before.ending, before.title)
    assert [hit.author for hit in segue.search("heron").hits] == [after.author] != [None]
    assert segue.list_conversations().conversations == []


def test_a_repository_may_suggest_an_archive_but_not_set_it(workspace, remote):
    (workspace / "segue.toml").write_text(f'[archive]\nurl = "{remote}"\n')
    error = run_json("archive", "push", "--all", "--yes", cwd=workspace, status=1)
    assert (error["code"], str(remote) in error["hint"]) == ("no_archive", True)
    info = run_json("archive", "init", cwd=workspace)
    assert (info["url"], info["suggested"]) == (None, str(remote))


def test_a_private_archive_is_never_sent_to_a_later_remote(workspace, remote):
    segue.archive_init()
    private = ClaudeFile(workspace).turn("Private")
    push(private.id)
    segue.archive_init(str(remote))
    push(ClaudeFile(workspace).turn("Shared").id)
    assert "Private" not in git(remote, "log", "--all", "-p")
    segue.archive_init()
    assert [archived.id for archived in segue.archive_list()] == [private.id]


def test_a_push_updates_its_entry_and_an_unchanged_one_makes_no_commit(become, remote, workspace):
    become("a")
    source = ClaudeFile(workspace).turn("First")
    (first,) = push(source.id).entries
    source.line({"type": "mode"})
    assert (push().commit, push().unchanged, commits(remote)) == (None, 1, 1)
    (second,) = push(source.turn("Second").id).entries
    assert (second.path, first.is_new, second.is_new) == (first.path, True, False)
    assert git(remote, "ls-tree", "-r", "--name-only", "trunk") == first.path
    assert git(remote, "diff", "--numstat", "trunk~1", "trunk").split()[:2] == ["3", "1"]


def test_an_ambiguous_id_counts_the_entries_that_it_does_not_list(become, workspace):
    become("a")
    for number in range(12):
        ClaudeFile(f"/folder{number}", id="same").turn("Herons")
    push("same")
    with pytest.raises(segue.SegueError, match="and 2 more"):
        segue.archive_restore("same", "codex", cwd=workspace)


def test_one_id_in_two_workspaces_is_two_entries(become, workspace):
    become("a")
    for folder in ("/one", "/two"):
        ClaudeFile(folder, id="same").turn(f"In {folder}")
    push("same")
    entries = segue.archive_list()
    assert sorted(archived.title for archived in entries) == ["In /one", "In /two"]
    with pytest.raises(segue.SegueError, match=entries[0].entry):
        segue.archive_restore("same", "codex", cwd=workspace)
    assert segue.archive_restore(entries[0].entry, "codex", cwd=workspace).title == entries[0].title


@pytest.mark.parametrize(("cwd", "titles"), [(None, ["In /one", "In /two"]), ("/one", ["In /one"])])
def test_pushing_everything_keeps_one_id_in_two_workspaces(become, cwd, titles):
    become("a")
    for folder in ("/one", "/two"):
        ClaudeFile(folder, id="same").turn(f"In {folder}")
    segue.archive_push(cwd=cwd, confirm=True)
    assert sorted(archived.title for archived in segue.archive_list()) == titles


def test_pushing_everything_skips_the_older_of_two_files_in_one_workspace(become):
    become("a")
    source = ClaudeFile("/one", id="same").turn("Herons")
    backup = source.path.parent.with_name("backup")
    shutil.copytree(source.path.parent, backup)
    source.turn("Otters")
    pushed = segue.archive_push(confirm=True)
    assert (len(pushed.entries), pushed.failures) == (1, [])
    assert segue.archive_push(confirm=True).entries == []


def test_a_remote_needs_consent(become, remote, workspace, home):
    become("home")
    source = ClaudeFile(workspace).turn(f"Use {SECRET}")
    segue.list_conversations()
    before = snapshot(home)
    assert run_json("archive", "push", source.id, status=1)["code"] == "prompt_refused"
    assert run_json("copy", source.id, "--to", "codex", "--push", status=1)["code"] == "prompt_refused"
    assert "Secrets scrubbed: 1 " in run("archive", "push", "--all", "--dry-run").stdout
    assert snapshot(home) == before
    for reply, count in [(b"\n", 0), (b"y\n", 1)]:
        keyboard, terminal = pty.openpty()
        os.write(keyboard, reply)
        asked = run("archive", "push", source.id, input=None, stdin=terminal)
        assert ("[y/N]" in asked.stderr, commits(remote)) == (True, count)
    assert run_json("copy", source.turn("More").id, "--to", "codex", "--push", "--yes")["archive"]["commit"]


def test_no_secret_is_anywhere_in_the_remote(become, remote, monkeypatch):
    folder = clone_at(become("a") / "shop", f"https://me:{SECRET}@example.com/team/shop")
    deploy_token = "zq81-own-shape-77"
    monkeypatch.setenv("DEPLOY_TOKEN", deploy_token)
    source = (
        ClaudeFile(folder)
        .user(f"Use {SECRET}", gitBranch=SECRET)
        .user(f"DB_PASSWORD=hunter2 {deploy_token}", isMeta=True)
    )
    source.assistant(
        {"type": "thinking", "thinking": SECRET}, call(SECRET, SECRET, a=[{SECRET: SECRET, "password": "hunter2"}])
    )
    source.user([answer(SECRET, f"{SECRET} someone@corp.test.org /home/someone/x")]).user(SECRET, isCompactSummary=True)
    source.line({"type": "custom-title", "customTitle": SECRET})
    assert sum(push().secrets.values()) > 8
    everything = git(remote, "cat-file", "--batch-all-objects", "--batch", errors="replace")
    assert "example.com/team/shop" in everything
    assert [secret for secret in ("aB3dE6", "hunter2", deploy_token, "someone") if secret in everything] == []
    assert push(scrub=False).secrets
    assert SECRET in git(remote, "show", "trunk")


def test_all_names_the_unreadable_and_archives_the_rest(become, workspace, monkeypatch):
    become("a")
    broken, good = ClaudeFile(workspace).line(b"junk\n"), ClaudeFile(workspace).turn("Good")
    segue.copy(good.id, "codex")
    ClaudeFile("/elsewhere").turn("Elsewhere")
    done = run("archive", "push", "--all", "--yes")
    assert (done.returncode, broken.id in done.stderr) == (1, True)
    assert sorted(archived.title for archived in segue.archive_list()) == ["Elsewhere", "Good"]
    monkeypatch.setattr(entry, "MAX_SIZE", entry.MAX_HEADER)
    assert [failure.code for failure in push(good.turn("More").id).failures] == ["too_large"]


def test_a_failed_write_stops_before_the_commit(become, remote, workspace):
    become("a")
    ClaudeFile(workspace).turn("Small")
    ClaudeFile(workspace).turn("large " * 50_000)

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    assert run_json("archive", "push", "--all", "--yes", status=1, preexec_fn=small_disk)["code"] == "write_failed"
    assert (commits(remote), current().everything()) == (0, {})


def test_eight_pushes_at_once_from_two_homes_lose_nothing(become, remote, workspace):
    jobs = [(str(become(name)), ClaudeFile(workspace).turn(f"{name}{n}").id) for name in "ab" for n in range(4)]
    with ThreadPoolExecutor(8) as pool:
        list(
            pool.map(lambda job: run_json("archive", "push", job[1], "--yes", env=os.environ | {"HOME": job[0]}), jobs)
        )
    become("c")
    assert sorted(archived.id for archived in segue.archive_list()) == sorted(id for _, id in jobs)
    assert len(segue.archive_list(author="user A")) == 4


def test_offline_the_commit_is_kept_and_the_next_push_sends_it(become, remote, workspace):
    become("a")
    source = ClaudeFile(workspace).turn("Offline")
    away = remote.with_name("away")
    remote.rename(away)
    error = run_json("archive", "push", source.id, "--yes", status=1)
    assert (error["code"], "commit is kept" in error["message"]) == ("push_failed", True)
    assert run_json("archive", "pull", status=1)["code"] == "pull_failed"
    away.rename(remote)
    source.path.unlink()
    become("b")
    push(ClaudeFile(workspace).turn("Meanwhile").id)
    become("a")
    assert segue.archive_pull().entries == 2
    assert (push().waiting, commits(remote), len(git(remote, "ls-tree", "-r", "trunk").splitlines())) == (1, 2, 2)


@pytest.mark.parametrize("nth", range(1, 8))
def test_a_kill_at_any_step_is_recovered_by_the_next_push(become, remote, workspace, nth):
    become("a")
    source = ClaudeFile(workspace).turn("Killed")
    script = f"""
import itertools, os, segue, segue.core.git as git
real, steps = git.git, itertools.count(1)
def fatal(folder, *words, **options):
    if set(words) & {{"fast-import", "fetch", "push", "update-ref"}} and next(steps) == {nth}:
        (folder / "refs/heads/trunk.lock").touch()
        os.kill(os.getpid(), 9)
    return real(folder, *words, **options)
git.git = fatal
segue.archive_push(confirm=True)"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    push()
    assert (commits(remote), [archived.id for archived in segue.archive_list()]) == (1, [source.id])


def test_a_held_lock_is_busy(become, monkeypatch):
    become("a")
    monkeypatch.setattr(repository, "LOCK_SECONDS", 0.1)
    with current().locked(), ThreadPoolExecutor() as pool:
        assert pool.submit(segue.archive_pull).exception().code == "busy"


def test_git_has_no_terminal_to_prompt_on_under_json(home, monkeypatch):
    ssh = home / "ssh"
    ssh.write_text("#!/bin/sh\nread password </dev/tty\nexit 1\n")
    ssh.chmod(0o755)
    monkeypatch.setenv("GIT_SSH", str(ssh))
    pid, keyboard = pty.fork()
    if not pid:
        os.execvp("segue", ["segue", "archive", "init", "localhost:archive", "--json"])
    assert b"git_failed" in os.read(keyboard, 4096)
    os.waitpid(pid, 0)


def test_what_is_unsafe_in_a_pulled_archive_is_skipped(become, remote, workspace, home, monkeypatch):
    become("a")
    (good,) = push(ClaudeFile(workspace).turn("Good").id).entries
    text = git(remote, "show", f"trunk:{good.path}") + "\n"

    def blob(content):
        return git(remote, "hash-object", "-w", "--stdin", input=content)

    inner = git(remote, "mktree", input=f"100644 blob {blob(text)}\tout.jsonl\n")
    rows = {
        "good.jsonl": f"100644 blob {blob(text + 'junk' + chr(10))}",
        "link.jsonl": f"120000 blob {blob('/etc/passwd')}",
        "..": f"040000 tree {inner}",
        "huge.jsonl": f"100644 blob {blob(text * 100)}",
        "newer.jsonl": "100644 blob " + blob(text.replace('"version":1', '"version":2')),
        "id.jsonl": "100644 blob " + blob(text.replace(f'"id":"{good.id}"', '"id":"../../x"')),
    }
    folder = git(remote, "mktree", input="".join(f"{about}\t{name}\n" for name, about in rows.items()))
    root = git(remote, "mktree", input=f"040000 tree {folder}\tconversations\n")
    become("b")
    git(remote, "update-ref", "refs/heads/trunk", git(remote, "commit-tree", "-p", "trunk", "-m", "Mischief", root))
    monkeypatch.setattr(unpacking, "MAX_SIZE", 10_000)
    before = snapshot(home.parent)
    changes = segue.archive_pull()

    reasons = {skipped.path.removeprefix("conversations/"): skipped.reason for skipped in changes.skipped}
    expected = {
        "link.jsonl": "link",
        "../out.jsonl": "out of",
        "huge.jsonl": "limit",
        "newer.jsonl": "newer",
        "id.jsonl": "$.id",
    }
    assert reasons.keys() == expected.keys()
    assert all(words in reasons[name] for name, words in expected.items())
    assert (changes.entries, texts(segue.read(good.id).messages)) == (1, ["Good", "Done."])
    assert all(path.is_relative_to(current().folder) for path in snapshot(home.parent).keys() - before.keys())


def pushed_from_another_machine(become):
    theirs = clone_at(become("a") / "shop")
    (theirs / "web").mkdir()
    source = ClaudeFile(theirs / "web").user("Why is TS2304 raised?")
    source.shell(f"cat {theirs}/README.md {theirs}2/x", f"{theirs}/web/app.ts:3").assistant("A missing import.")
    become("home")
    become("a")
    push()
    shutil.rmtree(theirs)
    become("home")
    return source


def test_a_pulled_conversation_is_found_and_restored_into_the_local_clone(become, workspace, home, monkeypatch):
    source = pushed_from_another_machine(become)
    assert segue.archive_pull()[:3] == (1, 1, 0)
    before = snapshot(current().folder / "entries")
    assert (segue.archive_pull()[:4], snapshot(current().folder / "entries")) == ((1, 0, 0, 0), before)
    assert (len(segue.archive_list(repo=ORIGIN)), len(segue.archive_list(repo="team/shop"))) == (1, 1)
    assert segue.archive_list(repo="other") == []
    with pytest.raises(segue.SegueError, match=r"no clone of example\.com/team/shop"):
        segue.archive_restore(source.id, "codex")

    git(workspace, "remote", "add", "origin", "https://example.com/team/shop")
    (workspace / "web").mkdir()
    monkeypatch.chdir(workspace)
    (hit,) = segue.search("TS2304", cwd=".").hits
    assert (hit.id, hit.author) == (source.id, "User a")
    made = segue.archive_restore(source.id, "codex")
    (_, _, command), (_, _, output) = outline(segue.read(made.id).messages)[1:3]
    assert (made.workspace, output) == (f"{workspace}/web", f"{workspace}/web/app.ts:3")
    assert command["cmd"].startswith(f"cat {workspace}/README.md ")
    assert command["cmd"].endswith("/shop2/x")
    assert segue.archive_restore(source.id, "codex").reused
    assert len(segue.search("TS2304").hits) == 1
    browser = Browser()
    (item,) = browser.items("", "claude", None, bool)
    assert browser.ready(item, "codex")[0].ref.id == made.id


@pytest.mark.real
def test_a_third_home_resumes_it_in_the_real_codex(become, cli, workspace, model):
    pushed_from_another_machine(become)
    agent = cli("codex")
    run_json("archive", "pull")
    (hit,) = run_json("search", "ts2304")["hits"]
    agent.resume(run_json("archive", "restore", hit["id"], "--to", "codex", "--cwd", workspace)["id"], "Fix it")
    expected = [("user_text", "Why is TS2304"), ("result", f"{workspace}/app.ts:3"), ("user_text", "Fix it")]
    assert_in_order(model.seen(), expected)


def test_a_teamai_archive_is_imported_once_and_scrubbed(home):
    folder = home / "team/sessions/repos/example.com%2Fteam%2Fshop/dev"
    folder.mkdir(parents=True)
    origin = {"platform": "claude-code", "author": "dev", "cwd": "/srv/shop", "repoIdentity": "example.com/team/shop"}
    origin |= {"createdAt": "2026-01-01T10:00:00Z", "sessionId": "s-1", "title": "Old work"}
    lines = [
        {"role": "user", "content": [{"type": "text", "text": f"Use {SECRET}"}], "timestamp": None, "metadata": None},
        {
            "role": "assistant",
            "content": [{"type": "tool_call", "toolName": "bash", "callId": "c", "arguments": {"command": "ls"}}],
        },
        {"role": "user", "content": [{"type": "tool_result", "callId": "c", "content": "a.txt", "isError": False}]},
    ]
    for name, id in [("good", "s-1"), ("bad", "../x")]:
        (folder / f"{name}.meta.json").write_text(json.dumps({"origin": origin | {"sessionId": id}}))
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    (folder / "link.jsonl").symlink_to(folder / "good.jsonl")
    segue.archive_init()

    result = segue.archive_import(home / "team")
    assert (len(result.entries), len(result.failures)) == (1, 2)
    (row,) = segue.archive_list()
    assert (row.tool, row.author, row.repository, row.title) == ("claude", "dev", "example.com/team/shop", "Old work")
    said = [content for _, _, content in outline(segue.read("s-1", raw=True).messages)]
    assert (said[0].startswith("Use <REDACTED:"), said[1:]) == (True, [{"command": "ls"}, "a.txt"])
    assert segue.archive_import(home / "team").commit is None


def test_a_damaged_original_does_not_replace_a_longer_entry(become, workspace):
    become("a")
    source = ClaudeFile(workspace).turn("One").turn("Two")
    push()
    source.path.write_bytes(source.path.read_bytes()[:-400])
    assert (push().commit, "is kept" in push().failures[0].message) == (None, True)


def test_a_renamed_branch_is_followed_and_lost_history_is_kept(become, remote, workspace):
    become("a")
    first = push(ClaudeFile(workspace).turn("One").id).commit
    git(remote, "branch", "-m", "trunk", "main")
    push(ClaudeFile(workspace).turn("Two").id)
    assert (git(remote, "branch", "--format=%(refname:short)"), commits(remote)) == ("main", 2)
    git(remote, "update-ref", "-d", "refs/heads/main")
    assert segue.archive_pull().removed == 2
    assert first in git(current().path, "rev-list", "--all")


def test_the_preview_flags_a_waiting_entry_that_was_not_scrubbed(become, remote, workspace):
    become("a")
    remote.rename(remote.with_name("away"))
    run("archive", "push", ClaudeFile(workspace).turn(SECRET).id, "--no-scrub", "--yes")
    assert "LEFT IN" in run("archive", "push", ClaudeFile(workspace).turn("Plain").id, "--dry-run").stdout


def test_an_archived_copy_folds_with_its_source_and_is_never_pushed_again(become, remote, workspace):
    become("a")
    source = ClaudeFile(workspace).turn("Herons")
    push(segue.copy(source.id, "codex").id)
    push(source.id)
    become("b")
    assert [len(hit.copies) for hit in segue.search("herons").hits] == [1]
    assert run_json("copy", source.id, "--to", "codex", "--push", "--yes")["archive"]["commit"] is None


@pytest.mark.parametrize("fields", [{"workspace": "~\0b"}, {"subfolder": "a\0"}, {"tool": "t" * 100}, {"id": "a\n"}])
def test_a_header_that_could_not_be_used_is_refused(fields):
    time = "2026-01-01T00:00:00Z"
    header = {"format": entry.FORMAT, "version": 1, "tool": "t", "id": "i", "title": "", "author": ""}
    header |= {"started_at": time, "updated_at": time}
    assert entry.parse_header(json.dumps(header).encode()).id == "i"
    with pytest.raises(ValueError, match="not valid"):
        entry.parse_header(json.dumps(header | fields).encode())
