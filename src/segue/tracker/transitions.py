"""Take an issue to a milestone, by the transition that the settings give it.

Jira offers only the transitions that leave the current status. So a transition given by its id or name is gone
once it is done, and only the notes know where it led. A global transition is offered even at its own target.
"""

from segue.core.errors import SegueError
from segue.core.terminal import one_line
from segue.tracker.applying import Change, Finding, Notes
from segue.tracker.jira import Issue, Jira, Transition
from segue.tracker.settings import REVIEW, START


class Position:
    """Where an issue stands in its workflow."""

    def __init__(self, jira: Jira, issue: Issue, notes: Notes) -> None:
        self.key = issue.key
        self.status = issue.fields.status
        self.names = jira.settings.transitions
        self.offered = jira.transitions(issue)
        self._targets = notes.targets

    def way_to(self, milestone: str) -> Transition | None:
        """Return the offered transition that the settings name for the milestone, if there is one.

        The setting is tried as an id, then as a target status's name, then as a transition's name.
        """
        name = self.names.get(milestone, "")
        by_id = [way for way in self.offered if way.id == name]
        by_target = [way for way in self.offered if _same_name(way.to.name, name)]
        by_name = [way for way in self.offered if _same_name(way.name, name)]
        ways = by_id or by_target or by_name
        targets = {way.to.id for way in ways}
        if len(targets) > 1:
            raise SegueError("ambiguous", f'Several transitions match "{name}".', self.choices())
        # Prefer a transition without a screen, because Segue cannot fill one in.
        return min(ways, key=lambda way: way.has_screen, default=None)

    def is_at(self, milestone: str) -> bool | None:
        """Say whether the issue is at the milestone, or return None if nothing shows which status that is.

        The milestone's status goes into the notes whenever it can be seen.
        """
        name = self.names.get(milestone)
        if not name:
            return None
        if _same_name(self.status.name, name):
            self._targets[name] = self.status.id
        elif way := self.way_to(milestone):
            self._targets[name] = way.to.id
        if name not in self._targets:
            return None
        return self._targets[name] == self.status.id

    def is_before(self, milestone: str) -> bool | None:
        """Say whether the milestone is a step forwards from here, or return None if that is unknown."""
        if self.status.category == "done" or self.is_at(REVIEW):
            return False
        if self.status.category == "new":
            return True
        if milestone == REVIEW:
            return self.is_at(START)
        # Jira does not order statuses, so a status that is under way may lie past both milestones.
        if self.status.category == "indeterminate":
            return False
        return None

    def choices(self) -> str:
        """Return a hint that lists the transitions on offer."""
        offers = ", ".join(f'{way.id} "{way.name}" (to {way.to.name})' for way in self.offered)
        return one_line(f"Check [tracker.transitions]. Jira offers this account: {offers or 'none'}.")


def transition_change(jira: Jira, notes: Notes, milestone: str, only_forwards: bool) -> Change:
    """Return the change that takes an issue to a milestone. With `only_forwards`, a step back is skipped."""

    def look(issue: Issue) -> Finding:
        position = Position(jira, issue, notes)
        status = position.status.name
        is_there = position.is_at(milestone)
        if is_there:
            return Finding("already", f"Its status is {status}.")
        if only_forwards and position.is_before(milestone) is False:
            return Finding("skipped", f"It stays in {status}, since {milestone} may be a step back from there.")
        if position.status.category == "done":
            raise SegueError("transition_unavailable", f"{issue.key} is done ({status}).", "Reopen it in Jira first.")

        way = position.way_to(milestone)
        if way:
            path = f"/issue/{issue.key}/transitions"
            body = {"transition": {"id": way.id}}
            detail = f"Move it from {status} to {way.to.name}."
            return Finding("planned", detail, send=lambda: jira.call("POST", path, body))

        problem = f'Jira does not offer "{position.names[milestone]}" for {issue.key} in {status}.'
        if is_there is None and not position.is_before(milestone):
            return Finding("skipped", f"{problem} It may have been done elsewhere.")
        raise SegueError("transition_unavailable", problem, position.choices())

    return Change(action="transition", name=milestone, look=look)


def forward_changes(jira: Jira, issue: Issue, notes: Notes, milestone: str) -> list[Change]:
    """Return the transitions that take an issue forwards to a milestone, and never backwards.

    If the workflow has no direct way from a new issue to review, the issue goes through `in_progress`.
    """
    if milestone not in jira.settings.transitions:
        unset = Finding("skipped", f"[tracker.transitions] has no {milestone}.")
        return [Change(action="transition", name=milestone, look=lambda _issue: unset)]

    direct = transition_change(jira, notes, milestone, only_forwards=True)
    if milestone == START or issue.fields.status.category != "new":
        return [direct]
    position = Position(jira, issue, notes)
    if position.is_at(REVIEW) or position.way_to(REVIEW):
        return [direct]
    if position.is_at(START) or not position.way_to(START):
        return [direct]

    def look_at_second_step(current: Issue) -> Finding:
        # Jira offers the second transition only after the first, so until then it can only be announced.
        if current.fields.status.id == position.status.id:
            return Finding("planned", f'Move it on by "{position.names[REVIEW]}".')
        return direct.look(current)

    first_step = transition_change(jira, notes, START, only_forwards=True)
    second_step = direct._replace(look=look_at_second_step)
    return [first_step, second_step]


def _same_name(name_in_jira: str, typed: str) -> bool:
    """Compare two names, ignoring letter case and spacing. An empty name matches nothing."""
    return bool(typed) and one_line(name_in_jira).casefold() == typed.casefold()
