"""Hosted Devin's set-up, for `segue doctor`. It names no key, organization, address or repository."""

from collections.abc import Callable
from typing import Literal

from segue.core.errors import SegueError
from segue.remote import devin_access
from segue.remote.devin import Devin
from segue.session.participants import CAPABILITIES, participant_named

Finding = tuple[str, Literal["ok", "warn", "fail"], str, str | None]


def devin_checks(online: bool) -> list[Finding]:
    """Name, status, detail and fix. Only with `online` is Devin called: one listing, which starts no work."""
    who = participant_named(devin_access.PARTICIPANT)
    found = [
        _tried("transport", devin_access.address, f"{who.transport}: Devin's v3 API, with a bearer key"),
        _tried("credentials", devin_access.credentials, "DEVIN_API_KEY and DEVIN_ORG_ID are set"),
    ]
    if online and all(status == "ok" for _, status, _, _ in found):
        found.append(_tried("access", lambda: Devin().check_access(), "the key can list jobs"))
    lacks, by_handoff = (
        ", ".join(each for each in CAPABILITIES if who.mode(each) == mode) for mode in ("unavailable", "handoff")
    )
    needs = f"the key needs {devin_access.PERMISSIONS}; only a paid job can prove the second"
    recovery = "a lost dispatch: segue remote status; a lost message or cancel: --acknowledge-delivered"
    return [
        *found,
        _tried("repositories", _require_repositories, "an allow-list is set"),
        ("permissions", "warn", needs, "Have the organization's owner grant both."),
        ("gaps", "ok", f"cannot: {lacks}; only by handoff: {by_handoff}; its reviews only advise", None),
        ("recovery", "ok", recovery, None),
    ]


def _tried(name: str, attempt: Callable[[], object], good: str) -> Finding:
    try:
        attempt()
    except SegueError as error:
        return name, "fail", error.message, error.hint
    return name, "ok", good, None


def _require_repositories() -> None:
    if not devin_access.repositories():
        raise SegueError("repository_not_allowed", "No repository is allowed.", devin_access.ALLOW_HINT)
