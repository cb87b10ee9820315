"""The checks of `doctor` that say whether the user's conversations are being kept."""

from collections.abc import Iterator

from segue.commands.tool_checks import Check
from segue.core.errors import SegueError
from segue.core.wording import counted
from segue.history.archive.auto.control import AutoArchive, archive_auto
from segue.history.archive.auto.wording import NEEDS_A_YES, describe
from segue.history.archive.expiring import WARNING_DAYS, expiring

SUBJECT = "history"
TURN_ON = "segue archive auto on"


def archive_checks() -> Iterator[Check]:
    """Check automatic archiving, and warn of unarchived conversations that a tool is about to delete."""
    auto = archive_auto()
    yield _auto_check(auto)
    try:
        at_risk = expiring()
    except SegueError as error:
        yield Check(SUBJECT, "expiring", "warn", error.message, error.hint)
        return
    for tool, days, count in at_risk:
        detail = (
            f"{tool.label} will delete {counted(count, 'unarchived conversation')} within {WARNING_DAYS} days, "
            f"because it keeps a conversation for {days:g} days"
        )
        yield Check(SUBJECT, "expiring", "warn", detail, _how_to_keep(auto))


def _auto_check(auto: AutoArchive) -> Check:
    detail = describe(auto)
    if auto.error:
        return Check(SUBJECT, "auto-archive", "warn", f"{detail}. Last error: {auto.error}", "segue archive auto run")
    if auto.enabled and not auto.covers_here:
        return Check(SUBJECT, "auto-archive", "warn", detail, NEEDS_A_YES)
    return Check(SUBJECT, "auto-archive", "ok", detail)


def _how_to_keep(auto: AutoArchive) -> str:
    if not auto.enabled:
        return TURN_ON
    if auto.url:
        return f"Run {TURN_ON} in each of their projects, or choose with segue archive push."
    return "segue archive auto run"
