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
SETTLE_SECONDS = 30.0  # how long an unanswered write may still take effect
POLL_SECONDS = 2.0
LOCK_SECONDS = 120.0
# After these HTTP statuses, Jira itself may still be working on the write. 0 means that there was no reply.
UNANSWERED = (0, 408, 502, 504)


class Notes(msgspec.Struct):
    """What Segue remembers about an issue, because Jira cannot tell it later."""

    sent: dict[str, float] = {}  # when each unanswered write was sent, by the change's name
    moved_on: dict[str, str] = {}  # the status that an automation set straight after a transition, by milestone
    targets: dict[str, str] = {}  # the status that a transition leads to, by its name in the settings


class Finding(NamedTuple):
    """How a change stands in Jira. `send` makes the change, and is set only while the change is still needed."""

    state: State
    detail: str
    send: Callable[[], object] | None = None


class Change(NamedTuple):
    """One change to an issue.

    `name` tells the change from others on the same issue.
    `look` only reads Jira, and raises if the change cannot be made.
    """

    action: Literal["claim", "transition", "comment", "link"]
    name: str
    look: Callable[[Issue], Finding]


class Step(NamedTuple):
    """What became of one change, as the user sees it."""

    action: str
    state: State
    detail: str


class TrackerUpdate(NamedTuple):
    """The result of changing an issue, or of a preview. `status` is the issue's status after the steps."""

    key: str
    url: str
    status: str
    applied: bool
    writes_enabled: bool
    steps: list[Step]


def update(jira: Jira, key: str, changes_for: Callable[[Issue, Notes], list[Change]], apply: bool) -> TrackerUpdate:
    """Make the changes that `changes_for` lists for an issue. Without `apply`, only return a preview.

    Every change is checked before any is made, so a single refused change stops them all.
    """
    _ = jira.me  # check the token first, or a bad token would look like a missing issue
    vault = Vault.own("tracker")
    record_name = sha256(f"{jira.settings.site} {key}".encode()).hexdigest()[:32]
    lock = vault.locked(record_name, LOCK_SECONDS) if apply else nullcontext()
    with lock:
        issue = jira.issue(key)
        notes = vault.read(record_name, Notes) or Notes()
        changes = changes_for(issue, notes)
        steps = [_step(change, _look(change, issue, notes)) for change in changes]
        if apply:
            writer = Writer(jira, issue, notes, save=lambda: vault.write(record_name, notes))
            steps = _make_planned(writer, changes, steps)
            issue = writer.issue
    return TrackerUpdate(
        key=issue.key,
        url=jira.url(issue),
        status=issue.fields.status.name,
        applied=apply,
        writes_enabled=jira.settings.writes,
        steps=steps,
    )


class Writer:
    """Sends changes to one issue, each at most once. `issue` is the issue as it was last read."""

    def __init__(self, jira: Jira, issue: Issue, notes: Notes, save: Callable[[], None]) -> None:
        self.jira = jira
        self.issue = issue
        self.notes = notes
        self.save = save

    def once(self, change: Change) -> Finding:
        """Make the change unless Jira already has it, then read the issue again to confirm."""
        before = self._look(change)
        # An earlier write that got no answer may still take effect, so wait for it before sending another.
        while before.send and self._may_still_arrive(change):
            time.sleep(POLL_SECONDS)
            before = self._look(change)
        if not before.send:
            return before

        status_before = self.issue.fields.status.id
        self._note(change, is_pending=True)  # saved first, so that the next command knows of the write after a kill
        try:
            before.send()
        except ServiceError as error:
            self._note(change, is_pending=error.is_uncertain and error.status in UNANSWERED)
            return self._after_failure(change, before, status_before, error)
        if self._look_after_write(change, status_before).send:
            raise _uncertain(change, "Jira accepted the write, but does not show it.")
        self._note(change, is_pending=False)
        return Finding("done", before.detail)

    def _look_after_write(self, change: Change, status_before: str) -> Finding:
        """Say how a change stands after its write. A transition was made if the issue has left `status_before`."""
        self.issue = self.jira.issue(self.issue.key)
        status_now = self.issue.fields.status.id
        if change.action == "transition" and status_now != status_before and not self._shows(change):
            # An automation moved the issue further. Remember where, so that a repeat does not pull it back.
            self.notes.moved_on[change.name] = status_now
        return _look(change, self.issue, self.notes)

    def _shows(self, transition: Change) -> bool:
        """Say whether the issue is in the status that the transition leads to."""
        try:
            return transition.look(self.issue).state == "already"
        except SegueError as error:
            if error.code != "transition_unavailable":
                raise
            return False

    def _after_failure(self, change: Change, before: Finding, status_before: str, error: ServiceError) -> Finding:
        """Find out whether the change is there despite the error, and raise if it is not.

        Perhaps only the reply was lost. Or Jira refused because someone else made the change first.
        """
        if error.is_uncertain or error.code == "service_refused":
            with suppress(ServiceError):
                after = self._look_after_write(change, status_before) if error.is_uncertain else self._look(change)
                if after.state == "already":
                    self._note(change, is_pending=False)
                    return Finding("done", before.detail) if error.is_uncertain else after
        if error.is_uncertain:
            raise _uncertain(change, error.message)
        raise error

    def _look(self, change: Change) -> Finding:
        """Read the issue again, and say how the change stands now."""
        self.issue = self.jira.issue(self.issue.key)
        return _look(change, self.issue, self.notes)

    def _may_still_arrive(self, change: Change) -> bool:
        seconds_since_sent = time.time() - self.notes.sent.get(change.name, 0)
        return 0 <= seconds_since_sent < SETTLE_SECONDS  # below 0 if the clock was set back

    def _note(self, change: Change, is_pending: bool) -> None:
        """Save whether a write of this change is waiting for an answer."""
        self.notes.sent.pop(change.name, None)
        if is_pending:
            self.notes.sent[change.name] = time.time()
        self.save()


def _make_planned(writer: Writer, changes: list[Change], previews: list[Step]) -> list[Step]:
    """Make the changes whose preview is `planned`, in order. An error also names the steps done before it."""
    steps: list[Step] = []
    for change, preview in zip(changes, previews, strict=True):
        if preview.state != "planned":
            steps.append(preview)
            continue
        try:
            steps.append(_step(change, writer.once(change)))
        except SegueError as error:
            done = [step.action for step in steps if step.state == "done"]
            if done:
                error.message += f" Done before that: {', '.join(done)}."
            raise
    return steps


def _look(change: Change, issue: Issue, notes: Notes) -> Finding:
    """Say how a change stands. A transition counts as made while the issue is where an automation then took it."""
    status = issue.fields.status
    if notes.moved_on.get(change.name) == status.id:
        return Finding("already", f"It was made, and Jira then moved the issue to {status.name}.")
    return change.look(issue)


def _step(change: Change, finding: Finding) -> Step:
    return Step(action=change.action, state=finding.state, detail=finding.detail)


def _uncertain(change: Change, reason: str) -> SegueError:
    hint = "Run the same command again. It checks Jira first, and sends only what is missing."
    return SegueError("uncertain", f"The {change.action} may not have been made. {reason}", hint)
