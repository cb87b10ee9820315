"""What is going on across all the projects of this machine. `status` tells the same of one working copy."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from segue.conversation.overview import Overview, Source
from segue.core.errors import SegueError
from segue.core.workcopy import FOLDER, WorkCopy
from segue.history.index.catalog import Catalog
from segue.history.stores import chosen_tools
from segue.mail.presence import Presence
from segue.tools.tool import base_name
from segue.work.running.outcome import Run
from segue.work.running.saved_runs import list_runs, show_run

MAX_CHECKED = 100  # of the newest conversations, to see whether they are open
MAX_RUNS = 10  # of each project's newest runs


class OpenRun(NamedTuple):
    """A run that is not finished, and the working copy that it is in."""

    project: Path
    run: Run

    def needs_person(self) -> bool:
        """Say whether the run will stay as it is until someone acts."""
        if self.run.status == "paused":
            return self.run.resume_at is None
        return self.run.status in ("blocked", "stopped")


class Activity:
    """Answers questions about all projects after one scan of the stores."""

    def __init__(self) -> None:
        self._catalog = Catalog(chosen_tools(None))
        self._rows = sorted(self._catalog.rows.values(), key=lambda row: row.updated_at, reverse=True)

    def projects(self) -> list[Path]:
        """Return the known working copies: the current folder's, and then each that a conversation ran in.

        A workspace that is not on this machine is left out. A task's worktree counts as the user's working copy.
        """
        roots = []
        with suppress(OSError):  # the current folder may have been deleted
            here = WorkCopy.at().owner()
            if here.is_git and here.root != Path.home().resolve():
                roots.append(here.root)
        for workspace in dict.fromkeys(row.workspace for row in self._rows):
            if workspace and os.path.isabs(workspace) and os.path.isdir(workspace):
                roots.append(_root_of(workspace))
        return list(dict.fromkeys(roots))

    def conversations(self) -> set[Source]:
        """Return the tool and the id of every conversation in this machine's stores."""
        return {Source(*found.ref.key) for found in self._catalog.found.values()}

    def running_agents(self) -> list[Overview]:
        """Return the conversations that an agent has open now, newest first."""
        running_by_hooks = set()
        for workcopy in self._projects_with_state():
            with suppress(SegueError):
                agents = Presence(workcopy).agents()
                running_by_hooks |= {(agent.tool, agent.id) for agent in agents if agent.is_running()}

        running = []
        main_rows = [row for row in self._rows if not row.parent]
        for row in main_rows[:MAX_CHECKED]:
            tool, ref = self._catalog.found[row.key]
            if (base_name(ref.tool), ref.id) in running_by_hooks or tool.host.is_running(ref):
                running.append(self._catalog.overview(row))
        return running

    def open_runs(self) -> list[OpenRun]:
        """Return the runs that have begun and are not done. A project whose runs cannot be read is skipped."""
        runs = []
        for workcopy in self._projects_with_state():
            with suppress(SegueError, OSError):
                for summary in list_runs(cwd=workcopy.root)[:MAX_RUNS]:
                    if summary.status not in ("planned", "done"):
                        runs.append(OpenRun(workcopy.root, show_run(summary.id, cwd=workcopy.root)))
        return runs

    def _projects_with_state(self) -> list[WorkCopy]:
        return [WorkCopy.at(root) for root in self.projects() if os.path.isdir(root / FOLDER)]


def _root_of(workspace: str) -> Path:
    """Return the top of a workspace's working copy. A home folder that is a repository is no part of a project."""
    root = WorkCopy.at(workspace).owner().root
    return Path(workspace).resolve() if root == Path.home().resolve() else root
