"""Run the probes of a scope."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy
from segue.work.discovery import branches, hosted, leftovers, links, reported, secrets, sizes, todos, triage
from segue.work.discovery.findings import Finding
from segue.work.discovery.settings import DiscoverSettings
from segue.work.discovery.sources import Source

Probe = Callable[[Source], Iterable[Finding]]
FILE_PROBES: tuple[tuple[str, Probe], ...] = (
    ("code", todos.probe),
    ("code", leftovers.probe),
    ("code", sizes.probe),
    ("docs", links.probe),
    ("secrets", secrets.probe),
)


def scan(
    workcopy: WorkCopy, groups: set[str], names: Sequence[str], settings: DiscoverSettings, skipped: list[str]
) -> list[Finding]:
    """What could not be looked at is noted in `skipped`."""
    findings = _in_files(workcopy, groups, names, skipped)
    if "git" in groups:
        findings += branches.probe(workcopy.root, settings.stale_branch_days)
    findings += _on_forge(workcopy, [each for each in ("ci", "issues") if each in groups], settings, skipped)
    return triage.with_decisions(workcopy, findings)


def _in_files(workcopy: WorkCopy, groups: set[str], names: Sequence[str], skipped: list[str]) -> list[Finding]:
    probes = [probe for group, probe in FILE_PROBES if group in groups]
    remembered = triage.reported(workcopy) if "agent" in groups else {}
    reported_in = {each.file for each in remembered.values()}
    recall: Probe = partial(reported.still_there, remembered=remembered)
    unreadable = []

    def look_at(name: str) -> list[Finding]:
        if not (own := [*probes, recall] if name in reported_in else probes):
            return []
        if (source := Source(workcopy.root, name)).is_unreadable:
            unreadable.append(name)
        return [finding for probe in own for finding in probe(source)]

    with ThreadPoolExecutor(4) as pool:  # for the waits on git blame
        findings = [finding for some in pool.map(look_at, names) for finding in some]
    if unreadable:
        skipped.append(f"files: {len(unreadable)} cannot be read, such as {min(unreadable)}.")
    return findings


def _on_forge(workcopy: WorkCopy, groups: list[str], settings: DiscoverSettings, skipped: list[str]) -> list[Finding]:
    if not groups:
        return []
    from segue.forge.detect import forge_of

    findings: list[Finding] = []
    try:
        forge = forge_of(workcopy)
    except SegueError as error:
        skipped.append(f"{' and '.join(groups)}: {error.message}")
        return []
    for group in groups:
        try:
            if group == "ci":
                findings += hosted.failing_ci(forge, workcopy.root)
            else:
                findings += hosted.stale_issues(forge, settings.stale_issue_days)
        except SegueError as error:
            skipped.append(f"{group}: {error.message}")
    return findings
