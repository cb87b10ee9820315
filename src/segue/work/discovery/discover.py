"""Run the probes that the user asked for, and act on the user's decisions about their findings."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from segue.core.errors import SegueError, suggestion
from segue.core.ids import full_id
from segue.core.workcopy import WorkCopy
from segue.forge.issues import Draft
from segue.guard.scope import Bounds
from segue.session.lease import Folder
from segue.work.discovery import branches, hosted, leftovers, links, reported, secrets, sizes, todos, triage
from segue.work.discovery.findings import Finding
from segue.work.discovery.settings import DiscoverSettings, discover_settings
from segue.work.discovery.sources import Source, changed_since, list_files
from segue.work.requirements import PlannedIssue, issues_of

LIMIT = 100
PARALLEL_FILES = 4  # Threads help because probes wait for git blame.
LABELS_BY_PROBE = {"secret": ["area:security"], "link": ["area:docs"], "ci": ["area:ci"]}

FILE_GROUPS = ("code", "docs", "secrets", "agent")
OTHER_GROUPS = ("git", "issues", "ci")
GROUP_ALIASES = {"infra": ("ci",), "session": ("git", "issues"), "audit": ("secrets",)}

Probe = Callable[[Source], Iterable[Finding]]
FILE_PROBES: tuple[tuple[str, Probe], ...] = (
    ("code", todos.probe),
    ("code", leftovers.probe),
    ("code", sizes.probe),
    ("docs", links.probe),
    ("secrets", secrets.probe),
)


class Discovery(NamedTuple):
    """What `discover` found or decided."""

    findings: list[Finding]
    left_out: int  # How many findings are past the limit.
    dismissed: int  # How many findings are hidden because the user dismissed them.
    skipped: list[str]  # What could not be looked at, and why.
    applied: bool
    issues: list[PlannedIssue]  # The issues for the confirmed findings.


class Scope(NamedTuple):
    """Which groups of probes to run, and in which paths. No paths means the whole repository."""

    groups: set[str]
    paths: list[Path]

    def covers(self, name: str) -> bool:
        """Say whether a file is in the scope's paths."""
        return not self.paths or any(Path(name).is_relative_to(path) for path in self.paths)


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
    """Look for forgotten work, and return the findings, the most severe first.

    `scope` lists groups of probes or paths, separated by commas. `since` keeps to the files changed since a commit.
    `add` takes an agent's own findings. `all` also shows dismissed findings.

    Given ids to `dismiss`, `reopen` or `confirm`, return only those findings. With `apply`, file an issue for each
    confirmed finding.
    """
    workcopy = WorkCopy.at(cwd)
    workcopy.require_git()
    if apply and not confirm:
        raise SegueError("usage", "There is nothing to apply.", "Name findings with --confirm.")
    if (dismiss or reopen or apply) and Bounds.current():
        raise SegueError("role_ineligible", "A builder may not decide on findings.", "Put it in your last message.")

    root = workcopy.root
    folder = Path(os.path.expanduser(cwd or ".")).resolve()
    settings = discover_settings(workcopy)
    wanted = _parse_scope(scope, folder, root, files_only=bool(since))
    all_files = list_files(root, settings.exclude)
    files = [name for name in all_files if wanted.covers(name)]
    if since:
        changed = changed_since(root, since.strip())
        files = [name for name in files if name in changed]

    added = [] if add is None else reported.read_findings(add, folder, root, set(all_files))
    if added:
        triage.remember(workcopy, added)
    found, skipped = _scan(workcopy, wanted.groups, files, settings)
    by_id = {finding.id: finding for finding in triage.with_decisions(workcopy, [*added, *found])}

    if dismiss or reopen or confirm:
        decided, issues = _decide(
            workcopy,
            dismissed=_findings_named(dismiss, by_id),
            reopened=_findings_named(reopen, by_id),
            confirmed=_findings_named(confirm, by_id),
            apply=apply,
        )
        return Discovery(findings=decided, left_out=0, dismissed=0, skipped=skipped, applied=apply, issues=issues)

    visible = [finding for finding in by_id.values() if all or finding.state != "dismissed"]
    visible.sort(key=Finding.rank)
    shown = visible[:limit] if limit > 0 else visible
    return Discovery(
        findings=shown,
        left_out=len(visible) - len(shown),
        dismissed=len(by_id) - len(visible),
        skipped=skipped,
        applied=False,
        issues=[],
    )


def _parse_scope(typed: str | None, folder: Path, root: Path, *, files_only: bool) -> Scope:
    """Read a scope such as "code,src/".

    With no group named, every group runs. But once the search is narrowed to some files, the groups that are not
    about files run only if they are named.
    """
    groups: set[str] = set()
    paths = []
    names_all = False
    for part in (typed or "").split(","):
        word = part.strip()
        name = word.lower()
        if name == "all":
            names_all = True
        elif name in GROUP_ALIASES:
            groups.update(GROUP_ALIASES[name])
        elif name in FILE_GROUPS or name in OTHER_GROUPS:
            groups.add(name)
        elif word:
            paths.append(_path_in_repository(word, folder, root))

    if names_all or not groups:
        groups.update(FILE_GROUPS)
        if not (paths or files_only):
            groups.update(OTHER_GROUPS)
    return Scope(groups=groups, paths=paths)


