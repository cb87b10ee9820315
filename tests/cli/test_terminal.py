"""What `show`, `list` and `search` print in a terminal of 80 columns, and that pipes get none of it."""

import os
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from rich.cells import cell_len

from tests.support import ClaudeFile, picture, run

pty = pytest.importorskip("pty")
termios = pytest.importorskip("termios")

SENTENCE = "The total is a sum of floats, which is then cut off, so it is a cent too low for the herons. "


def on_screen(*words, pager=""):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    environment = os.environ | {"PAGER": pager, "TERM": "xterm"}
    command = [sys.executable, "-m", "segue", *map(str, words)]
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=subprocess.PIPE, env=environment) as process:
        os.close(terminal)
        printed = b""
        with open(screen, "rb", buffering=0) as output, suppress(OSError):  # Linux reports the end as an error
            while piece := output.read(65536):
                printed += piece
        printed += process.stderr.read()
    return printed.decode().replace("\r", "")


@pytest.fixture
def counting(workspace):
    file = ClaudeFile(workspace, at=datetime(2026, 4, 15, 12, tzinfo=UTC)).turn("Count", "Yes.")
    for number in range(1, 6):
        file.turn(f"prompt-{2 * number}", f"reply-{2 * number + 1}")
    return file


def test_show_uses_the_pager_only_in_a_terminal(counting):
    assert "paged: reply-11" in on_screen("show", counting.id, pager="sed 's/^/paged: /'")
    assert "paged" not in on_screen("show", counting.id, "--json", pager="sed 's/^/paged: /'")
    assert "paged" not in run("show", counting.id, env=os.environ | {"PAGER": "sed s/^/paged/"}).stdout
    assert "reply-11" in on_screen("show", counting.id, pager="no-such-pager")


def test_leaving_the_pager_early_is_no_error(workspace):
    file = ClaudeFile(workspace).turn("Long", "line\n" * 100_000)
    assert on_screen("show", file.id, pager="head -1") == "Long\n"


def test_at_shows_a_little_around_in_a_terminal_and_the_rest_in_a_pipe(counting):
    def numbers(text):
        return [int(word.partition("-")[2]) for word in text.split() if word.startswith(("prompt-", "reply-"))]

    assert numbers(on_screen("show", counting.id, "--at", 6)) == [4, 5, 6, 7, 8]
    assert numbers(on_screen("show", counting.id, "--at", 0)) == [2]
    assert numbers(on_screen("show", counting.id, "--at", 6, "--count", 2)) == [6, 7]
    assert numbers(run("show", counting.id, "--at", 6).stdout) == [6, 7, 8, 9, 10, 11]
    assert "no message 12" in on_screen("show", counting.id, "--at", 12)


def test_the_outline_has_a_line_for_each_turn(workspace):
    file = ClaudeFile(workspace).turn(SENTENCE * 3).shell("make", "ok").turn([picture()]).turn("Thanks")
    assert [line.split()[0] for line in on_screen("show", file.id, "--outline").splitlines()] == ["0", "4", "6"]


@pytest.mark.parametrize(
    "words", [["list"], ["search", "herons"], ["show", "long"], ["show", "long", "--find", "cent"]]
)
def test_nothing_is_wider_than_the_terminal(home, words):
    workspace = home / "a-project-with-a-long-name"
    ClaudeFile(workspace, id="long").turn(SENTENCE, SENTENCE * 3)
    ClaudeFile(workspace, id="an-id-of-some-length-too").turn("潮汐表" * 25).turn("herons")
    lines = on_screen(*words).splitlines()
    prose = [line for line in lines if str(workspace) not in line]  # a path is never broken
    assert max(map(cell_len, prose)) <= 80
    assert "The total is a sum of floats, which" in "\n".join(lines)


def test_dates(counting):
    day = f"{counting.at.astimezone():%Y-%m-%d}"
    assert day not in run("list").stdout
    assert day in run("list", "--dates").stdout
    assert day in run("search", "count", "--dates").stdout


def test_the_pickers_flags_are_checked_before_it_opens():
    assert "soon is neither an age nor a date" in on_screen("--branch", "main", "--until", "soon")
    assert on_screen("--version").startswith("segue ")
