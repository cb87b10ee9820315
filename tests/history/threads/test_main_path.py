"""`to`, `resume`, `repair` and `show` as a person types them, with and without a terminal."""

import fcntl
import json
import os
import pty
import shutil
import subprocess
import sys

import pytest

import segue
from segue.history.stores import find
from tests.support import prompts, recorded, rich_conversation, run, run_json, texts


@pytest.fixture
def on_terminal(tmp_path, monkeypatch):
    """Return a function that runs Segue on a terminal. Each tool is a script that prints its arguments."""
    for name in ("claude", "codex", "pi"):
        program = tmp_path / name
        program.write_text(f'#!/bin/sh\n[ "$1" = app-server ] || echo "STARTED {name} $*"\n')
        program.chmod(0o755)

    def on_terminal(*words, typed=""):
        ours, theirs = pty.openpty()
        os.write(ours, typed.encode())
        environment = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
        command = [sys.executable, "-m", "segue", *words]
        subprocess.run(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment, timeout=60)
        os.write(theirs, b"END OF SCREEN")
        screen = b""
        while not screen.endswith(b"END OF SCREEN"):
            screen += os.read(ours, 4096)
        os.close(theirs)
        os.close(ours)
        return screen.decode()

    return on_terminal


def test_the_prompt_and_the_flags_reach_the_tool(desk, on_terminal):
    desk.start("one")
    screen = on_terminal("to", "pi", "--prompt=--go on", "--", "--model", "m")
    assert ".jsonl --model m -- --go on" in screen
    assert "Press Enter" not in screen
    assert ".jsonl --json" in on_terminal("resume", "--", "--json")


def test_without_a_terminal_the_command_is_printed_whole(desk):
    original = desk.start("one")
    done = run("to", "codex", original.id, "--prompt", "Go on", "--", "-m", "big")
    assert done.stdout.endswith(" -m big -- 'Go on'\n")
    assert run("resume").stdout.splitlines()[0].endswith("(claude > codex)")


def test_a_prompt_that_cannot_be_sent_is_reported(desk, home):
    desk.start("one")
    (home / ".gemini").mkdir()
    copy = segue.carry("gemini", prompt="Go on")
    assert "Go on" not in copy.resume_command
    assert "cannot resume with a first prompt" in copy.warnings[-1]


def test_a_split_is_asked_about_on_a_terminal(desk, on_terminal):
    original = desk.start("one")
    desk.hop("codex", "right")
    desk.say(original.id, "left")
    screen = on_terminal("resume", typed="9\n2\n")
    assert screen.count("Carry on with which?") == 2
    assert "STARTED codex resume" in screen


def test_a_warning_that_matters_waits_for_enter(desk, home, on_terminal):
    original = desk.start("one")
    (home / ".claude/sessions").mkdir()
    (home / ".claude/sessions/1.json").write_text(json.dumps({"pid": os.getpid(), "sessionId": original.id}))
    screen = on_terminal("to", "pi", typed="\n")
    assert screen.index("still has this conversation open") < screen.index("Press Enter") < screen.index("STARTED pi")


@pytest.mark.parametrize(("words", "is_warned"), [(["app-server", "--listen", "unix://"], False), (["resume"], True)])
def test_codex_s_daemon_alone_is_no_reason_to_warn(desk, home, words, is_warned):
    desk.start("one")
    copy = desk.hop("codex", "two")
    (home / ".codex/thread-writer-locks").mkdir()
    with (home / f".codex/thread-writer-locks/{copy}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with subprocess.Popen(["codex", "-c", "read line", *words], executable="sh", stdin=subprocess.PIPE):
            assert any("still has" in warning for warning in segue.carry("claude").warnings) == is_warned


def test_the_report_is_in_people_s_words(desk, workspace):
    source = rich_conversation(workspace)
    report = run("to", "codex").stdout
    assert "5 commands and edits" in report
    assert "tool_call" not in report
    assert f"from claude {source.id[-12:]} to" in report


def test_repair_makes_a_copy_in_the_same_tool_and_the_thread_moves_there(desk, workspace):
    broken = rich_conversation(workspace)
    before = broken.path.read_bytes()
    repaired = run_json("repair")
    assert (repaired["tool"], repaired["source"]["id"]) == ("claude", broken.id)
    assert "did not finish" in desk.path(repaired["id"]).read_text()
    assert broken.path.read_bytes() == before
    assert segue.resume(broken.id).id == repaired["id"]


def test_show_without_an_id_stays_in_this_workspace(desk, home):
    assert run_json("show", status=1)["code"] == "not_found"
    desk.start("older")
    newer = desk.start("newer")
    assert run_json("show")["id"] == newer.id
    assert run_json("resume", status=1, cwd=home)["code"] == "not_found"


def test_a_file_in_a_store_is_that_conversation(desk):
    original = desk.start("one")
    assert segue.read(str(original.path)).id == original.id


@pytest.mark.parametrize("tool", ["claude", "codex", "pi", "gemini", "copilot", "qwen", "codebuddy"])
def test_a_loose_file_s_tool_is_recognised(tool, home, tmp_path, workspace):
    recorded(tool, "tools", home)
    row = segue.list_conversations().conversations[0]
    expected = texts(segue.read(row.id).messages)
    loose = str(shutil.copy(find(row.id).ref.path, tmp_path / "sent to me.jsonl"))

    conversation = segue.read(loose)
    assert (conversation.tool, texts(conversation.messages)) == (tool, expected)
    (home / ".codex").mkdir(exist_ok=True)
    copy = segue.copy(loose, "codex", cwd=workspace)
    assert len(prompts(segue.read_thread(copy.id))) == len(prompts(conversation))


@pytest.mark.parametrize(("content", "code"), [(None, "not_found"), ("", "unreadable"), ('{"a": 1}\n', "unreadable")])
def test_a_file_that_is_no_conversation_is_refused(tmp_path, content, code):
    path = tmp_path / "notes.jsonl"
    if content is not None:
        path.write_text(content)
    assert run_json("show", path, status=1)["code"] == code
