"""The public functions that change a Jira issue. They only preview, unless given `apply`."""

import os
import re

from segue.core.errors import SegueError, suggestion
from segue.core.git import git
from segue.core.system import refuse_on_windows
from segue.core.workcopy import WorkCopy
from segue.forge.detect import forge_of
from segue.forge.protocol import PullRequest
from segue.tracker.applying import Change, Notes, TrackerUpdate, update
from segue.tracker.changes import claim_change, comment_change, link_change
from segue.tracker.comments import cleaned
from segue.tracker.jira import Issue, Jira
from segue.tracker.settings import MILESTONES, PROJECT_KEY, REVIEW, START, TrackerSettings, origin, required_settings
from segue.tracker.transitions import forward_changes, transition_change


def tracker_mutate(
    key: str,
    *,
    claim: bool = False,
    transition: str | None = None,
    comment: str | None = None,
    apply: bool = False,
    cwd: str | os.PathLike[str] | None = None,
) -> TrackerUpdate:
    """Claim a Jira issue, take it to a milestone and comment on it, in that order.

    Without `apply`, only return a preview. A repeat is safe: it sends only what is missing.
    """
    refuse_on_windows("Changing a Jira issue")
    if not claim and transition is None and comment is None:
        raise SegueError("usage", "No change was asked for.", "Give --claim, --transition or --comment.")
    settings = required_settings(WorkCopy.at(cwd))
    key, transition = _checked(settings, key, transition, apply)
    comment_text = None if comment is None else cleaned(comment)
    jira = Jira(settings)

    def changes_for(_issue: Issue, notes: Notes) -> list[Change]:
        changes = []
        if claim:
            changes.append(claim_change(jira))
        if transition:
            changes.append(transition_change(jira, notes, transition, only_forwards=False))
        if comment_text:
            changes.append(comment_change(jira, comment_text))
        return changes

    return update(jira, key, changes_for, apply)


def tracker_pr_sync(
    key: str,
    pr: int | None = None,
    *,
    milestone: str | None = None,
    apply: bool = False,
    cwd: str | os.PathLike[str] | None = None,
) -> TrackerUpdate:
    """Link a pull request to a Jira issue, and take the issue to the milestone that the pull request has reached.

    Without `pr`, use the current branch's pull request. Without `apply`, only return a preview.
    """
    refuse_on_windows("Changing a Jira issue")
    workcopy = WorkCopy.at(cwd)
    settings = required_settings(workcopy)
    _checked(settings, key, milestone, apply)  # refuse bad arguments before the forge is contacted
    forge = forge_of(workcopy)
    pull: PullRequest | None
    if pr is not None:
        pull = forge.pull(pr)
    else:
        branch = os.fsdecode(git(workcopy.root, "branch", "--show-current")).strip()
        pull = forge.pull_from(branch) if branch else None
    return sync_pull(settings, key, pull, milestone=milestone, apply=apply)


def sync_pull(
    settings: TrackerSettings, key: str, pull: PullRequest | None, *, milestone: str | None = None, apply: bool = False
) -> TrackerUpdate:
    """Link `pull` to the issue, and move the issue forwards to match.

    A closed or merged pull request is only linked. Without a pull request, the milestone must be `in_progress`.
    """
    key, asked_milestone = _checked(settings, key, milestone, apply)
    target = _milestone_for(pull, asked_milestone)
    jira = Jira(settings)

    def changes_for(issue: Issue, notes: Notes) -> list[Change]:
        changes = []
        if pull:
            changes.append(link_change(jira, pull))
        if target:
            changes.extend(forward_changes(jira, issue, notes, target))
        return changes

    return update(jira, key, changes_for, apply)


def issue_key(settings: TrackerSettings, typed: str) -> str:
    """Return an issue's key, given the key in any letter case or the address of the issue's page.

    The errors do not repeat invalid text, because it may be anything, even a pasted secret.
    """
    typed = typed.strip()
    if "/" in typed:
        typed = _key_in_address(settings, typed)
    match = re.fullmatch(f"({PROJECT_KEY})-0*([1-9][0-9]{{0,17}})", typed.upper())
    if not match:
        raise SegueError("usage", "That is not an issue's key.", f"Give a key such as {settings.project}-123.")
    project, number = match.groups()
    if project != settings.project:
        hint = "Only the project under [tracker] can be changed."
        raise SegueError("wrong_project", f"{match[0]} is not in the project {settings.project}.", hint)
    return f"{project}-{number}"


def _key_in_address(settings: TrackerSettings, address: str) -> str:
    """Return the part of an issue's or a board's address that names an issue, or empty text."""
    if origin(address) != settings.site:
        raise SegueError("usage", f"That address is not on {settings.site}.", "Give the issue's key.")
    match = re.search(r"(?:/browse/|[?&]selectedIssue=)([^/?&#]*)", address)
    return match[1] if match else ""


def _milestone_for(pull: PullRequest | None, asked: str | None) -> str | None:
    """Return the milestone to move to, if any. Refuse a milestone that the pull request has not reached."""
    if not pull:
        if asked != START:
            raise SegueError("not_found", "This branch has no open pull request.", "Open one, or name one with --pr.")
        return START
    is_open = pull.state == "open"
    if asked == REVIEW and (pull.is_draft or not is_open):
        state = "a draft" if is_open else pull.state
        hint = f"{REVIEW} needs a pull request that is open and not a draft."
        raise SegueError("pull_not_ready", f"Pull request {pull.number} is {state}.", hint)
    if not is_open:
        return None
    if asked:
        return asked
    return START if pull.is_draft else REVIEW


def _checked(settings: TrackerSettings, key: str, milestone: str | None, apply: bool) -> tuple[str, str | None]:
    """Return the key and the milestone in standard form, after every check that needs no service."""
    key = issue_key(settings, key)
    if milestone is not None:
        milestone = re.sub("[- ]", "_", milestone.strip().lower())
        if milestone not in MILESTONES:
            raise SegueError("usage", "That is not a milestone.", suggestion(milestone, list(MILESTONES)))
        if milestone not in settings.transitions:
            hint = f'Add it to segue.toml, as in: {milestone} = "STATUS NAME"'
            raise SegueError("invalid_settings", f"[tracker.transitions] has no {milestone}.", hint)
    if apply and not settings.writes:
        hint = "To allow them, set writes = true under [tracker] in segue.toml."
        raise SegueError("writes_disabled", "Writes to Jira are off.", hint)
    return key, milestone
