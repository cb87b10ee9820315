"""Commands that Segue writes for Windows, judged by real shells. The PowerShell cases need `pwsh` or `powershell`."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from segue.core import system
from segue.tools.hook_command import own_command, shared_command
from tests.rig.machine import bin_folder

SEARCH_PATH = os.pathsep.join([str(bin_folder("pwsh")), os.environ["PATH"]])
POWERSHELL = shutil.which("powershell", path=SEARCH_PATH) or shutil.which("pwsh", path=SEARCH_PATH)
IS_WINE = "WINELOADER" in os.environ  # its PowerShell is a stub
needs_powershell = pytest.mark.skipif(IS_WINE or not POWERSHELL, reason="PowerShell is not installed")
needs_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX system")

SHELLS = [pytest.param("bash", marks=needs_posix), pytest.param("powershell", marks=needs_powershell)]
ODD_WORDS = [
    "a b",
    "it's",
    "it\u2019s",
    "$HOME",
    "a;b",
    "a,b",
    "@all",
    "`n",
    "1kb",
    "0x10",
    "-a.b",
    "--x=y z",
    "~",
    "#",
]
PRINT_ARGUMENTS = "import json, os, sys; print(json.dumps([os.getcwd(), os.environ.get('STORE'), *sys.argv[1:]]))"


def run_in(shell, line, **options):
    start = [POWERSHELL, "-NoProfile", "-NonInteractive", "-Command"] if shell == "powershell" else ["sh", "-c"]
    return subprocess.run([*start, line], capture_output=True, text=True, **options)


def as_on_windows(function, *arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        return function(*arguments)


@needs_powershell
def test_a_printed_command_keeps_its_folder_its_variables_and_every_word(home):
    folder = home / "O'Neil [café] $shop"
    folder.mkdir()
    command = [sys.executable, "-c", PRINT_ARGUMENTS, *ODD_WORDS]
    line = as_on_windows(system.shell_line, command, {"STORE": "it's $here", "OTHER": None})
    printed = run_in("powershell", as_on_windows(system.in_folder, str(folder), line))
    assert json.loads(printed.stdout) == [str(folder), "it's $here", *ODD_WORDS]


@needs_posix
@pytest.mark.parametrize("shell", SHELLS)
def test_a_hook_starts_from_a_folder_with_a_space_and_an_apostrophe(shell, home):
    program = home / "Ann O'Neil" / "segue"
    program.parent.mkdir()
    program.write_text('#!/bin/sh\necho "$@"; cat; exit 3\n')
    program.chmod(0o700)
    line = as_on_windows(own_command, [str(program), "hook", "codex", "PreToolUse"], shell)
    finished = run_in(shell, line, input="payload\n")
    assert (finished.returncode, finished.stdout) == (0, "hook codex PreToolUse\npayload\n")


@pytest.mark.parametrize("shell", SHELLS)
def test_a_shared_hook_denies_nothing_when_segue_is_missing(shell):
    finished = run_in(shell, shared_command(["missing-segue", "hook", "claude", "PreToolUse"]))
    assert (finished.returncode, finished.stdout) == (0, "")
