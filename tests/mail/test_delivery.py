"""Mail counts as read only after it has been written out."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import segue
from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy
from segue.mail.mailbox import Mailbox

SEGUE = [sys.executable, "-m", "segue"]


def unread():
    return [letter.text for letter in segue.inbox("claude")]


@pytest.fixture(autouse=True)
def letter(project):
    segue.send("Rebase first", "claude", sender="codex")


@pytest.fixture
def abandoned_pipe():
    read_end, write_end = os.pipe()
    os.close(read_end)
    yield write_end
    os.close(write_end)


@pytest.mark.parametrize("words", ["inbox --agent claude --clear", "hook claude UserPromptSubmit"])
def test_mail_stays_unread_until_it_is_written(project, abandoned_pipe, words):
    event = json.dumps({"session_id": "s", "cwd": str(project), "hook_event_name": "UserPromptSubmit", "prompt": "Go"})
    command = [*SEGUE, *words.split()]
    failed = subprocess.run(command, input=event, text=True, stdout=abandoned_pipe, stderr=subprocess.PIPE)
    assert (failed.stderr, unread()) == ("", ["Rebase first"])
    shown = subprocess.run(command, input=event, text=True, capture_output=True)
    assert ("Rebase first" in shown.stdout, unread()) == (True, [])


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize(
    ("redirection", "status", "left"),
    [(">&-", 0, 1), (">/dev/full", 1, 1), ("--json >/dev/full", 1, 1), (">/dev/full 2>&1", 1, 1), ("<&- 2>&-", 0, 0)],
)
def test_a_closed_or_full_stream_gives_no_traceback(redirection, status, left):
    script = f'"$@" inbox --agent claude --clear {redirection}'
    done = subprocess.run(["sh", "-c", script, "sh", *SEGUE], capture_output=True, text=True)
    assert (done.returncode, len(unread())) == (status, left)
    assert "Traceback" not in done.stderr
    assert "Exception" not in done.stderr


@pytest.mark.parametrize("is_host_listening", [True, False])
def test_mcp_marks_mail_only_if_its_answer_reaches_the_host(is_host_listening):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*SEGUE, "mcp", "--tool", "claude"], text=True, **pipes) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        client = {"name": "test", "version": "1"}
        send(
            id=1,
            method="initialize",
            params={"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client},
        )
        server.stdout.readline()
        send(method="notifications/initialized")
        if not is_host_listening:
            server.stdout.close()
        send(id=2, method="tools/call", params={"name": "inbox", "arguments": {"clear": True}})
        if is_host_listening:
            assert "Rebase first" in server.stdout.readline()
        else:
            while not list(WorkCopy.at().main.glob(".segue/mail-*.lock")):
                assert server.poll() is None
    assert unread() == ([] if is_host_listening else ["Rebase first"])


def test_a_second_reader_is_not_given_claimed_mail_and_a_sender_does_not_wait():
    mailbox = Mailbox(WorkCopy.at())
    with mailbox.claim("claude") as first:
        segue.send("Then test", "claude", sender="codex")
        with pytest.raises(SegueError, match="Another command is reading"):
            mailbox.claim("claude", seconds=0)
    assert ([letter.text for letter in first.letters], unread()) == (["Rebase first"], ["Then test"])


def test_a_mailbox_of_the_first_release_opens(project):
    path = project / ".segue/mail.db"
    path.unlink()
    with closing(sqlite3.connect(path)) as database:
        database.executescript("""
            CREATE TABLE messages (id INTEGER PRIMARY KEY AUTOINCREMENT, sender, recipient, sent_at, text, topic);
            CREATE TABLE reads (message, agent, PRIMARY KEY (message, agent)) WITHOUT ROWID;
            INSERT INTO messages VALUES (1, 'codex', 'claude', 1, 'Old', NULL), (2, 'codex', 'claude', 2, 'New', NULL);
            INSERT INTO reads VALUES (1, 'claude');
            PRAGMA user_version = 1;
        """)
    assert ([letter.text for letter in segue.inbox("claude", clear=True)], unread()) == (["New"], [])
