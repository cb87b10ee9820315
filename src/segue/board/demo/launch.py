"""Run the demo's board in a process of its own, which knows only a throwaway home."""

import json
import os
import subprocess
from collections.abc import Callable

from segue.board.access import Entrance
from segue.commands.demo import PYTHON_MODULE, throwaway_environment
from segue.core.errors import SegueError
from segue.core.leftovers import scratch_folder
from segue.core.system import find_program


def serve_demo(port: int | None, announce: Callable[[Entrance], None]) -> None:
    """Serve the demo until this process is interrupted, and then delete its home."""
    git = find_program("git")
    if not git:
        raise SegueError("git_failed", "The demo needs git, which is not on the PATH.", "Install git.")
    with scratch_folder("segue-board-") as folder:
        home = folder.resolve()
        environment = throwaway_environment(home) | {"PATH": os.path.dirname(git)}
        command = [*PYTHON_MODULE, "segue.board.demo", json.dumps(port)]
        # Leaving this block closes the process's input, which ends it. So does a kill of this process.
        with subprocess.Popen(
            command, cwd=home, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        ) as process:
            assert process.stdout
            first_line = process.stdout.readline()
            if not first_line:
                raise SegueError("internal_error", "The demo stopped before it was ready. This is a bug in Segue.")
            answer = json.loads(first_line)
            if "error" in answer:
                raise SegueError(*answer["error"])
            announce(Entrance(**answer))
            process.wait()
