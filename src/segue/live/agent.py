"""One agent on the person's terminal: start it, watch it, and stop it.

The agent inherits the terminal itself. Segue reads none of its keys and none of its output.
"""

import os
import subprocess
import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import NamedTuple

from segue.core.errors import SegueError, cause
from segue.core.leftovers import scratch_folder
from segue.core.process_tree import MARK_VARIABLE, ProcessTree
from segue.core.system import startable
from segue.core.terminal_modes import CLEAR_BELOW, Terminal
from segue.history.resuming import build_launch
from segue.live.signals import SIGNAL_EXIT_BASE, Signals, suspend_job
from segue.tools.registry import all_tools
from segue.tools.store import Ref
from segue.tools.tool import Tool
from segue.tools.watch import Additions, Sighting

LOOK_SECONDS = 0.25  # between two looks at the agent's conversation
LIST_PROCESSES_SECONDS = 1.0  # listing the agent's descendants reads every process on the machine
START_UP_SECONDS = 10.0  # an agent that fails sooner than this has not started properly


class Start(NamedTuple):
    """How to start an agent: on the conversation `ref`, or on a new conversation if that is None."""

    tool: Tool
    workspace: str
    ref: Ref | None = None
    prompt: str | None = None
    plan_mode: bool = False
    flags: Sequence[str] = ()


class Agent:
    """A tool's interactive screen. Use it in a `with` block, which stops the agent if the block ends early."""

    def __init__(self, start: Start, terminal: Terminal, signals: Signals) -> None:
        self.start = start
        self.tool = start.tool
        self.exit_code = 0
        self._terminal = terminal
        self._signals = signals
        self._scratch = ExitStack()
        folder = self._scratch.enter_context(scratch_folder("segue-open-"))
        self._watch = self.tool.watch_class(self.tool, folder.resolve())
        self._additions = Additions()
        self._process: subprocess.Popen[bytes] | None = None
        self._tree: ProcessTree | None = None
        self._started_at = 0.0
        self._pids: list[int] = []
        self._pids_listed_at = 0.0

    def __enter__(self) -> "Agent":
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
        self._scratch.close()

    def prepare(self) -> str | None:
        """Get ready to watch the agent. If Segue will not be able to see its limit, return the reason."""
        self._additions = self._watch.prepare(self.start.flags, self.start.workspace)
        return self._additions.blind_because

    def launch(self) -> None:
        """Start the tool's program. Raises `tool_unavailable` if it cannot be started."""
        start = self.start
        flags = [*self._additions.flags, *start.flags]
        launch = build_launch(
            self.tool, start.ref, start.workspace, prompt=start.prompt, plan_mode=start.plan_mode, flags=flags
        )
        # The agent may start any tool as a command, and with it that tool's background service.
        daemon_checks = [tool.watch_class.is_shared_daemon for tool in all_tools().values()]
        mark = os.urandom(8).hex()
        environment = {**launch.environment, **dict(self._additions.variables), MARK_VARIABLE: mark}

        self._signals.agent_has_keyboard = True
        try:
            command = startable([launch.program, *launch.arguments])
            self._process = subprocess.Popen(command, cwd=launch.folder, env=environment)
        except OSError as error:
            self._signals.agent_has_keyboard = False
            message = f"Cannot start {self.tool.label}: {cause(error)}"
            raise SegueError("tool_unavailable", message, f"Check that {self.tool.program} starts by itself.") from None
        self._tree = ProcessTree(self._process.pid, mark, launch.folder, daemon_checks)
        self._started_at = time.monotonic()

    def wait_for_limit_or_exit(self) -> Sighting | None:
        """Return the usage limit that the agent hits, or None once the agent has exited by itself."""
        assert self._process and self._tree
        while True:
            try:
                status = self._process.wait(LOOK_SECONDS)
            except subprocess.TimeoutExpired:
                self._follow_suspension(self._tree)
                sighting = self._look_for_limit(self._tree)
                if sighting:
                    return sighting
            else:
                self._note_exit(status)
                return None

    def failed_to_start(self) -> bool:
        """Say whether the agent exited with an error straight away, as it does for a flag that it does not know."""
        is_error = 0 < self.exit_code < SIGNAL_EXIT_BASE
        return is_error and time.monotonic() - self._started_at < START_UP_SECONDS

    def stop(self) -> None:
        """End the agent and all its descendants, and restore the terminal. Does nothing if the agent has ended."""
        if not self._process:
            return
        if self._tree:
            self._tree.end(self._watch.stop_signal)
        self._process.kill()  # it has ended by now, unless Segue was interrupted before it knew the tree
        self._process.wait()
        self._take_terminal_back()
        self._terminal.control(CLEAR_BELOW)  # the cursor may be in the middle of what the agent drew

    def _note_exit(self, status: int) -> None:
        """Clean up after an agent that exited. What it left running on purpose stays, as it would without Segue."""
        if status >= 0:
            self.exit_code = status
            self._take_terminal_back()
        else:  # it was killed, and if it was only a launcher, the real agent is still on the terminal
            self.exit_code = SIGNAL_EXIT_BASE - status
            self.stop()

    def _take_terminal_back(self) -> None:
        self._terminal.restore()
        self._signals.agent_has_keyboard = False
        self._process = None

    def _follow_suspension(self, tree: ProcessTree) -> None:
        """Suspend Segue too if the agent has suspended only itself. Otherwise the shell would go on waiting."""
        if not tree.is_suspended():
            return
        time.sleep(LOOK_SECONDS)  # after `fg`, Segue may run a moment before the agent does
        if tree.is_suspended():
            suspend_job()
            tree.resume()

    def _look_for_limit(self, tree: ProcessTree) -> Sighting | None:
        if self._additions.blind_because:
            return None
        if time.monotonic() - self._pids_listed_at > LIST_PROCESSES_SECONDS:
            self._pids = tree.pids()
            self._pids_listed_at = time.monotonic()
        try:
            return self._watch.find_limit(self._pids)
        except Exception:  # a record is half written or unknown, which must never end the person's agent
            return None
