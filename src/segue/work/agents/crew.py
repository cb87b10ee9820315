"""Which participants Segue can run now, and which have hit a limit or failed."""

import json
import os
from contextlib import suppress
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
UNKNOWN_RESET = timedelta(minutes=30)


class AllLimited(SegueError):
    def __init__(self, until: datetime) -> None:
        when = f"{until.astimezone():%Y-%m-%d %H:%M %Z}"
        super().__init__("all_limited", f"Every agent that could do this is limited, the first until {when}.")
        self.until = until


class Crew:
    def __init__(self, participants: list[Participant], policy: RolePolicy) -> None:
        self.participants, self.policy, self.tools = participants, policy, all_tools()
        self.signed_out: dict[str, str] = {}

    def objection(self, who: Participant, role: Role, is_bounded: bool, is_read_only: bool) -> str | None:
        if (decision := decide(who, role, self.policy, is_bounded=is_bounded)).status != "eligible":
            return decision.reason
        if not ((tool := self.tools.get(who.name)) and tool.is_headless):
            return f"Segue cannot run {who.label}."
        if not tool.program_path():
            return f"{tool.program} is not on the PATH."
        if is_read_only and not tool.runner.can_review:
            return f"{who.label} has no read-only mode."
        return self.signed_out.get(who.name)

    def first_free(self, candidates: list[Participant], objections: list[str]) -> Participant:
        """`objections` say why the others are no candidates."""
        resets = [limited_until(each.name) for each in candidates]
        if None in resets:
            return candidates[resets.index(None)]
        if resets:
            raise AllLimited(min(filter(None, resets)))
        hint = "Run segue doctor, or choose others with --with."
        raise SegueError("no_agent", " ".join(["No agent can do this.", *objections]), hint)

    def note(self, name: str, report: Report) -> None:
        if report.outcome == "authentication":
            self.signed_out[name] = f"{name} is not signed in."
        elif report.outcome == "usage_limit":
            now = datetime.now(UTC)
            until = report.resets_at if report.resets_at and report.resets_at > now else now + UNKNOWN_RESET
            write_atomically(_file(name), [to_json({"version": VERSION, "until": until}).encode()], _draft(name))


def limited_until(name: str) -> datetime | None:
    """A limit is the user's, so it holds in every repository."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        until = parse_time(json.loads(_file(name).read_bytes())["until"])
        return until if until and until > datetime.now(UTC) else None
    return None


def forget_limit(name: str) -> None:
    _file(name).unlink(missing_ok=True)


def _file(name: str) -> Path:
    return state_dir() / "limits" / f"{name}.json"


def _draft(name: str) -> Path:
    """Its own, since runs in several repositories share no lock."""
    return _file(name).with_suffix(f".{os.urandom(4).hex()}")
