"""Which participants Segue can run now, and which have hit a usage limit or are signed out."""

import json
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.files import write_atomically
from segue.core.paths import state_dir
from segue.core.serialize import to_json
from segue.core.times import parse_time
from segue.session.participants import Participant, Role
from segue.session.roles import RolePolicy, decide
from segue.tools.registry import all_tools
from segue.tools.runner import Report

VERSION = 1
NO_AGENT_HINT = "Run segue doctor, or choose others with --with."
UNKNOWN_RESET = timedelta(minutes=30)  # how long a limit is assumed to last if the tool gives no time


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
            until = limited_until(candidate.name)
            if until is None:
                return candidate
            resets.append(until)
        if resets:
            raise AllLimited(min(resets))
        raise SegueError("no_agent", " ".join(["No agent can do this.", *objections]), NO_AGENT_HINT)

    def note(self, name: str, report: Report) -> None:
        """Remember a refused sign-in or a usage limit from a turn's report, so that the tool is skipped."""
        if report.outcome == "authentication":
            self.signed_out.add(name)
        elif report.outcome == "usage_limit":
            _save_limit(name, report.resets_at)


def limited_until(name: str) -> datetime | None:
    """Return when a tool's usage limit resets, or None if the tool is not known to be limited."""
    try:
        stored = json.loads(_limit_file(name).read_bytes())
        until = parse_time(stored["until"])
        return until if until and until > datetime.now(UTC) else None
    except (OSError, ValueError, LookupError, TypeError):
        return None


def forget_limit(name: str) -> None:
    """Forget that a tool is limited, so that it is tried again."""
    _limit_file(name).unlink(missing_ok=True)


def _save_limit(name: str, resets_at: datetime | None) -> None:
    now = datetime.now(UTC)
    until = resets_at if resets_at and resets_at > now else now + UNKNOWN_RESET
    text = to_json({"version": VERSION, "until": until})
    write_atomically(_limit_file(name), [text.encode()], _draft_file(name))


def _limit_file(name: str) -> Path:
    """Return the path of a tool's limit. It is in the user's state folder, since a limit holds in every repository."""
    return state_dir() / "limits" / f"{name}.json"


def _draft_file(name: str) -> Path:
    """Return a unique temporary path, because runs in different repositories may write this file at once."""
    return _limit_file(name).with_suffix(f".{os.urandom(4).hex()}")
