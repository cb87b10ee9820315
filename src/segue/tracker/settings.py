"""Read a repository's `[tracker]` table. Starting a session imports this, so it uses only the standard library."""

import re
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from segue.core.errors import SegueError, suggestion
from segue.core.settings import Settings, project_settings
from segue.core.workcopy import WorkCopy
from segue.tracker import jql

KEYS = {"kind": str, "site": str, "project": str, "jql": str, "writes": bool, "transitions": dict}
JIRA_KINDS = ("jira", "jira_cloud")
FORGE_KINDS = ("forge", "github", "gitlab")
START = "in_progress"
REVIEW = "ready_for_review"
MILESTONES = (START, REVIEW)
DEFAULT_PORTS = {"https": 443, "http": 80}
HOST_AND_PORT = r"([a-z0-9-]{1,63}(\.[a-z0-9-]{1,63})*|\[::1\])(:\d+)?"
PROJECT_KEY = "[A-Z][A-Z0-9_]{0,254}"
SITE_HINT = "Write it as in: https://example.atlassian.net"


class TrackerSettings(NamedTuple):
    """The checked `[tracker]` table of a repository that uses Jira.

    `site` has a scheme and a host, and no path.
    `transitions` maps a milestone to a transition's id, its name, or its target status's name.
    """

    site: str
    project: str
    jql: str
    writes: bool
    transitions: dict[str, str]


def tracker_settings(workcopy: WorkCopy) -> TrackerSettings | None:
    """Return the repository's Jira settings, or None if the forge is its tracker."""
    table = project_settings(workcopy).section("tracker", KEYS)
    if not table.values:
        return None
    if "kind" not in table.values:
        first_key = next(iter(table.values))
        raise table.invalid(first_key, "needs a kind", 'Add kind = "jira" to [tracker].')
    kind = table.values["kind"].strip().lower()
    if kind in FORGE_KINDS:
        return None
    if kind not in JIRA_KINDS:
        raise table.invalid("kind", "is not a tracker", suggestion(kind, [*JIRA_KINDS, *FORGE_KINDS]))
    return _jira_settings(table)


def required_settings(workcopy: WorkCopy) -> TrackerSettings:
    """Return the repository's Jira settings. Raises `no_tracker` if it has none."""
    settings = tracker_settings(workcopy)
    if not settings:
        hint = 'Add [tracker] to segue.toml, with kind = "jira", a site and a project.'
        raise SegueError("no_tracker", "Jira is not this repository's tracker.", hint)
    return settings


def origin(address: str) -> str | None:
    """Reduce a bare host, or any page on it, to `scheme://host`. Return None if it is not a plain web address."""
    address = address.strip().lower()
    if "://" not in address:
        address = f"https://{address}"
    try:
        parts = urlsplit(address)
        port = parts.port
    except ValueError:
        return None
    if parts.scheme not in DEFAULT_PORTS or not re.fullmatch(HOST_AND_PORT, parts.netloc):
        return None
    host = parts.netloc
    if port:
        host = host.removesuffix(f":{DEFAULT_PORTS[parts.scheme]}")
    return f"{parts.scheme}://{host}"


def brief_section(settings: TrackerSettings) -> dict[str, Any]:
    """Return the tracker's part of a session's brief. It names the project's key, and nothing else from Jira."""
    start_flag = f" --transition {START}" if START in settings.transitions else ""
    review_flag = f" --milestone {REVIEW}" if REVIEW in settings.transitions else ""
    rules = [
        f"Jira is the tracker. Use only issues of the project {settings.project}, and list them with "
        "`segue tracker queue`.",
        "Every write to Jira goes through `segue tracker mutate` or `segue tracker pr-sync`. Preview it first, "
        "by leaving out --apply.",
        "Atlassian's MCP server, if you have it, is for reading only. It decides nothing about the queue.",
        f"When work on an issue starts, run `segue tracker mutate KEY --claim{start_flag} --apply`.",
        f"When its pull request is open and not a draft, run `segue tracker pr-sync KEY --pr N{review_flag} --apply`.",
    ]
    if not settings.writes:
        rules.append("Writes to Jira are off in the settings. Only preview, and leave it to the user to turn them on.")
    return {"kind": "jira", "project": settings.project, "rules": rules}


def _jira_settings(table: Settings) -> TrackerSettings:
    """Check a `[tracker]` table whose kind is Jira."""
    missing = [key for key in ("site", "project") if key not in table.values]
    if missing:
        hint = 'Add them as in: site = "https://example.atlassian.net" and project = "ABC"'
        raise table.invalid("kind", f"is Jira, which needs a {' and a '.join(missing)}", hint)

    site = origin(table.values["site"])
    if not site:
        raise table.invalid("site", "is not a site's address", SITE_HINT)

    project = table.values["project"].strip().upper()
    if not re.fullmatch(PROJECT_KEY, project):
        raise table.invalid("project", "is not a project's key", "Use the letters before the dash: ABC for ABC-123.")

    query = table.values.get("jql", "")
    try:
        jql.split(query)
    except ValueError as error:
        raise table.invalid("jql", str(error), "Try it in Jira's own search first.") from None

    return TrackerSettings(
        site=site,
        project=project,
        jql=query.strip(),
        writes=table.values.get("writes", False),
        transitions=_transitions(table),
    )


def _transitions(tracker: Settings) -> dict[str, str]:
    """Read `[tracker.transitions]`. An id may be written as a number, and a blank value counts as unset."""
    written = tracker.values.get("transitions", {})
    types: dict[str, type] = {}
    for milestone in MILESTONES:
        is_number = type(written.get(milestone)) is int
        types[milestone] = int if is_number else str

    transitions = {}
    for milestone, value in tracker.section("transitions", types).values.items():
        name = " ".join(str(value).split())
        if name:
            transitions[milestone] = name
    return transitions
