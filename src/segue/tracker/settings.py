"""A repository's `[tracker]`. Starting a session loads this, so it keeps to the standard library."""

import re
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from segue.core.errors import SegueError, suggestion
from segue.core.settings import Settings, project_settings
from segue.core.workcopy import WorkCopy
from segue.tracker import jql

KEYS = {"kind": str, "site": str, "project": str, "jql": str, "writes": bool, "transitions": dict}
JIRA, FORGE = ("jira", "jira_cloud"), ("forge", "github", "gitlab")
MILESTONES = START, REVIEW = "in_progress", "ready_for_review"
PROJECT_KEY = "[A-Z][A-Z0-9_]{0,254}"
SITE_HINT = "Write it as in: https://example.atlassian.net"


class TrackerSettings(NamedTuple):
    """`site` is an origin. `transitions` has, by milestone, a transition's id or name, or its target's name."""

    site: str
    project: str
    jql: str
    writes: bool
    transitions: dict[str, str]


def tracker_settings(workcopy: WorkCopy) -> TrackerSettings | None:
    """None where the forge is the tracker."""
    table = project_settings(workcopy).section("tracker", KEYS)
    if not table.values:
        return None
    if "kind" not in table.values:
        raise table.invalid(next(iter(table.values)), "needs a kind", 'Add kind = "jira" to [tracker].')
    if (kind := table.values["kind"].strip().lower()) in FORGE:
        return None
    if kind not in JIRA:
        raise table.invalid("kind", "is not a tracker", suggestion(kind, [*JIRA, *FORGE]))
    if missing := [key for key in ("site", "project") if key not in table.values]:
        hint = 'Add them as in: site = "https://example.atlassian.net" and project = "ABC"'
        raise table.invalid("kind", f"is Jira, which needs a {' and a '.join(missing)}", hint)
    if not (site := origin(table.values["site"])):
        raise table.invalid("site", "is not a site's address", SITE_HINT)
    if not re.fullmatch(PROJECT_KEY, project := table.values["project"].strip().upper()):
        raise table.invalid("project", "is not a project's key", "It is the ABC of ABC-123.")
    try:
        jql.split(query := table.values.get("jql", ""))
    except ValueError as error:
        raise table.invalid("jql", str(error), "Try it in Jira's own search first.") from None
    return TrackerSettings(site, project, query.strip(), table.values.get("writes", False), _transitions(table))


def required_settings(workcopy: WorkCopy) -> TrackerSettings:
    if settings := tracker_settings(workcopy):
        return settings
    hint = 'Add [tracker] to segue.toml, with kind = "jira", a site and a project.'
    raise SegueError("no_tracker", "Jira is not this repository's tracker.", hint)


def origin(address: str) -> str | None:
    """One spelling for a bare host, and for any page on it. None if it is not a plain address."""
    address = address.strip().lower()
    with suppress(ValueError):
        parts = urlsplit(address if "://" in address else f"https://{address}")
        usual = {"https": 443, "http": 80}.get(parts.scheme)
        if usual and re.fullmatch(r"([a-z0-9-]{1,63}(\.[a-z0-9-]{1,63})*|\[::1\])(:\d+)?", parts.netloc):
            return f"{parts.scheme}://{parts.netloc.removesuffix(f':{usual}') if parts.port else parts.netloc}"
    return None


def brief_section(settings: TrackerSettings) -> dict[str, Any]:
    """It names the project's key, and nothing else of Jira's."""
    start = f" --transition {START}" * (START in settings.transitions)
    review = f" --milestone {REVIEW}" * (REVIEW in settings.transitions)
    rules = [
        f"Jira is the tracker. Use only issues of the project {settings.project}, and list them with "
        "`segue tracker queue`.",
        "Every write to Jira goes through `segue tracker mutate` or `segue tracker pr-sync`. Preview it first, "
        "by leaving out --apply.",
        "Atlassian's MCP server, if you have it, is for reading only. It decides nothing about the queue.",
        f"When work on an issue starts, run `segue tracker mutate KEY --claim{start} --apply`.",
        f"When its pull request is open and not a draft, run `segue tracker pr-sync KEY --pr N{review} --apply`.",
    ]
    if not settings.writes:
        rules.append("Writes to Jira are off in the settings. Only preview, and leave it to the user to turn them on.")
    return {"kind": "jira", "project": settings.project, "rules": rules}


def _transitions(tracker: Settings) -> dict[str, str]:
    ids = {key: int for key, value in tracker.values.get("transitions", {}).items() if type(value) is int}
    table = tracker.section("transitions", {milestone: ids.get(milestone, str) for milestone in MILESTONES})
    return {milestone: name for milestone, value in table.values.items() if (name := " ".join(str(value).split()))}
