"""Which participants Segue can run now, and which have hit a usage limit or are signed out."""

from datetime import datetime

from segue.core.errors import SegueError
from segue.history.usage.limits import current_limit, record_limit
from segue.session.participants import Participant, Role
from segue.session.roles import RolePolicy, decide
from segue.tools.registry import all_tools
from segue.tools.runner import Report

NO_AGENT_HINT = "Run segue doctor, or choose others with --with."


class AllLimited(SegueError):
    """Every agent that could do the work has hit its usage limit. The first limit resets at `until`."""

    def __init__(self, until: datetime) -> None:
        when = f"{until.astimezone():%Y-%m-%d %H:%M %Z}"
        super().__init__("all_limited", f"Every agent that could do this is limited, the first until {when}.")
        self.until = until


class Crew:
    """The participants of a run or a review, and what has been learnt about whether they can work."""

    def __init__(self, participants: list[Participant], policy: RolePolicy) -> None:
        self.participants = participants
        self.policy = policy
        self.tools = all_tools()
        self.signed_out: set[str] = set()

    def objection(self, who: Participant, role: Role, is_bounded: bool, is_read_only: bool) -> str | None:
        """Say why Segue cannot run `who` in this role, or return None if it can. Usage limits are not considered."""
        decision = decide(who, role, self.policy, is_bounded=is_bounded)
        if decision.status != "eligible":
            return decision.reason
        tool = self.tools.get(who.name)
        if not tool or not tool.is_headless:
            return f"Segue cannot run {who.label}."
        if not tool.program_path():
            return f"{tool.program} is not on the PATH."
        if is_read_only and not tool.runner.can_review:
            return f"{who.label} has no read-only mode."
        if who.name in self.signed_out:
            return f"{who.name} is not signed in."
        return None

    def first_free(self, candidates: list[Participant], objections: list[str]) -> Participant:
        """Return the first candidate that is not limited.

        Raises `AllLimited` if all are limited. With no candidates, raises `no_agent`, which quotes the `objections`.
        """
        resets = []
        for candidate in candidates:
            is_local_tool = candidate.name in self.tools
            limit = current_limit(candidate.name) if is_local_tool else None
            if limit is None:
                return candidate
            resets.append(limit.until)
        if resets:
            raise AllLimited(min(resets))
        raise SegueError("no_agent", " ".join(["No agent can do this.", *objections]), NO_AGENT_HINT)

    def note(self, name: str, report: Report) -> None:
        """Remember a refused sign-in or a usage limit from a turn's report, so that the tool is skipped."""
        if report.outcome == "authentication":
            self.signed_out.add(name)
        elif report.outcome == "usage_limit":
            record_limit(name, report.resets_at)
