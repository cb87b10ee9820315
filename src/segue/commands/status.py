"""What is going on in this working copy, on one screen."""

from datetime import UTC, datetime
from typing import Literal, NamedTuple

from segue.conversation.overview import Overview
from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy, state_file
from segue.forge.detect import forge_of
from segue.history.archive.auto.control import AutoArchive, archive_auto
from segue.history.index.catalog import Catalog
from segue.history.stores import Failure, chosen_tools
from segue.mail import checkpoints
from segue.mail.mailbox import Mailbox
from segue.mail.names import agent_name
from segue.mail.presence import Agent, Presence
from segue.session.lease import Folder, LeaseState, lease_show
from segue.session.settings import session_settings
from segue.tools.store import Ref
from segue.tools.tool import base_name
from segue.work.pulls.merge_check import MergeCheck, open_pulls
from segue.work.running.outcome import Run, run_status

RECENT = "14d"
MAX_CONVERSATIONS = 30
MAX_PULLS = 30


class AgentState(NamedTuple):
    """The state of one conversation. `until` is when a usage limit resets. `killed` means it never ended cleanly."""

    tool: str
    id: str
    title: str
    state: Literal["running", "limited", "ended", "killed"]
    until: datetime | None
    updated_at: datetime


class LastCheckpoint(NamedTuple):
    """The latest checkpoint's time and text."""

    at: datetime
    text: str


class Status(NamedTuple):
    """The result of `status`. `pull_requests` has the latest open ones, or is None if no forge was asked."""

    lease: LeaseState
    agents: list[AgentState]
    unread: dict[str, int]
    checkpoint: LastCheckpoint | None
    failures: list[Failure]
    run: Run | None
    pull_requests: list[MergeCheck] | None = None
    auto_archive: AutoArchive = AutoArchive(enabled=False)


def status(*, offline: bool = False, cwd: Folder = None) -> Status:
    """Report the lease, the agents, unread mail, the last checkpoint, the latest run and automatic archiving.

    Unless `offline` is set, also ask the forge about its open pull requests.
    """
    workcopy = WorkCopy.at(cwd)
    catalog = Catalog(chosen_tools(None))
    agents = _agents(workcopy, catalog, cwd)

    # If one source fails, the rest is still worth seeing.
    failures = catalog.failures
    try:
        names = [agent_name(participant.product) for participant in session_settings(workcopy).participants]
    except SegueError as error:
        names = []
        failures.append(Failure("settings", None, error.code, error.message))
    try:
        run = run_status(cwd=cwd)
    except SegueError as error:
        run = None
        failures.append(Failure("run", None, error.code, f"{error.message} {error.hint}"))
    pulls = None if offline else _pulls(workcopy, failures)

    return Status(
        lease=lease_show(cwd=cwd),
        agents=agents,
        unread=Mailbox(workcopy).counts(names),
        checkpoint=_checkpoint(workcopy),
        failures=failures,
        run=run,
        pull_requests=pulls,
        auto_archive=archive_auto(cwd=cwd),
    )


def _hook_key(ref: Ref) -> tuple[str, str]:
    """Return the tool and id by which hooks know a conversation. Hooks know no profile."""
    return base_name(ref.tool), ref.id


def _agents(workcopy: WorkCopy, catalog: Catalog, cwd: Folder) -> list[AgentState]:
    """Return each tool's newest conversation here, and any other conversation that is running."""
    seen_by_hooks = {(agent.tool, agent.id): agent for agent in Presence(workcopy).agents()}
    recent = {row.key for row in catalog.select(cwd or ".", RECENT, subagents=False)}
    hooked = {key for key, found in catalog.found.items() if _hook_key(found.ref) in seen_by_hooks}
    rows = [row for row in catalog.rows.values() if row.key in recent or row.key in hooked]
    rows.sort(key=lambda row: row.updated_at, reverse=True)

    states: list[AgentState] = []
    for row in rows[:MAX_CONVERSATIONS]:
        tool, ref = catalog.found[row.key]
        about = catalog.overview(row)
        agent = seen_by_hooks.get(_hook_key(ref))
        is_running = tool.host.is_running(ref) or bool(agent and agent.is_running())
        is_newest_of_tool = all(state.tool != ref.tool for state in states)
        if is_running or is_newest_of_tool:
            states.append(_state(about, agent, is_running))
    return states


def _pulls(workcopy: WorkCopy, failures: list[Failure]) -> list[MergeCheck] | None:
    """Return the open pull requests, or None. Having no forge or no token is not counted as a failure."""
    try:
        return open_pulls(workcopy, forge_of(workcopy), MAX_PULLS)
    except SegueError as error:
        if error.code not in ("no_forge", "no_credentials"):
            failures.append(Failure("forge", None, error.code, error.message))
        return None


def _state(about: Overview, agent: Agent | None, is_running: bool) -> AgentState:
    ending, resets_at = about.ending or (None, None)
    has_reset = resets_at is not None and resets_at < datetime.now(UTC)
    state: Literal["running", "limited", "ended", "killed"] = "running" if is_running else "ended"
    if ending == "usage_limit" and not has_reset:
        state = "limited"
    elif ending == "interrupted" and agent and agent.was_killed():
        state = "killed"
    until = resets_at if state == "limited" else None
    return AgentState(
        tool=about.tool, id=about.id, title=about.title, state=state, until=until, updated_at=about.updated_at
    )


def _checkpoint(workcopy: WorkCopy) -> LastCheckpoint | None:
    path = state_file(workcopy.root, checkpoints.FILE)
    if not path.is_file():
        return None
    sections = path.read_text(encoding="utf-8", errors="replace").split(checkpoints.NOTED)
    latest = next(filter(None, sections), "")
    text = latest.removeprefix("# ").strip()
    return LastCheckpoint(datetime.fromtimestamp(path.stat().st_mtime, UTC), text) if text else None
