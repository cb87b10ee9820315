"""Segue's own time in a switch of `segue open`: from the limit's record in the store to the next agent's start.

That covers seeing the limit, ending the agent and making the copy. The notice is turned off, since its pause is meant.
The agents are the tests' stand-ins, so that no agent's own start-up is counted. Naming a Codex copy runs real Codex.
"""

import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.made_up import Claude, Codex, grown
from benchmarks.measure import ROOT, SEGUE, measure
from tests.live.screens import Pty, install_stand_ins, launches, write_settings

REAL_CODEX = ROOT / ".clis/codex/bin/codex"
RESUME_WORDS = {"claude": "--resume", "codex": "resume"}


def set_up_home(stage):
    """Make a home with a project and the stand-ins, and point this process's environment at it."""
    home = Path(tempfile.mkdtemp(dir=stage))
    for folder in ("project", ".claude", ".codex"):
        (home / folder).mkdir()
    install_stand_ins(home / "bin", "claude", "codex")
    codex = home / "bin/codex"
    shebang, stand_in = codex.read_text().split("\n", 1)
    codex.write_text(f'{shebang}\ncase $1 in app-server|--help) exec {REAL_CODEX} "$@";; esac\n{stand_in}')
    os.environ.update(HOME=str(home), PATH=f"{home / 'bin'}:{ROOT / '.clis/node/bin'}:/usr/bin:/bin")
    write_settings("[open]\nnotice_seconds = 0\n")
    measure(REAL_CODEX, "app-server", env=os.environ)  # as for anyone who has used it
    return home


def cpu_seconds(pid):
    """Return the CPU time of a process, and of the children that it has waited for."""
    times = psutil.Process(pid).cpu_times()
    return times.user + times.system + times.children_user + times.children_system


def switch(stage, kind, second, size):
    """Return the seconds and the CPU seconds of one switch from a conversation of `size` bytes."""
    home = set_up_home(stage)
    first = kind.__name__.lower()
    source = grown(kind(home, home / "project"), size)

    screen = Pty([SEGUE, "open", first, "--continue", "--then", second], home / "project")
    screen.wait_for(f"{first} is ready")
    time.sleep(1.5)
    cpu_before = cpu_seconds(screen.process.pid)
    screen.press("L")
    screen.wait_for(f"{second} is ready")
    cpu_used = cpu_seconds(screen.process.pid) - cpu_before
    screen.press("q")
    assert screen.wait_for_exit() == 0
    screen.close()

    limit_written = source.path.stat().st_mtime
    started = launches()[1]
    assert RESUME_WORDS[second] in started["arguments"], started
    shutil.rmtree(home)
    return started["at"] - limit_written, cpu_used


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 5
    with tempfile.TemporaryDirectory() as folder:
        for kind, second in ((Claude, "codex"), (Codex, "claude")):
            for size in (3, 30):
                results = [switch(Path(folder), kind, second, size * 1_000_000) for _ in range(runs)]
                seconds, cpu = map(statistics.median, zip(*results, strict=True))
                print(f"{kind.__name__.lower()} to {second}, {size} MB: {seconds:.2f} s, CPU {cpu:.2f} s", flush=True)
