import os
import subprocess
import sys
import threading
import time

import pytest

from segue.core import leftovers
from segue.core.files import write_new
from segue.core.leftovers import clear_leftovers, cleared_after_kill, scratch_folder
from segue.core.paths import state_dir
from tests.support import run

KILLED_IN_A_DRAFT = """
from segue.core.files import write_new
def chunks():
    yield b"private"
    os._exit(9)
write_new(folder / "copy.jsonl", chunks())
"""
KILLED_WITH_A_SCRATCH_INDEX = """
from segue.core.git import scratch_index
with scratch_index(folder) as variables:
    Path(variables["GIT_INDEX_FILE"]).touch()
    os._exit(9)
"""


@pytest.fixture
def folder(home):
    state_dir().mkdir(parents=True, exist_ok=True)
    (home / "store").mkdir()
    return home / "store"


def die_in(code, folder):
    start = "import os, sys\nfrom pathlib import Path\nfolder = Path(sys.argv[1])"
    assert subprocess.run([sys.executable, "-c", start + code, folder]).returncode == 9


@pytest.mark.parametrize("code", [KILLED_IN_A_DRAFT, KILLED_WITH_A_SCRATCH_INDEX])
def test_the_next_command_clears_what_a_kill_left(folder, code):
    users_own = folder / ".mine.draft"
    users_own.touch()
    die_in(code, folder)
    assert len(list(folder.iterdir())) == 2
    run("--version")
    assert (list(folder.iterdir()), list(state_dir().iterdir())) == ([users_own], [])


def test_what_is_still_in_use_stays(folder):
    with scratch_folder("segue-", folder) as scratch:
        clear_leftovers()
        assert scratch.is_dir()
    assert (list(folder.iterdir()), list(state_dir().iterdir())) == ([], [])


def test_a_note_that_was_cut_short_deletes_nothing(folder):
    die_in(KILLED_IN_A_DRAFT, folder)
    (note,) = state_dir().iterdir()
    note.write_bytes(bytes(folder))
    clear_leftovers()
    assert (folder.is_dir(), note.exists()) == (True, False)


def test_an_empty_note_does_not_name_the_current_folder(folder, monkeypatch):
    (folder / "mine").touch()
    monkeypatch.chdir(folder)
    (state_dir() / "in-use-00000000").touch()  # the checksum of no bytes
    clear_leftovers()
    assert (folder / "mine").exists()


def test_a_retry_waits_while_its_old_draft_is_being_cleared(folder, monkeypatch):
    die_in(KILLED_IN_A_DRAFT, folder)
    is_clearing = threading.Event()
    delete = leftovers._delete

    def delete_slowly(path):
        is_clearing.set()
        time.sleep(0.2)
        delete(path)

    def chunks():
        other_command.join()
        yield b"whole"

    monkeypatch.setattr(leftovers, "_delete", delete_slowly)
    other_command = threading.Thread(target=clear_leftovers)
    other_command.start()
    assert is_clearing.wait(30)
    write_new(folder / "copy.jsonl", chunks())
    assert (folder / "copy.jsonl").read_bytes() == b"whole"


def test_a_finished_command_never_looks_killed(folder, monkeypatch):
    close = os.close

    def close_and_let_another_command_in(descriptor):
        close(descriptor)
        monkeypatch.setattr(os, "close", close)
        clear_leftovers()

    draft = folder / ".draft"
    draft.touch()
    with cleared_after_kill(draft):
        monkeypatch.setattr(os, "close", close_and_let_another_command_in)
    assert draft.exists()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no user ids")
def test_another_users_note_deletes_nothing(folder, monkeypatch):
    die_in(KILLED_IN_A_DRAFT, folder)
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    clear_leftovers()
    assert len(list(folder.iterdir())) == 1
