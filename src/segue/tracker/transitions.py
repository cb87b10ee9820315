"""Take an issue to a milestone, by the transition that the settings give it.

Jira offers only the transitions that leave the current status. So one given by its id or name is gone once it is done,
and only the notes know where it led. A global one is offered everywhere, even at its own target.
"""

from segue.core.errors import SegueError
from segue.core.terminal import one_line
from segue.tracker.applying import Change, Finding, Notes
from segue.tracker.jira import Issue, Jira, Transition
from segue.tracker.settings import REVIEW, START


class Position:
    """Where an issue stands in its workflow."""

    def __init__(self, jira: Jira, issue: Issue, notes: Notes) -> None:
        self.key, self.status, self.names = issue.key, issue.fields.status, jira.settings.transitions
        self.offered, self._targets = jira.transitions(issue), notes.targets

    def way_to(self, milestone: str) -> Transition | None:
        name = self.names.get(milestone, "")
        ways = (
            [each for each in self.offered if each.id == name]
            or [each for each in self.offered if _same(each.to.name, name)]
            or [each for each in self.offered if _same(each.name, name)]
        )
        if len({each.to.id for each in ways}) > 1:
            raise SegueError("ambiguous", f'Several transitions match "{name}".', self.choices())
        return min(ways, key=lambda each: each.has_screen, default=None)

    def is_at(self, milestone: str) -> bool | None:
        """None if nothing shows which status the milestone is."""
        if not (name := self.names.get(milestone)):
            return None
        if _same(self.status.name, name):
            self._targets[name] = self.status.id
        elif way := self.way_to(milestone):
            self._targets[name] = way.to.id
        return self._targets[name] == self.status.id if name in self._targets else None

    def is_before(self, milestone: str) -> bool | None:
        """Jira does not order statuses, so one that is under way and is neither milestone may lie past both."""
        if self.status.category == "done" or self.is_at(REVIEW):
            return False
        if self.status.category == "new":
            return True
        if milestone == REVIEW:
            return self.is_at(START)
        return False if self.status.category == "indeterminate" else None

    def choices(self) -> str:
        offers = ", ".join(f'{each.id} "{each.name}" (to {each.to.name})' for each in self.offered)
        return one_line(f"Check [tracker.transitions]. Jira offers this account: {offers or 'none'}.")


def moving(jira: Jira, notes: Notes, milestone: str, only_forwards: bool) -> Change:
    def look(issue: Issue) -> Finding:
        here = Position(jira, issue, notes)
        now = here.status.name
        if is_there := here.is_at(milestone):
            return Finding("already", f"Its status is {now}.")
        if only_forwards and here.is_before(milestone) is False:
            return Finding("skipped", f"It stays in {now}, since {milestone} may be a step back from there.")
        if here.status.category == "done":
            raise SegueError("transition_unavailable", f"{here.key} is done ({now}).", "Reopen it in Jira first.")
        if way := here.way_to(milestone):
            path, body = f"/issue/{here.key}/transitions", {"transition": {"id": way.id}}
            return Finding("planned", f"Move it from {now} to {way.to.name}.", lambda: jira.call("POST", path, body))
        problem = f'Jira does not offer "{here.names[milestone]}" for {here.key} in {now}.'
        if is_there is None and not here.is_before(milestone):
            return Finding("skipped", f"{problem} It may have been done elsewhere.")
        raise SegueError("transition_unavailable", problem, here.choices())

    return Change("transition", milestone, look)


def advancing(jira: Jira, issue: Issue, notes: Notes, milestone: str) -> list[Change]:
    """Never backwards. Where a workflow has no way from a new issue to review, it goes through the start."""
    if milestone not in jira.settings.transitions:
        unset = Finding("skipped", f"[tracker.transitions] has no {milestone}.")
        return [Change("transition", milestone, lambda _: unset)]
    move = moving(jira, notes, milestone, only_forwards=True)
    if milestone == START or issue.fields.status.category != "new":
        return [move]
    here = Position(jira, issue, notes)
    if here.is_at(REVIEW) or here.way_to(REVIEW) or here.is_at(START) or not here.way_to(START):
        return [move]

    def look(later: Issue) -> Finding:
        if later.fields.status.id == here.status.id:  # the second transition is on offer only after the first
            return Finding("planned", f'Move it on by "{here.names[REVIEW]}".')
        return move.look(later)

    return [moving(jira, notes, START, only_forwards=True), move._replace(look=look)]


def _same(jiras: str, typed: str) -> bool:
    return bool(typed) and one_line(jiras).casefold() == typed.casefold()
