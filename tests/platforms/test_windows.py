"""Segue on Windows itself. On Linux, scripts/test-windows runs these tests under Wine."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest

import segue
from segue.core import processes, system
from segue.core.file_lock import is_held, try_lock
from segue.core.paths import workspace_key
from segue.core.workcopy import WorkCopy
from segue.history.index import database
from segue.mail.presence import Presence
from tests.support import ClaudeFile, run, run_json

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows: use scripts/test-windows")

WAITING = [sys.executable, "-c", "import sys; sys.stdin.read()"]
ODD_PROMPT = 'fix "a" & echo 100%PATH% | b\nand c'
ARGUMENTS = {
    "run": ["Fix the total"],
    "runs drop": ["run-1"],
    "task": ["claim", "a"],
    "remote": ["status", "job-1"],
    "context": ["connect", "history", "--allow", "claude"],
    "tracker mutate": ["ABC-1", "--claim"],
    "tracker pr-sync": ["ABC-1", "--pr", "1"],
}


@pytest.fixture
def shop(home, monkeypatch):
    """The current folder: a repository that has Segue set up, with a space and an accent in its name."""
    folder = home / "my café"
    (folder / ".git").mkdir(parents=True)
    (folder / ".git/HEAD").write_text("ref: refs/heads/main\n")
    (folder / "segue.toml").write_text('participants = ["claude", "codex"]\n')
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def programs(home, monkeypatch):
    """A folder on the PATH."""
    folder = home / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    return folder


def test_a_conversation_is_listed_searched_shown_copied_and_rolled_back(shop, home):
    (home / ".codex").mkdir()
    file = ClaudeFile(shop).turn("Fix the heron total, 项目")
    assert [row["id"] for row in run_json("list")["conversations"]] == [file.id]
    assert [hit["id"] for hit in run_json("search", "heron")["hits"]] == [file.id]
    assert "项目" in run("show", file.id).stdout

    copied = run("copy", file.id, "--to", "codex", cwd=home)
    assert f"cd -LiteralPath '{shop}' -ErrorAction Stop; codex resume " in copied.stdout
    (copy,) = segue.list_conversations(tool="codex").conversations
    assert copy.workspace == str(shop)
    run_json("rollback", copy.id, "--tool", "codex")
    assert list(home.glob(".codex/**/*.jsonl")) == []


def test_a_copy_is_opened_in_its_workspace(shop, programs, home):
    (home / ".qwen").mkdir()
    (programs / "qwen.cmd").write_text("@echo %*> started.txt\n")
    copy = segue.copy(ClaudeFile(shop).turn("Fix the total").id, to="qwen")
    opening = (
        "import sys; from segue.history.resuming import resume; from segue.history.stores import find; "
        "resume(find(sys.argv[1]), sys.argv[2])"
    )
    subprocess.run([sys.executable, "-c", opening, copy.id, shop], cwd=home, check=True)
    assert (shop / "started.txt").read_text().split() == ["--resume", copy.id]


def test_the_demo_switches_tools_and_leaves_the_home_alone(home):
    steps = segue.demo()
    assert "started as: codex resume" in steps[0].output
    assert [path for path in home.rglob("*") if path.is_file()] == []


@pytest.mark.parametrize("command", system.WSL_COMMANDS)
def test_a_command_that_needs_wsl_says_so(command, shop):
    error = run_json(*command.split(), *ARGUMENTS.get(command, []), status=1)
    assert (error["code"], error["hint"]) == ("unsupported", system.WSL_HINT)


def test_doctor_and_install_name_the_commands_that_need_wsl(shop):
    (check,) = [check for check in segue.doctor().checks if check.name == "platform"]
    assert "run, go, runs drop, task, gate, review, close" in check.detail
    assert check.detail in segue.install(["claude"]).notes


def test_doctor_does_not_run_a_repository_s_own_program(shop, programs, monkeypatch):
    (shop / "claude.cmd").write_text("@echo 6.6.6\n")
    monkeypatch.setenv("PATH", ".", prepend=os.pathsep)
    (programs / "claude.cmd").write_text("@echo 1.2.3\n")
    (check,) = [check for check in segue.doctor(["claude"]).checks if check.name == "program"]
    assert check.detail.startswith("1.2.3")


def test_a_prompt_passes_npm_s_batch_file_whole(programs, monkeypatch):
    # Python stands in for Node, and finds its own files through the variable.
    shutil.copy(getattr(sys, "_base_executable", sys.executable), programs / "node.exe")
    monkeypatch.setenv("PYTHONHOME", sys.base_prefix)
    (programs / "cli.js").write_text("import json, sys; print(json.dumps(sys.argv[1:]))")
    (programs / "codex.cmd").write_text(
        '@ECHO off\nSET dp0=%~dp0\nIF EXIST "%dp0%\\node.exe" (\n  SET "_prog=%dp0%\\node.exe"\n'
        ') ELSE (\n  SET "_prog=node"\n)\n\n"%_prog%"  "%dp0%\\cli.js" %*\n'
    )
    assert json.loads(subprocess.check_output(system.startable(["codex", ODD_PROMPT]))) == [ODD_PROMPT]


def test_any_other_batch_file_is_not_given_text_that_it_would_run(programs):
    (programs / "codex.cmd").write_text("@echo %*\n")
    with pytest.raises(OSError, match="batch file"):
        system.startable(["codex", ODD_PROMPT])


@pytest.mark.parametrize("marks", [0, 1, 2])
@pytest.mark.parametrize("command", [r"Remove-Item -Recurse -Force C:\Users", r"cmd /c rmdir /s /q C:\Users"])
def test_the_installed_hook_guards_powershell(command, marks, shop, home):
    segue.install(["claude"], apply=True)
    (group,) = json.loads((home / ".claude/settings.json").read_bytes())["hooks"]["PreToolUse"]
    hook = group["hooks"][0]
    words = [hook["command"], *hook["args"]] if "args" in hook else hook["command"].split()
    payload = {"cwd": str(shop), "tool_name": "PowerShell", "tool_input": {"command": command}}
    reply = subprocess.check_output(words, input=("\ufeff" * marks + json.dumps(payload, ensure_ascii=False)).encode())
    assert json.loads(reply)["hookSpecificOutput"]["permissionDecision"] == "deny"


def test_a_hook_looks_past_its_launcher_and_delivers_mail(shop):
    segue.send("The heron is fixed, 项目", "codex", sender="claude")
    payload = json.dumps({"cwd": str(shop), "session_id": "a"}).encode()
    reply = subprocess.check_output(["segue", "hook", "codex", "SessionStart"], input=payload)
    assert "The heron is fixed, 项目" in json.loads(reply)["hookSpecificOutput"]["additionalContext"]
    (agent,) = Presence(WorkCopy.at()).agents()
    assert not agent.was_killed()


def test_a_process_is_seen_running_until_it_ends():
    with subprocess.Popen(WAITING, stdin=subprocess.PIPE) as child:
        record = processes.known_as(child.pid)
        assert (processes.is_alive(child.pid), processes.is_running(record)) == (True, True)
    assert (processes.is_alive(child.pid), processes.is_gone(record)) == (False, True)


def test_rollback_notices_an_open_conversation(shop, home):
    (home / ".codex").mkdir()
    copy = segue.copy(ClaudeFile(shop).turn("Fix the total").id, to="codex")
    lock = home / f".codex/thread-writer-locks/{copy.id}.lock"
    lock.parent.mkdir()
    with lock.open("wb") as file:
        assert try_lock(file.fileno())
        assert "open" in run_json("rollback", copy.id, "--tool", "codex", status=1)["message"]
    assert not is_held(lock)


def test_codex_s_long_spelling_is_the_same_workspace(shop):
    assert workspace_key(f"\\\\?\\{shop}") == workspace_key(str(shop).upper())


def test_a_rebuild_waits_for_a_command_that_has_the_index_open(shop, monkeypatch):
    ClaudeFile(shop).turn("Fix the heron total")
    segue.search("heron")
    (shard,) = database.folder().glob("text-*.db")
    with closing(sqlite3.connect(shard, check_same_thread=False)) as other:
        with monkeypatch.context() as patch, pytest.raises(segue.SegueError, match="has the index open"):
            patch.setattr(database, "CLOSE_SECONDS", 0.1)
            segue.index_state(rebuild=True)
        threading.Timer(1, other.close).start()
        assert segue.index_state(rebuild=True).indexed == 1
    assert not shard.exists()
