"""Make each change to an issue once: read, write, and read again, under the issue's lock."""

import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from hashlib import sha256
from typing import Literal, NamedTuple

import msgspec

from segue.core.errors import SegueError
from segue.core.http import ServiceError
from segue.core.vault import Vault
from segue.tracker.jira import Issue, Jira

State = Literal["planned", "done", "already", "skipped"]
SETTLE_SECONDS, POLL_SECONDS, LOCK_SECONDS = 30.0, 2.0, 120.0
UNANSWERED = (0, 408, 502, 504)  # Jira itself may still be at work on the write


class Notes(msgspec.Struct):
    """What Jira cannot tell later: when each unanswered write was sent, and the status that a transition leads to.

    `moved_on` has the status to which an automation took the issue straight after a transition.
    """

    sent: dict[str, float] = {}
    moved_on: dict[str, str] = {}
    targets: dict[str, str] = {}


class Finding(NamedTuple):
    state: State
    detail: str
    send: Callable[[], object] | None = None


class Change(NamedTuple):
    """`look` only reads, and raises if the change cannot be made. `name` tells it from others on the issue."""

    action: Literal["claim", "transition", "comment", "link"]
    name: str
    look: Callable[[Issue], Finding]


class Step(NamedTuple):
    action: str
    state: State
    detail: str


class TrackerUpdate(NamedTuple):
    """`status` is the issue's, after the steps that were done."""

    key: str
    url: str
    status: str
    applied: bool
    writes_enabled: bool
    steps: list[Step]


def update(jira: Jira, key: str, changes_for: Callable[[Issue, Notes], list[Change]], apply: bool) -> TrackerUpdate:
    """Every change is looked at before any is made, so one that is refused stops them all."""
    _ = jira.me
    vault, name = Vault.own("tracker"), sha256(f"{jira.settings.site} {key}".encode()).hexdigest()[:32]
    with vault.locked(name, LOCK_SECONDS) if apply else nullcontext():
        issue, notes = jira.issue(key), vault.read(name, Notes) or Notes()
        changes = changes_for(issue, notes)
        steps = [_step(change, _look(change, issue, notes)) for change in changes]
        writer = Writer(jira, issue, notes, lambda: vault.write(name, notes))
        for number, change in enumerate(changes):
            if apply and steps[number].state == "planned":
                try:
                    steps[number] = _step(change, writer.once(change))
                except SegueError as error:
                    if done := [step.action for step in steps if step.state == "done"]:
                        error.message += f" Done before that: {', '.join(done)}."
                    raise
    issue = writer.issue
    return TrackerUpdate(issue.key, jira.url(issue), issue.fields.status.name, apply, jira.settings.writes, steps)


class Writer:
    def __init__(self, jira: Jira, issue: Issue, notes: Notes, save: Callable[[], None]) -> None:
        self.jira, self.issue, self.notes, self.save = jira, issue, notes, save

    def once(self, change: Change) -> Finding:
        # A write that was cut off may yet land, so it is given time before another is sent.
        while (before := self._look(change)).send and self._may_land(change):
            time.sleep(POLL_SECONDS)
        if not before.send:
            return before
        status = self.issue.fields.status.id
        self._note(change, is_pending=True)
        try:
            before.send()
        except ServiceError as error:
            self._note(change, is_pending=error.is_uncertain and error.status in UNANSWERED)
            return self._after_failure(change, before, error)
        is_unseen, now = self._look(change).send, self.issue.fields.status.id
        if is_unseen and change.action == "transition" and now != status:
            self.notes.moved_on[change.name] = now
        elif is_unseen:
            raise _uncertain(change, "Jira accepted the write, but does not show it.")
        self._note(change, is_pending=False)
        return Finding("done", before.detail)

    def _after_failure(self, change: Change, before: Finding, error: ServiceError) -> Finding:
        """The reply may be all that was lost. Or the refusal may mean that someone else got there first."""
        if error.is_uncertain or error.code == "service_refused":
            with suppress(ServiceError):
                if (after := self._look(change)).state == "already":
                    self._note(change, is_pending=False)
                    return Finding("done", before.detail) if error.is_uncertain else after
        raise _uncertain(change, error.message) if error.is_uncertain else error

    def _look(self, change: Change) -> Finding:
        self.issue = self.jira.issue(self.issue.key)
        return _look(change, self.issue, self.notes)

    def _may_land(self, change: Change) -> bool:
        return 0 <= time.time() - self.notes.sent.get(change.name, 0) < SETTLE_SECONDS

    def _note(self, change: Change, is_pending: bool) -> None:
        self.notes.sent.pop(change.name, None)
        if is_pending:
            self.notes.sent[change.name] = time.time()
        self.save()


def _look(change: Change, issue: Issue, notes: Notes) -> Finding:
    if notes.moved_on.get(change.name) == issue.fields.status.id:
        return Finding("already", f"It was made, and Jira then moved the issue to {issue.fields.status.name}.")
    return change.look(issue)


def _step(change: Change, finding: Finding) -> Step:
    return Step(change.action, finding.state, finding.detail)


def _uncertain(change: Change, reason: str) -> SegueError:
    hint = "Run the same command again. It looks first, and sends only what is missing."
    return SegueError("uncertain", f"The {change.action} may not have been made. {reason}", hint)
