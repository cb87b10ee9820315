"""Make a worktree ready, and run the gate in it. Runs and `close` both use this."""

import threading
from collections.abc import Callable

from segue.core.errors import SegueError
from segue.core.wording import list_names
from segue.core.workcopy import WorkCopy
from segue.session.settings import session_settings
from segue.work.agents.supervising import Watch
from segue.work.checking.gate import Gate, run_check, run_gate
from segue.work.environment.provide import WorktreeEnvironment
from segue.work.settings import RunSettings, run_settings
from segue.work.worktree import Worktree


class WorktreeSetup:
    """Runs a repository's set-up command and gate in worktrees.

    `raise_if_stopped` is called after each command, so that a command which was stopped does not count as failed.
    """

    def __init__(
        self,
        gate_commands: dict[str, str],
        settings: RunSettings,
        *,
        warn: Callable[[str], None] = lambda text: None,
        raise_if_stopped: Callable[[], None] = lambda: None,
    ) -> None:
        self.gate_commands = gate_commands
        self.settings = settings
        self.warn = warn
        self.raise_if_stopped = raise_if_stopped
        self.git_lock = threading.Lock()  # worktrees are added and removed one at a time

    @classmethod
    def of(cls, workcopy: WorkCopy) -> "WorktreeSetup":
        """Read the settings of a working copy, for use outside a run. Warnings are dropped."""
        return cls(session_settings(workcopy).gate, run_settings(workcopy))

    def prepare(self, worktree: Worktree, commit: str, watch: Watch) -> None:
        """Create the worktree at `commit`, give it an environment of its own, and run the set-up command in it.

        This removes whatever was there, so never call it on a worktree that holds an agent's work.
        """
        with self.git_lock:
            worktree.create(commit)
        environment = WorktreeEnvironment(worktree, watch)
        try:
            environment.make(self.settings.setup)
            unmatched = environment.copy_files(self.settings.copy_files)
        finally:
            self.raise_if_stopped()
        if unmatched:
            self.warn(f"No file matches these patterns of copy_files: {list_names(unmatched)}")
        if self.settings.setup:
            self._run_setup_command(worktree, environment, watch)
        environment.redirect_imports(self.gate_commands.values())

        edited = worktree.mark_prepared()
        if edited:
            self.warn(f"The set-up command changed tracked files, which were put back: {list_names(edited)}")

    def add_missing_environment(self, worktree: Worktree, watch: Watch) -> None:
        """Give an environment to a worktree that has none, because an older Segue made the worktree."""
        environment = WorktreeEnvironment(worktree, watch)
        if not environment.exists():
            environment.make()
            environment.redirect_imports(self.gate_commands.values())

    def _run_setup_command(self, worktree: Worktree, environment: WorktreeEnvironment, watch: Watch) -> None:
        variables = environment.variables()
        variables.pop("UV_NO_SYNC", None)  # a set-up command may install
        variables["UV_VENV_CLEAR"] = "1"  # lets `uv venv` replace the copied virtualenv
        check = run_check("setup", self.settings.setup, worktree.path, self.settings.gate_minutes, watch, variables)
        self.raise_if_stopped()
        if not check.passed:
            raise SegueError("setup_failed", f"The set-up command failed.\n{check.output}")

    def restore_and_warn(self, worktree: Worktree, commit: str) -> None:
        """Reset the worktree's files to `commit`. Other changes are set aside, and a warning says where."""
        kept_ref = worktree.restore(commit)
        if kept_ref:
            self.warn(f"Changes that no builder made were found in {worktree.path.name}. They are in {kept_ref}.")

    def run_gate(self, worktree: Worktree, commit: str, watch: Watch) -> Gate:
        """Run the gate on exactly the files of `commit`.

        Raises `setup_failed` if the checks could have tested other code, because their result then means nothing.
        """
        self.restore_and_warn(worktree, commit)
        tree = worktree.tree(commit)
        environment = WorktreeEnvironment(worktree, watch)
        variables = environment.variables()
        gate = run_gate(self.gate_commands, worktree.path, tree, self.settings.gate_minutes, watch, variables)
        worktree.restore(commit)  # what the checks wrote is not the builder's work
        try:
            if gate.checks and self.settings.verify_environment:
                environment.require_own_code(self.gate_commands.values())
        finally:
            self.raise_if_stopped()
        return gate