def _path_in_repository(word: str, folder: Path, root: Path) -> Path:
    """Find a typed path from the current folder, or else from the root. Return it relative to the root."""
    typed_path = os.path.expanduser(word.replace("\\", "/"))
    existing = [base / typed_path for base in (folder, root) if os.path.exists(base / typed_path)]
    if existing:
        path = existing[0].resolve()
        if path.is_relative_to(root):
            return path.relative_to(root)
    message = f"{word} is neither a group of probes nor a path in the repository."
    raise SegueError("usage", message, suggestion(word, ["all", *FILE_GROUPS, *OTHER_GROUPS]))


def _scan(
    workcopy: WorkCopy, groups: set[str], files: Sequence[str], settings: DiscoverSettings
) -> tuple[list[Finding], list[str]]:
    """Run the probes of `groups`. Return their findings, and notes on what could not be looked at."""
    findings, skipped_files = _scan_files(workcopy, groups, files)
    if "git" in groups:
        findings += branches.probe(workcopy.root, settings.stale_branch_days)
    forge_findings, skipped_groups = _scan_forge(workcopy, groups, settings)
    return findings + forge_findings, skipped_files + skipped_groups


def _scan_files(workcopy: WorkCopy, groups: set[str], files: Sequence[str]) -> tuple[list[Finding], list[str]]:
    """Run the probes that read files. Each file is read once, however many probes look at it."""
    common_probes = [probe for group, probe in FILE_PROBES if group in groups]
    remembered = triage.reported(workcopy) if "agent" in groups else {}
    files_with_reports = {finding.file for finding in remembered.values()}
    unreadable = []

    def scan_file(name: str) -> list[Finding]:
        probes = list(common_probes)
        if name in files_with_reports:
            probes.append(partial(reported.still_there, remembered=remembered))
        if not probes:
            return []
        source = Source(workcopy.root, name)
        if source.is_unreadable:
            unreadable.append(name)
        return [finding for probe in probes for finding in probe(source)]

    findings = []
    with ThreadPoolExecutor(PARALLEL_FILES) as pool:
        for file_findings in pool.map(scan_file, files):
            findings += file_findings
    if unreadable:
        return findings, [f"files: {len(unreadable)} cannot be read, such as {min(unreadable)}."]
    return findings, []


def _scan_forge(workcopy: WorkCopy, groups: set[str], settings: DiscoverSettings) -> tuple[list[Finding], list[str]]:
    """Run the probes that ask the forge. A probe that fails is noted as skipped, and the other still runs."""
    forge_groups = [group for group in ("ci", "issues") if group in groups]
    if not forge_groups:
        return [], []
    from segue.forge.detect import forge_of

    try:
        forge = forge_of(workcopy)
    except SegueError as error:
        return [], [f"{' and '.join(forge_groups)}: {error.message}"]

    findings = []
    skipped = []
    for group in forge_groups:
        try:
            if group == "ci":
                findings += hosted.failing_ci(forge, workcopy.root)
            else:
                findings += hosted.stale_issues(forge, settings.stale_issue_days)
        except SegueError as error:
            skipped.append(f"{group}: {error.message}")
    return findings, skipped


def _findings_named(typed: Sequence[str], by_id: dict[str, Finding]) -> list[Finding]:
    """Look up typed ids, which may be shortened, and separated by commas or spaces."""
    text = typed if isinstance(typed, str) else " ".join(typed)
    words = text.replace(",", " ").split()
    ids = [full_id(word, by_id, "finding", "segue discover --all") for word in words]
    return [by_id[id] for id in dict.fromkeys(ids)]


def _decide(
    workcopy: WorkCopy, *, dismissed: list[Finding], reopened: list[Finding], confirmed: list[Finding], apply: bool
) -> tuple[list[Finding], list[PlannedIssue]]:
    """Save the user's decisions. Return the findings in their new state, and the issues for those confirmed."""
    ids = [finding.id for finding in (*dismissed, *reopened, *confirmed)]
    if len(set(ids)) < len(ids):
        raise SegueError("usage", "A finding is given two decisions.", "Name each finding once.")

    decided = [finding._replace(state="dismissed") for finding in dismissed]
    decided += [finding._replace(state="filed" if finding.issue else "open") for finding in reopened]
    if decided:
        triage.decide(workcopy, decided)

    issues = issues_of(workcopy, [_issue_draft(finding) for finding in confirmed], apply)
    if not apply:
        return decided + confirmed, issues
    filed = [
        finding._replace(state="filed", issue=issue.number, url=issue.url)
        for finding, issue in zip(confirmed, issues, strict=True)
    ]
    triage.decide(workcopy, filed)
    return decided + filed, issues


def _issue_draft(finding: Finding) -> Draft:
    lines = [finding.title, finding.place(), finding.detail, f"Found by segue discover ({finding.probe})."]
    return Draft(
        key=f"finding {finding.id}",
        title=finding.title,
        body="\n".join(line for line in lines if line),
        labels=["discovery", f"priority::{finding.severity}", *LABELS_BY_PROBE.get(finding.probe, [])],
    )
