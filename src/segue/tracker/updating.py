"""The calls that change an issue. They preview, unless given `apply` where the settings allow writes."""

import os
import re

from segue.core.errors import SegueError, suggestion
from segue.core.git import git
from segue.core.workcopy import WorkCopy
from segue.forge.detect import forge_of
from segue.forge.protocol import PullRequest
from segue.tracker.applying import Change, Notes, TrackerUpdate, update
from segue.tracker.changes import claiming, commenting, linking
from segue.tracker.comments import cleaned
from segue.tracker.jira import Issue, Jira
from segue.tracker.settings import MILESTONES, PROJECT_KEY, REVIEW, START, TrackerSettings, origin, required_settings
from segue.tracker.transitions import advancing, moving


def tracker_mutate(
    key: str,
    *,
    claim: bool = False,
    transition: str | None = None,
    comment: str | None = None,
    apply: bool = False,
    cwd: str | os.PathLike[str] | None = None,
) -> TrackerUpdate:
    """Claim an issue, take it to a milestone and comment on it, in that order."""
    if not claim and transition is None and comment is None:
        raise SegueError("usage", "No change was asked for.", "Give --claim, --transition or --comment.")
    settings = required_settings(WorkCopy.at(cwd))
    key, transition = _checked(settings, key, transition, apply)
    text = None if comment is None else cleaned(comment)
    jira = Jira(settings)

    def changes(_: Issue, notes: Notes) -> list[Change]:
        return [
            *([claiming(jira)] if claim else []),
            *([moving(jira, notes, transition, only_forwards=False)] if transition else []),
            *([commenting(jira, text)] if text else []),
        ]

    return update(jira, key, changes, apply)


def tracker_pr_sync(
    key: str,
    pr: int | None = None,
    *,
    milestone: str | None = None,
    apply: bool = False,
    cwd: str | os.PathLike[str] | None = None,
) -> TrackerUpdate:
    """Link a pull request, by default the current branch's, and take the issue to the milestone that it has reached."""
    settings = required_settings(workcopy := WorkCopy.at(cwd))
    _checked(settings, key, milestone, apply)
    forge = forge_of(workcopy)
    if pr is not None:
        return sync_pull(settings, key, forge.pull(pr), milestone=milestone, apply=apply)
    branch = os.fsdecode(git(workcopy.root, "branch", "--show-current")).strip()
    return sync_pull(settings, key, forge.pull_from(branch) if branch else None, milestone=milestone, apply=apply)


def sync_pull(
    settings: TrackerSettings, key: str, pull: PullRequest | None, *, milestone: str | None = None, apply: bool = False
) -> TrackerUpdate:
    """One that is closed or merged is only linked. Without one, only `in_progress` can be asked for."""
    key, milestone = _checked(settings, key, milestone, apply)
    if not pull and milestone != START:
        raise SegueError("not_found", "This branch has no open pull request.", "Open one, or name one with --pr.")
    if pull and milestone == REVIEW and (pull.is_draft or pull.state != "open"):
        message = f"Pull request {pull.number} is {'a draft' if pull.state == 'open' else pull.state}."
        raise SegueError("pull_not_ready", message, f"{REVIEW} needs one that is open and not a draft.")
    if pull:
        milestone = (milestone or (START if pull.is_draft else REVIEW)) if pull.state == "open" else None
    jira = Jira(settings)

    def changes(issue: Issue, notes: Notes) -> list[Change]:
        moves = advancing(jira, issue, notes, milestone) if milestone else []
        return [linking(jira, pull), *moves] if pull else moves

    return update(jira, key, changes, apply)


def issue_key(settings: TrackerSettings, typed: str) -> str:
    """From a key in any letter case, or the address of its page. What was typed is not repeated: it may be anything."""
    if "/" in (typed := typed.strip()):
        if origin(typed) != settings.site:
            raise SegueError("usage", f"That address is not on {settings.site}.", "Give the issue's key.")
        page = re.search(r"(?:/browse/|[?&]selectedIssue=)([^/?&#]*)", typed)
        typed = page[1] if page else ""
    if not (found := re.fullmatch(f"({PROJECT_KEY})-0*([1-9][0-9]{{0,17}})", typed.upper())):
        raise SegueError("usage", "That is not an issue's key.", f"Give one such as {settings.project}-123.")
    if found[1] != settings.project:
        hint = "Only the project under [tracker] can be changed."
        raise SegueError("wrong_project", f"{found[0]} is not in the project {settings.project}.", hint)
    return f"{found[1]}-{found[2]}"


def _checked(settings: TrackerSettings, key: str, milestone: str | None, apply: bool) -> tuple[str, str | None]:
    """What can be refused before any service is called."""
    key = issue_key(settings, key)
    if milestone is not None:
        if (milestone := re.sub("[- ]", "_", milestone.strip().lower())) not in MILESTONES:
            raise SegueError("usage", "That is not a milestone.", suggestion(milestone, list(MILESTONES)))
        if milestone not in settings.transitions:
            hint = f'Add it to segue.toml, as in: {milestone} = "STATUS NAME"'
            raise SegueError("invalid_settings", f"[tracker.transitions] has no {milestone}.", hint)
    if apply and not settings.writes:
        hint = "To allow them, set writes = true under [tracker] in segue.toml."
        raise SegueError("writes_disabled", "Writes to Jira are off.", hint)
    return key, milestone
