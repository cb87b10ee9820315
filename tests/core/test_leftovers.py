import subprocess
import sys

import pytest

from segue.core.leftovers import clear_leftovers, scratch_folder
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
