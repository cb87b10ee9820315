"""The code for macOS. Off macOS these tests only set `sys.platform`, so they show logic, and nothing of the system."""

import json
import os
import subprocess
import sys
import unicodedata

import psutil
import pytest

import segue
from segue.core import processes
from segue.core.paths import workspace_key
from segue.work.agents.supervising import KEEPER
from tests.rig.machine import wait_until
from tests.support import ClaudeFile, recorded

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot stand in for macOS")

JOINED = unicodedata.normalize("NFC", "café")
SPLIT = unicodedata.normalize("NFD", "café")


@pytest.fixture
def macos(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")


def test_both_unicode_forms_are_one_workspace_on_macos_only(monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    assert workspace_key(f"/shop/{JOINED}") != workspace_key(f"/shop/{SPLIT}")
    monkeypatch.setattr(sys, "platform", "darwin")
    assert workspace_key(f"/shop/{JOINED}") == workspace_key(f"/shop/{SPLIT}")


def test_claude_code_s_conversations_are_found_in_a_folder_with_split_accents(macos, home):
    (home / SPLIT).mkdir()
    file = ClaudeFile(home / JOINED).turn("Fix the total")
    listed = segue.list_conversations(cwd=str(home / SPLIT)).conversations
    assert [conversation.id for conversation in listed] == [file.id]


def test_a_copy_goes_into_the_folder_that_claude_code_lists(macos, home):
    (home / SPLIT).mkdir()
    (home / ".claude").mkdir()
    recorded("codex", "plain", home)
    (source,) = segue.list_conversations().conversations
    segue.copy(source.id, to="claude", cwd=str(home / SPLIT))
    (path,) = home.glob(".claude/projects/*/*.jsonl")
    assert path.parent.name.endswith("-home-caf-")
    assert json.loads(path.read_bytes().splitlines()[0])["cwd"] == str(home / JOINED)


def test_sandboxed_gemini_conversations_are_listed(macos, home):
    (home / ".gemini").mkdir()
    recorded("gemini", "tools", home / ".cache")
    (conversation,) = segue.list_conversations().conversations
    assert (conversation.tool, conversation.workspace) == ("gemini", "/home/dev/project")


def test_a_process_is_recognised_in_any_time_zone_until_it_ends(macos, monkeypatch):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        record = processes.known_as(child.pid)
        monkeypatch.setenv("TZ", "Asia/Tokyo")
        assert (processes.is_running(record), processes.is_gone(record)) == (True, False)
    assert (processes.is_running(record), processes.is_gone(record)) == (False, True)


def test_a_process_that_a_sandbox_hides_is_not_gone(macos, monkeypatch):
    def refuse(process):
        raise psutil.AccessDenied(process.pid)

    record = processes.known_as(os.getpid())
    monkeypatch.setattr(psutil.Process, "status", refuse)
    assert (processes.is_running(record), processes.is_gone(record)) == (False, False)


def test_a_live_process_recorded_by_the_first_release_is_not_gone(macos):
    pid, _, place = processes.known_as(os.getpid()).split("@")
    assert processes.is_running(f"{pid}@Wed Dec 30 10:00:00 2026@{place}")


def test_the_keeper_ends_a_child_that_left_its_process_group():
    as_macos = (
        f"import psutil, runpy, sys; sys.platform = 'darwin'; runpy.run_path({str(KEEPER)!r}, run_name='__main__')"
    )
    agent = (
        "import subprocess, time; "
        "stray = subprocess.Popen(['sleep', '60'], start_new_session=True, stdout=subprocess.DEVNULL); "
        "print(stray.pid); time.sleep(2)"
    )
    keepers_end, our_end = os.pipe()
    with open(keepers_end), open(our_end, "w"):
        command = [sys.executable, "-c", as_macos, str(keepers_end), "15", sys.executable, "-c", agent]
        stray = int(subprocess.check_output(command, pass_fds=[keepers_end]))
    wait_until(lambda: processes.known_as(stray) is None, lambda: "the stray child still runs", timeout=10)
