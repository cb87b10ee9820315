"""Bring the tracker up to date: close what is solved, and keep what is left from being forgotten."""

from collections.abc import Iterator

from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy
from segue.forge.filing import Draft, file_once
from segue.forge.protocol import Forge, PullRequest
from segue.tracker.settings import START, TrackerSettings
from segue.tracker.updating import sync_pull, tracker_mutate
from segue.work import prompts
from segue.work.closing.result import Closing, SortedTask
from segue.work.plan import Task


def solved_issues(tasks: list[SortedTask], named: list[str]) -> list[str]:
    """Those that the user named, and those of which every task is done."""
    unsolved = {each.issue for each in tasks if each.state != "done"}
    return list(dict.fromkeys([*named, *(each.issue for each in tasks if each.issue and each.issue not in unsolved)]))


def require_known(issues: list[str], is_jira: bool) -> None:
    if other := next((each for each in issues if each.isdecimal() == is_jira), None):
        kind = "a key of Jira, which is the tracker" if is_jira else "a number, and Jira is not the tracker"
        raise SegueError("usage", f"The issue {other} is not {kind}.", "Mend it in the plan, or in --solves.")


def update_forge(forge: Forge, closing: Closing, tasks: list[Task]) -> None:
    """`tasks` are those of `closing`, in its order."""
    for number in list(closing.solved):
        try:
            if (issue := forge.issue(int(number))).is_open:
                forge.close_issue(issue)
        except SegueError as error:
            if error.code != "not_found":  # which no repeat would mend
                raise
            closing.solved.remove(number)
            closing.warnings.append(f"There is no issue {number} to close. {error.message}")
    left = list(_left(closing, tasks))
    drafts = [
        Draft(f"{closing.session_id} {task.id} {task.prompt}", f"[Carryover] {it.title}", body, ["carryover"])
        for it, task, body in left
    ]
    for (it, _, _), issue in zip(left, file_once(forge, drafts), strict=True):
        it.carried_over = issue.url


def update_jira(
    copy: WorkCopy, jira: TrackerSettings, closing: Closing, tasks: list[Task], pull: PullRequest | None
) -> None:
    """Segue neither closes nor files an issue there. A solved one goes to review, and what is left is a comment."""
    keys = list(dict.fromkeys([*closing.solved, *(each.issue for each in closing.tasks if each.issue)]))
    if keys and not jira.writes:
        closing.warnings.append("Jira was not updated, since writes are off under [tracker].")
    for key in keys if pull and jira.writes else ():
        if key in closing.solved or START in jira.transitions:
            sync_pull(jira, key, pull, milestone=None if key in closing.solved else START, apply=True)
    for it, _, body in _left(closing, tasks):
        if it.issue and jira.writes:
            it.carried_over = tracker_mutate(
                it.issue, comment=f"Carried over: {body[:10_000]}", apply=True, cwd=copy.root
            ).url


def _left(closing: Closing, tasks: list[Task]) -> Iterator[tuple[SortedTask, Task, str]]:
    for it, task in zip(closing.tasks, tasks, strict=True):
        if it.state != "done":
            source = f"\nIt is part of issue {it.issue}." if it.issue else ""
            yield it, task, f"{prompts.purpose(task)}\n\nState: {it.state.replace('_', ' ')}. {it.evidence}{source}"
