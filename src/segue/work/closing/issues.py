"""Update the tracker: close the issues that are solved, and keep unfinished tasks from being forgotten."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.http import ServiceError
from segue.core.workcopy import WorkCopy
from segue.forge.issues import Draft, file_once, filed
from segue.forge.protocol import Forge, Issue, PullRequest
from segue.tracker.settings import START, TrackerSettings
from segue.tracker.updating import issue_key, sync_pull, tracker_mutate
from segue.work.closing.result import Closing, SortedTask
from segue.work.plan import Task
from segue.work.running import prompts

MAX_JIRA_COMMENT = 10_000
# Closing again would not fix these, so they must not keep the session open.
PERMANENT_ERRORS = ("not_found", "wrong_project", "transition_unavailable", "pull_not_ready")
PERMANENT_STATUSES = (400, 422)  # The request itself was refused, as when a Jira transition has required fields.


class TaskOutcome(NamedTuple):
    """A task as the plan has it, and its entry in the result of closing."""

    task: Task
    entry: SortedTask

    @property
    def is_done(self) -> bool:
        return self.entry.state == "done"

    def carryover(self) -> Draft:
        """Describe what is left of the task. The key stays the same when a later session takes the task up."""
        state = self.entry.state.replace("_", " ")
        body = f"{prompts.purpose(self.task)}\n\nState: {state}. {self.entry.evidence}"
        if self.entry.issue:
            body += f"\nIt is part of issue {self.entry.issue}."
        return Draft(
            key=f"carryover {self.task.id} {self.task.prompt}",
            title=f"[Carryover] {self.entry.title}",
            body=body,
            labels=["carryover"],
        )


def require_valid_issues(issues: list[str], jira: TrackerSettings | None) -> None:
    """Refuse an issue that the tracker cannot have: Jira uses keys, and a forge uses numbers."""
    for issue in issues:
        if jira and issue.isdecimal():
            hint = "Use a key such as ABC-12 in the plan or in --solves."
            raise SegueError("usage", f"{issue} is not a Jira key.", hint)
        if not jira and not issue.isdecimal():
            hint = "Use a number such as 12 in the plan or in --solves."
            raise SegueError("usage", f"{issue} is not an issue number, and Jira is not the tracker.", hint)
    if jira:
        for issue in issues:
            issue_key(jira, issue)  # Raises if the key is not valid for the configured project.


def solved_issues(sorted_tasks: list[SortedTask], tasks: list[Task], named: list[str]) -> list[str]:
    """Return the issues that the user `named`, and those whose tasks are all done.

    An issue whose tasks were all read-only has been studied, and is not solved.
    """
    unfinished = {task.issue for task in sorted_tasks if task.state != "done"}
    solved = list(named)
    for task in tasks:
        is_read_only = not task.scope
        if task.issue and not is_read_only and task.issue not in unfinished:
            solved.append(task.issue)
    return list(dict.fromkeys(solved))


def update_issues(
    workcopy: WorkCopy,
    closing: Closing,
    tasks: list[Task],
    *,
    forge: Forge | None,
    jira: TrackerSettings | None,
    pull: PullRequest | None,
    in_other_pulls: Collection[str],
) -> None:
    """Tell Jira, or else the forge, what was solved and what is left. `tasks` are in the order of `closing.tasks`.

    Afterwards `closing.solved` has only the issues that the tracker accepted, and each task that was carried over has
    the address of its issue. The issues `in_other_pulls` are left for the merge of those pull requests to close.
    """
    outcomes = [TaskOutcome(task=task, entry=entry) for task, entry in zip(tasks, closing.tasks, strict=True)]
    if jira:
        _move_jira_issues(jira, closing, pull)
        _comment_on_jira_issues(workcopy, jira, closing, outcomes)
    elif forge:
        _update_forge(forge, closing, outcomes, pull, in_other_pulls)
    else:
        closing.solved = []

    untracked = [task.id for task in closing.tasks if task.state != "done" and not task.carried_over]
    if untracked:
        names = ", ".join(untracked)
        closing.warnings.append(f"No issue holds what is left of {names}. The plan is in .segue/plans.")


def finished_carryovers(forge: Forge, closing: Closing, tasks: list[Task]) -> list[Issue]:
    """Return the open issues that an earlier session filed for tasks that are done now."""
    outcomes = [TaskOutcome(task=task, entry=entry) for task, entry in zip(tasks, closing.tasks, strict=True)]
    done = [outcome.carryover() for outcome in outcomes if outcome.is_done]
    return list(filed(forge, done)) if done and forge.has_issues() else []


def _update_forge(
    forge: Forge,
    closing: Closing,
    outcomes: list[TaskOutcome],
    pull: PullRequest | None,
    in_other_pulls: Collection[str],
) -> None:
    """Close the solved issues, unless a pull request is yet to be merged. File an issue for each unfinished task."""
    if (closing.solved or outcomes) and not forge.has_issues():
        if closing.solved or not all(outcome.is_done for outcome in outcomes):
            closing.warnings.append(f"Issues are turned off in {forge.repo}, so no issue was closed or filed.")
        closing.solved = []
        return

    awaits_merge = pull is not None and pull.state != "merged"
    for number in list(closing.solved):
        with _skipping_permanent_errors(closing, number):
            issue = forge.issue(int(number))
            if issue.is_open and not awaits_merge and number not in in_other_pulls:
                forge.close_issue(issue)

    if not (awaits_merge or in_other_pulls):
        for carryover_issue in finished_carryovers(forge, closing, [outcome.task for outcome in outcomes]):
            forge.close_issue(carryover_issue)

    unfinished = [outcome for outcome in outcomes if not outcome.is_done]
    drafts = [outcome.carryover() for outcome in unfinished]
    filings = file_once(forge, drafts, closed_too=False)
    for outcome, filing in zip(unfinished, filings, strict=True):
        outcome.entry.carried_over = filing.issue.url


def _move_jira_issues(jira: TrackerSettings, closing: Closing, pull: PullRequest | None) -> None:
    """Link each issue to the pull request. Solved issues move to review, and the others to in progress.

    Segue never closes an issue in Jira.
    """
    task_issues = [task.issue for task in closing.tasks if task.issue]
    keys = list(dict.fromkeys([*closing.solved, *task_issues]))
    if keys and not (jira.writes and pull):
        reason = "there is no pull request" if jira.writes else "writes are off under [tracker]"
        closing.warnings.append(f"No issue was moved in Jira, since {reason}.")
        closing.solved = []
        return

    for key in keys:
        is_solved = key in closing.solved
        if is_solved or START in jira.transitions:
            milestone = None if is_solved else START  # With None, the pull request's state decides.
            with _skipping_permanent_errors(closing, key):
                sync_pull(jira, key, pull, milestone=milestone, apply=True)


def _comment_on_jira_issues(
    workcopy: WorkCopy, jira: TrackerSettings, closing: Closing, outcomes: list[TaskOutcome]
) -> None:
    """Post what is left of each unfinished task as a comment on its issue. Segue never files an issue in Jira."""
    if not jira.writes:
        return
    for outcome in outcomes:
        key = outcome.entry.issue
        if outcome.is_done or not key:
            continue
        with _skipping_permanent_errors(closing, key):
            remainder = outcome.carryover().body[:MAX_JIRA_COMMENT]
            change = tracker_mutate(key, comment=f"Carried over: {remainder}", apply=True, cwd=workcopy.root)
            outcome.entry.carried_over = change.url


@contextmanager
def _skipping_permanent_errors(closing: Closing, issue: str) -> Iterator[None]:
    """Turn a permanent error into a warning, and take `issue` off the solved list."""
    try:
        yield
    except SegueError as error:
        is_refused = isinstance(error, ServiceError) and error.status in PERMANENT_STATUSES
        if error.code not in PERMANENT_ERRORS and not is_refused:
            raise
        closing.solved = [solved for solved in closing.solved if solved != issue]
        closing.warnings.append(f"The issue {issue} was not updated. {error.message}")
