"""Show what one task of a run has changed."""

import os

from segue.conversation.secrets import Redactor
from segue.core.coerce import well_formed
from segue.core.errors import SegueError
from segue.core.safe_git import QuietGit
from segue.core.workcopy import WorkCopy
from segue.session.lease import Folder
from segue.work.running import state

# The user's settings must not change the form of the patch, or start a program.
DIFF_OPTIONS = ("-p", "-r", "-M", "--no-ext-diff", "--no-textconv", "--no-color", "--no-prefix")


def task_diff(run_id: str, task_id: str, *, cwd: Folder = None) -> str:
    """Return a task's committed changes as a redacted patch. The patch is empty before the task's first commit."""
    workcopy = WorkCopy.at(cwd).owner()
    run = state.find(workcopy, run_id)
    progress = next((each for each in run.tasks if each.task.id == task_id), None)
    if not progress:
        raise SegueError("not_found", f"{run.id} has no task {task_id}.", "Run segue runs show to see its tasks.")
    if not progress.base or not progress.head:
        return ""
    git = QuietGit(workcopy.root)
    patch = git("diff-tree", *DIFF_OPTIONS, "--end-of-options", progress.base, progress.head)
    return Redactor(os.environ).text(well_formed(patch))
