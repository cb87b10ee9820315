"""Make a worktree's environment, and say what is still in doubt about it."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.wording import list_names
from segue.core.workcopy import FOLDER
from segue.work.agents.supervising import Watch
from segue.work.environment import node, record
from segue.work.environment.copying import Copier, move_paths
from segue.work.environment.imports import Imports
from segue.work.environment.layout import Layout
from segue.work.environment.record import Environment
from segue.work.environment.virtualenvs import active_virtualenv, copy_generated_files, copy_virtualenvs
from segue.work.worktree import Worktree

MAKES_OWN_MODULES = re.compile(r"\bnpm (ci|clean-install)\b|\b(ln|cp|rsync) [^;&|]*node_modules")
MAX_DOUBTS = 5
HOW_TO_FIX = (
    "Install the project as an editable or linked package, and use relative paths in the commands. "
    "If the checks do use the worktree's code, set verify_environment = false under [run]."
)


class WorktreeEnvironment:
    """The installed packages and the variables of one worktree, which must exist."""

    def __init__(self, worktree: Worktree, watch: Watch = Watch()) -> None:
        self.worktree = worktree
        self.watch = watch
        self.folder = worktree.private_folder

    def exists(self) -> bool:
        """Say whether the environment has been made."""
        return record.load(self.folder) is not None

    def make(self, setup_command: str = "") -> None:
        """Copy the user's virtualenvs and `node_modules`. What the worktree has already is left as it is."""
        layout = self._layout()
        copier = Copier(layout, self.watch)

        active = active_virtualenv(layout, self.watch)
        virtualenvs = copy_virtualenvs(copier, active, self.folder)
        copy_generated_files(copier)
        if not MAKES_OWN_MODULES.search(setup_command):
            node.copy_modules(copier)

        environment = Environment(
            moves=copier.moves,
            virtualenvs=[str(copy) for copy in virtualenvs],
            active=copier.moved(str(active)) if active else None,
        )
        record.save(self.folder, environment)

    def copy_files(self, patterns: Iterable[str]) -> list[str]:
        """Copy the checkout's files that match `patterns`, such as `.env`. Return the patterns that match nothing."""
        root = self.worktree.workcopy.root
        copier = Copier(self._layout(), self.watch)
        unmatched = []
        for pattern in patterns:
            matches = [path for path in root.glob(pattern) if path.relative_to(root).parts[0] not in (FOLDER, ".git")]
            if not matches:
                unmatched.append(pattern)
            for path in matches:
                copier.copy_from_checkout(path)
        return unmatched

    def redirect_imports(self, commands: Collection[str]) -> None:
        """Keep Python and Node from the user's source files, where copying alone has not done that."""
        layout = self._layout()
        node.block_users_packages(layout)
        environment = record.load(self.folder) or Environment()
        imports = Imports(layout, commands, environment.variables(layout), self.watch)
        environment.python_path = list(dict.fromkeys([*environment.python_path, *imports.folders_to_search_first()]))
        record.save(self.folder, environment)

    def variables(self) -> dict[str, str]:
        """Return the variables to set for a command in the worktree."""
        environment = record.load(self.folder) or Environment()
        return environment.variables(self._layout())

    def script(self) -> Path | None:
        """Return a script that sets the variables in someone's own shell, or None if there are none to set."""
        variables = self.variables()
        return record.write_script(self.folder, variables) if variables else None

    def require_own_code(self, commands: Collection[str]) -> None:
        """Raise `setup_failed` if these commands could run other code than the worktree's."""
        layout = self._layout()
        checkouts = {str(checkout): str(layout.worktree) for checkout in layout.checkouts}
        doubts = []
        for command in commands:
            if move_paths(command, checkouts) != command:
                doubts.append(f"The command `{command}` names your checkout.")
        doubts += Imports(layout, commands, self.variables(), self.watch).doubts()
        doubts += node.doubts(layout)
        if doubts:
            listed = list_names(doubts, MAX_DOUBTS, separator=" ")
            message = f"Segue cannot make sure that the checks test the worktree's code. {listed} {HOW_TO_FIX}"
            raise SegueError("setup_failed", message)

    def _layout(self) -> Layout:
        return Layout(self.worktree)
