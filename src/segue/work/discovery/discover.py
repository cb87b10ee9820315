"""Look for findings, and act on the user's decisions about them."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.ids import full_id
from segue.core.workcopy import WorkCopy
from segue.forge.issues import Draft
from segue.guard.scope import Bounds
from segue.session.lease import Folder
from segue.work.discovery import reported, triage
from segue.work.discovery.findings import Finding
from segue.work.discovery.scanning import scan
from segue.work.discovery.scoping import scope_of
from segue.work.discovery.settings import discover_settings
from segue.work.discovery.sources import changed_since, listed
from segue.work.requirements import PlannedIssue, issues_of

LIMIT = 100
LABELS = {"secret": ["area:security"], "link": ["area:docs"], "ci": ["area:ci"]}


class Discovery(NamedTuple):
    """`left_out` counts the findings past the limit, and `dismissed` those hidden. `issues` are the confirmed ones'."""

    findings: list[Finding]
    left_out: int
    dismissed: int
    skipped: list[str]
    applied: bool
    issues: list[PlannedIssue]


def discover(
    scope: str | None = None,
    *,
    since: str | None = None,
    add: reported.Reports | None = None,
    dismiss: Sequence[str] = (),
    reopen: Sequence[str] = (),
    confirm: Sequence[str] = (),
    apply: bool = False,
    all: bool = False,
    limit: int = LIMIT,
    cwd: Folder = None,
) -> Discovery:
    """Findings, the gravest first. `scope` has groups of probes or paths, with commas. `add` has an agent's own.

    Given ids to `dismiss`, `reopen` or `confirm`, it returns only those. Confirmed ones become issues with `apply`.
    """
    (workcopy := WorkCopy.at(cwd)).require_git()
    if apply and not confirm:
        raise SegueError("usage", "There is nothing to apply.", "Name findings with --confirm.")
    if (dismiss or reopen or apply) and Bounds.current():
        raise SegueError("role_ineligible", "A builder may not decide on findings.", "Put it in your last message.")
    folder, settings = Path(os.path.expanduser(cwd or ".")).resolve(), discover_settings(workcopy)
    wanted, names = (
        scope_of(scope, folder, workcopy.root, files_only=bool(since)),
        listed(workcopy.root, settings.exclude),
    )
    changed = changed_since(workcopy.root, since.strip()) if since else set(names)
    added = [] if add is None else reported.accepted(add, folder, workcopy.root, set(names))
    if added:
        triage.remember(workcopy, added)
    skipped: list[str] = []
    found = scan(
        workcopy, wanted.groups, [name for name in names if name in changed and wanted.has(name)], settings, skipped
    )
    known = {each.id: each for each in [*triage.with_decisions(workcopy, added), *found]}
    if dismiss or reopen or confirm:
        decided, issues = _decide(workcopy, [_named(known, ids) for ids in (dismiss, reopen, confirm)], apply)
        return Discovery(decided, 0, 0, skipped, apply, issues)
    shown = sorted((each for each in known.values() if all or each.state != "dismissed"), key=Finding.rank)
    kept = shown[:limit] if limit > 0 else shown
    return Discovery(kept, len(shown) - len(kept), len(known) - len(shown), skipped, False, [])


def _named(known: dict[str, Finding], typed: Sequence[str]) -> list[Finding]:
    words = " ".join([typed] if isinstance(typed, str) else typed).replace(",", " ").split()
    ids = (full_id(word, list(known), "finding", "segue discover --all") for word in words)
    return [known[id] for id in dict.fromkeys(ids)]


def _decide(workcopy: WorkCopy, named: list[list[Finding]], apply: bool) -> tuple[list[Finding], list[PlannedIssue]]:
    dismissed, reopened, confirmed = named
    if len({each.id for some in named for each in some}) < sum(map(len, named)):
        raise SegueError("usage", "A finding is given two decisions.", "Name each once.")
    decided = [each._replace(state="dismissed") for each in dismissed]
    decided += [each._replace(state="filed" if each.issue else "open") for each in reopened]
    if decided:
        triage.decide(workcopy, decided)
    issues = issues_of(workcopy, list(map(_draft, confirmed)), apply)
    if apply:
        pairs = zip(confirmed, issues, strict=True)
        confirmed = [each._replace(state="filed", issue=issue.number, url=issue.url) for each, issue in pairs]
        triage.decide(workcopy, confirmed)
    return decided + confirmed, issues


def _draft(finding: Finding) -> Draft:
    facts = (finding.title, finding.place(), finding.detail, f"Found by segue discover ({finding.probe}).")
    labels = ["discovery", f"priority::{finding.severity}", *LABELS.get(finding.probe, [])]
    return Draft(f"finding {finding.id}", finding.title, "\n".join(filter(None, facts)), labels)
