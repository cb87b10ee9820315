"""What is going on in this working copy, on one screen."""

from datetime import UTC, datetime
from typing import Literal, NamedTuple

from segue.conversation.overview import Overview
from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy, state_file
from segue.forge.detect import forge_of
from segue.history.index.catalog import Catalog
from segue.history.stores import Failure, chosen_tools
from segue.mail import checkpoints
from segue.mail.mailbox import Mailbox
from segue.mail.names import agent_name
from segue.mail.presence import Agent, Presence
from segue.session.lease import Folder, LeaseState, lease_show
from segue.session.settings import session_settings
from segue.work.pulls.merge_check import MergeCheck, open_pulls
from segue.work.running.outcome import Run, run_status

RECENT = "14d"
LOOKED_AT, MAX_PULLS = 30, 30


class AgentState(NamedTuple):
    """`until` is when a usage limit resets. `killed` is one that began and never ended."""

    tool: str
    id: str
    title: str
    state: Literal["running", "limited", "ended", "killed"]
    until: datetime | None
    updated_at: datetime


class LastCheckpoint(NamedTuple):
    at: datetime
    text: str


class Status(NamedTuple):
    """`pull_requests` has the latest open ones. It is null if the forge was not asked, or there is none."""

    lease: LeaseState
    agents: list[AgentState]
    unread: dict[str, int]
    checkpoint: LastCheckpoint | None
    failures: list[Failure]
    run: Run | None
    pull_requests: list[MergeCheck] | None = None


def status(*, offline: bool = False, cwd: Folder = None) -> Status:
    """The lease, each tool's newest conversation and any other that is running, unread mail, the last checkpoint.

    Unless `offline`, the forge is asked how its open pull requests stand.
    """
    workcopy, catalog = WorkCopy.at(cwd), Catalog(chosen_tools(None))
    seen = {each[:2]: each for each in Presence(workcopy).agents()}
    folder, agents = cwd or ".", list[AgentState]()
    here = {row.key for row in catalog.select(folder, RECENT, subagents=False)}
    rows = [row for row in catalog.rows.values() if row.key in here or catalog.found[row.key].ref.key in seen]
    for row in sorted(rows, key=lambda row: -row.updated_at)[:LOOKED_AT]:
        (tool, ref), about = catalog.found[row.key], catalog.overview(row)
        agent = seen.get(ref.key)
        is_running = tool.host.is_running(ref) or bool(agent and agent.is_running())
        if is_running or ref.tool not in {each.tool for each in agents}:
            agents.append(_state(about, agent, is_running))
    try:
        names = [agent_name(each.product) for each in session_settings(workcopy).participants]
    except SegueError as error:  # the rest is still worth seeing
        names = []
        catalog.failures.append(Failure("settings", None, error.code, error.message))
    try:
        run = run_status(cwd=cwd)
    except SegueError as error:
        run = None
        catalog.failures.append(Failure("run", None, error.code, f"{error.message} {error.hint}"))
    pulls, unread = None if offline else _pulls(workcopy, catalog.failures), Mailbox(workcopy).counts(names)
    return Status(lease_show(cwd=cwd), agents, unread, _checkpoint(workcopy), catalog.failures, run, pulls)


def _pulls(workcopy: WorkCopy, failures: list[Failure]) -> list[MergeCheck] | None:
    try:
        return open_pulls(workcopy, forge_of(workcopy), MAX_PULLS)
    except SegueError as error:
        if error.code not in ("no_forge", "no_credentials"):
            failures.append(Failure("forge", None, error.code, error.message))
        return None


def _state(about: Overview, agent: Agent | None, is_running: bool) -> AgentState:
    kind, until = about.ending or (None, None)
    state: Literal["running", "limited", "ended", "killed"] = "running" if is_running else "ended"
    if kind == "usage_limit" and not (until and until < datetime.now(UTC)):
        return AgentState(about.tool, about.id, about.title, "limited", until, about.updated_at)
    if agent and agent.was_killed() and kind == "interrupted":
        state = "killed"
    return AgentState(about.tool, about.id, about.title, state, None, about.updated_at)


def _checkpoint(workcopy: WorkCopy) -> LastCheckpoint | None:
    if not (path := state_file(workcopy.root, checkpoints.FILE)).is_file():
        return None
    latest = next(filter(None, path.read_text(errors="replace").split(checkpoints.NOTED)), "")
    text = latest.removeprefix("# ").strip()
    return LastCheckpoint(datetime.fromtimestamp(path.stat().st_mtime, UTC), text) if text else None
