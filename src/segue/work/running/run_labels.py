"""What a viewer needs beside a `Run`: what each task is about, and which names it must not show."""

from typing import NamedTuple

from segue.core.workcopy import WorkCopy
from segue.session.lease import Folder
from segue.work.running import state


class RunLabels(NamedTuple):
    """`titles` has each task's redacted first sentence, by the task's id.

    `job_aliases` are the private names of the run's hosted jobs, which its reasons, warnings and feed may quote.
    """

    titles: dict[str, str]
    job_aliases: set[str]


def run_labels(run_id: str, *, cwd: Folder = None) -> RunLabels:
    """Return the labels of a saved run."""
    run = state.find(WorkCopy.at(cwd).owner(), run_id)
    return RunLabels(
        titles={progress.task.id: progress.task.sentence() for progress in run.tasks},
        job_aliases={progress.job for progress in run.every_task() if progress.job},
    )
