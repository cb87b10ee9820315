"""Check hosted Devin's set-up for `segue doctor`, without naming any key, organization, address or repository."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from segue.core.errors import SegueError
from segue.remote import devin_access
from segue.remote.devin import Devin
from segue.session.participants import CAPABILITIES, participant_named


class Finding(NamedTuple):
    """The result of one check. `fix` says what to do about a warning or a failure."""

    name: str
    status: Literal["ok", "warn", "fail"]
    detail: str
    fix: str | None = None


def devin_checks(online: bool) -> list[Finding]:
    """Check the address, the credentials and the allow-list, and say what hosted Devin cannot do.

    Devin is called only with `online`, for one listing that starts no work.
    """
    devin = participant_named(devin_access.PARTICIPANT)
    findings = [
        _check("transport", devin_access.address, f"{devin.transport}: Devin's v3 API, with a bearer key"),
        _check("credentials", devin_access.credentials, "DEVIN_API_KEY and DEVIN_ORG_ID are set"),
    ]
    if online and all(finding.status == "ok" for finding in findings):
        findings.append(_check("access", lambda: Devin().check_access(), "the key can list jobs"))

    unavailable = ", ".join(name for name in CAPABILITIES if devin.mode(name) == "unavailable")
    by_handoff = ", ".join(name for name in CAPABILITIES if devin.mode(name) == "handoff")
    gaps = f"cannot: {unavailable}; only by handoff: {by_handoff}; its reviews only advise"
    permissions = f"the key needs {devin_access.PERMISSIONS}; only a paid job can prove the second"
    recovery = "a lost dispatch: segue remote status; a lost message or cancel: --acknowledge-delivered"
    return [
        *findings,
        _check("repositories", _require_repositories, "an allow-list is set"),
        Finding("permissions", "warn", permissions, fix="Have the organization's owner grant both."),
        Finding("gaps", "ok", gaps),
        Finding("recovery", "ok", recovery),
    ]


def _check(name: str, attempt: Callable[[], object], success: str) -> Finding:
    """Run `attempt`, and report its error or else `success`."""
    try:
        attempt()
    except SegueError as error:
        return Finding(name, "fail", error.message, fix=error.hint)
    return Finding(name, "ok", success)


def _require_repositories() -> None:
    if not devin_access.repositories():
        raise SegueError("repository_not_allowed", "No repository is allowed.", devin_access.ALLOW_HINT)
