"""Bring the tracker up to date: close what is solved, and keep what is left from being forgotten."""

from collections.abc import Iterator
from contextlib import contextmanager

from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy
from segue.forge.issues import Draft, file_once, filed
from segue.forge.protocol import Forge, PullRequest
from segue.tracker.settings import START, TrackerSettings
from segue.tracker.updating import issue_key, sync_pull, tracker_mutate
from segue.work.closing.result import Closing, SortedTask
from segue.work.plan import Task
from segue.work.running import prompts

Pairs = list[tuple[SortedTask, Task]]


def require_known(issues: list[str], jira: TrackerSettings | None) -> None:
    if other := next((each for each in issues if each.isdecimal() == bool(jira)), None):
        kind = "a key of Jira, which is the tracker" if jira else "a number, and Jira is not the tracker"
        raise SegueError("usage", f"The issue {other} is not {kind}.", "Mend it in the plan, or in --solves.")
    for each in issues:
        if jira:
            issue_key(jira, each)


def solved_issues(states: list[SortedTask], tasks: list[Task], named: list[str]) -> list[str]:
    """Those that the user named, and those of which every task is done. To study an issue does not solve it."""
    unsolved = {each.issue for each in states if each.state != "done"}
    built = (task.issue for task in tasks if task.issue and task.scope and task.issue not in unsolved)
    return list(dict.fromkeys([*named, *built]))


def update(
    workcopy: WorkCopy,
    forge: Forge | None,
    jira: TrackerSettings | None,
    closing: Closing,
    tasks: list[Task],
    pull: PullRequest | None,
) -> None:
    """`tasks` are those of `closing`, in its order. Afterwards its `solved` has only what the tracker was told."""
    pairs = list(zip(closing.tasks, tasks, strict=True))
    if jira:
        _update_jira(workcopy, jira, closing, pairs, pull)
    elif forge:
        _update_forge(forge, closing, pairs)
    else:
        closing.solved = []
    if lost := [each.id for each in closing.tasks if each.state != "done" and not each.carried_over]:
        closing.warnings.append(f"No issue holds what is left of {', '.join(lost)}. The plan is in .segue/plans.")


def _update_forge(forge: Forge, closing: Closing, pairs: Pairs) -> None:
    """A task that a later session takes up keeps its carry-over issue, which is closed once it is done."""
    for number in list(closing.solved):
        with _unless_missing(closing, number):
            if (issue := forge.issue(int(number))).is_open:
                forge.close_issue(issue)
    for earlier in filed(forge, [_draft(it, task) for it, task in pairs if it.state == "done"]):
        forge.close_issue(earlier)
    left = [(it, _draft(it, task)) for it, task in pairs if it.state != "done"]
    for (it, _), filing in zip(left, file_once(forge, [draft for _, draft in left], closed_too=False), strict=True):
        it.carried_over = filing.issue.url


def _update_jira(
    workcopy: WorkCopy, jira: TrackerSettings, closing: Closing, pairs: Pairs, pull: PullRequest | None
) -> None:
    """Segue neither closes nor files an issue there. A solved one goes to review, and what is left is a comment."""
    keys = list(dict.fromkeys([*closing.solved, *(it.issue for it, _ in pairs if it.issue)]))
    if keys and not (jira.writes and pull):
        why = "there is no pull request" if jira.writes else "writes are off under [tracker]"
        closing.warnings.append(f"No issue was moved in Jira, since {why}.")
        keys, closing.solved = [], []
    for key in (each for each in keys if each in closing.solved or START in jira.transitions):
        with _unless_missing(closing, key):
            sync_pull(jira, key, pull, milestone=None if key in closing.solved else START, apply=True)
    for it, task in pairs:
        if it.state != "done" and it.issue and jira.writes:
            with _unless_missing(closing, it.issue):
                comment = f"Carried over: {_draft(it, task).body[:10_000]}"
                it.carried_over = tracker_mutate(it.issue, comment=comment, apply=True, cwd=workcopy.root).url


@contextmanager
def _unless_missing(closing: Closing, issue: str) -> Iterator[None]:
    """What no repeat would mend must not keep the session open."""
    try:
        yield
    except SegueError as error:
        if error.code not in ("not_found", "wrong_project", "transition_unavailable", "pull_not_ready"):
            raise
        closing.solved = [each for each in closing.solved if each != issue]
        closing.warnings.append(f"The issue {issue} was not updated. {error.message}")


def _draft(it: SortedTask, task: Task) -> Draft:
    source = f"\nIt is part of issue {it.issue}." if it.issue else ""
    body = f"{prompts.purpose(task)}\n\nState: {it.state.replace('_', ' ')}. {it.evidence}{source}"
    return Draft(f"carryover {task.id} {task.prompt}", f"[Carryover] {it.title}", body, ["carryover"])
