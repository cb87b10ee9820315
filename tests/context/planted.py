"""Private words that must turn up nowhere else, and a project whose context is ready. It is a pytest plugin."""

import signal
import subprocess
import sys

import pytest

from segue.commands.init import init
from segue.commands.starting import session_start
from segue.context.binding import bind
from segue.context.connecting import context_connect
from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy
from tests.support import ClaudeFile

ALIAS = "team-context"
WORK_ITEM = "WOMBAT-4417"
QUERY = "numbat ledger"
EXCERPT = "Quokka invoices round half to even"

# The command, killed just after it has made its Nth file durable.
KILLED = """
import os, pathlib, signal, sys
from segue.cli.main import main
left, replace = int(sys.argv[1]), pathlib.Path.replace
def counted(*paths):
    global left
    replace(*paths)
    if not (left := left - 1):
        os.kill(os.getpid(), signal.SIGKILL)
pathlib.Path.replace = counted
sys.exit(main(sys.argv[2:]))
"""


@pytest.fixture
def history_context(project):
    """The project, with an optional policy (not committed) and a `history` connection for claude and codex.

    A search for WORK_ITEM or QUERY finds EXCERPT, in the conversation that this returns. No session is started.
    """
    init(context_connection=ALIAS, apply=True)
    context_connect("history", allow=["claude", "codex"])
    return ClaudeFile(project).turn(f"What did we decide for {WORK_ITEM}, the {QUERY}?", f"{EXCERPT}.")


def start(host="claude", **options):
    """Start a session with the work item, and return its id."""
    session_id = session_start(host=host, force_lease=True, **options)["session_id"]
    bind(WorkCopy.at(), session_id, WORK_ITEM)
    return session_id


def code_of(function, *arguments, **options):
    """Return the code of the error that a call raises, after checking the error for private words."""
    with pytest.raises(SegueError) as raised:
        function(*arguments, **options)
    assert_discreet(f"{raised.value.message} {raised.value.hint}")
    return raised.value.code


def assert_discreet(text):
    """Check that none of the private words is in `text`."""
    __tracebackhide__ = True
    for word in (WORK_ITEM, *QUERY.split(), "quokka", "planted-"):
        assert word.lower() not in text.lower()


def was_killed(step, *words):
    """Run a command that is killed after its Nth durable write. Return False if it finished before that."""
    done = subprocess.run([sys.executable, "-c", KILLED, str(step), *map(str, words)], capture_output=True, input=b"")
    assert done.returncode in (0, -signal.SIGKILL), done.stderr
    return bool(done.returncode)
