"""Check the set-up of the selected participants. Nothing here shows a credential or names a person."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal, NamedTuple

from segue.commands.tool_checks import SECONDS, Check, tool_checks
from segue.context.readiness import readiness
from segue.conversation.secrets import Redactor
from segue.core import git
from segue.core.errors import SegueError
from segue.core.settings import project_settings
from segue.core.workcopy import WorkCopy
from segue.forge.detect import forge_of
from segue.guard.judge import GuardPolicy as GuardPolicy
from segue.history.archive.setup import suggestion
from segue.remote.checks import devin_checks
from segue.remote.devin_access import PARTICIPANT as HOSTED_DEVIN
from segue.session.lease import lease_show
from segue.session.participants import ROLES, Participant, participant_named, selection
from segue.session.roles import decide
from segue.session.settings import SessionSettings, session_settings
from segue.tools.registry import all_tools
from segue.tools.tool import Tool
from segue.tracker.queue import tracker_queue
from segue.tracker.settings import tracker_settings


class Diagnosis(NamedTuple):
    ok: bool
    checks: list[Check]


def doctor(participants: Sequence[str] | None = None, *, online: bool = False, devin: bool = False) -> Diagnosis:
    """For these participants, else the repository's; with `devin`, for hosted Devin too.

    Only with `online` is anything contacted: the origin, and the services that the repository uses.
    """
    workcopy = WorkCopy.at()
    try:
        settings, tools = session_settings(workcopy), all_tools()
        GuardPolicy.of(project_settings(workcopy))
        suggestion()
        services = list(_services(workcopy, online))
    except SegueError as error:
        return _diagnosis([Check("repository", "settings", "fail", error.message, error.hint)])
    if participants is not None:
        settings = settings._replace(participants=selection(participants))
    chosen = dict.fromkeys([*settings.participants, *[participant_named(HOSTED_DEVIN)] * devin])
    with ThreadPoolExecutor() as pool:  # programs take a second or two to say their versions
        each = pool.map(lambda who: list(_participant(who, tools, settings, online)), chosen)
        return _diagnosis(
            [*_repository(workcopy, settings, online), *services, *(check for checks in each for check in checks)]
        )


def _diagnosis(checks: list[Check]) -> Diagnosis:
    redactor = Redactor(os.environ, personal=True)

    def shown(text: str) -> str:
        return redactor.text(text.replace(f"{Path.home()}{os.sep}", f"~{os.sep}"))

    checks = [check._replace(detail=shown(check.detail), fix=check.fix and shown(check.fix)) for check in checks]
    return Diagnosis(all(check.status != "fail" for check in checks), checks)


def _repository(workcopy: WorkCopy, settings: SessionSettings, online: bool) -> Iterator[Check]:
    def check(
        name: str, is_ok: object, good: str, bad: str, fix: str, level: Literal["warn", "fail"] = "warn"
    ) -> Check:
        return Check("repository", name, "ok", good) if is_ok else Check("repository", name, level, bad, fix)

    off = "no segue.toml, so mail delivery, checkpoints and the guard are off"
    yield check("settings", workcopy.is_set_up(), "valid", off, "segue init --apply")
    gate = ", ".join(name for name, command in settings.gate.items() if command)
    yield check("gate", gate, gate, "no test, lint or type-check command", "Set them under [gate] in segue.toml.")
    able = {
        role: {
            who.name
            for who in settings.participants
            if decide(who, role, settings.policy, is_bounded=True).code == "eligible"
        }
        for role in ROLES
    }
    is_paired = any(able["reviewer"] - {builder} for builder in able["builder"])
    lone = "no builder has another participant to review its work"
    yield check("roles", is_paired, "work can get an independent review", lone, "Add one: segue init --interactive")
    leaders, fix = ", ".join(sorted(able["orchestrator"])), "Allow one under [roles] in segue.toml."
    yield check("leader", leaders, leaders, "no participant may lead a session", fix)
    lease = lease_show()
    yield check(
        "lease", lease.state != "damaged", lease.state, "damaged", "segue session lease release --force", "fail"
    )
    if online:
        is_reached = _reaches_origin(workcopy)
        yield check("origin", is_reached, "reachable", "not reachable", "Run git fetch origin to see why.", "fail")


def _services(workcopy: WorkCopy, online: bool) -> Iterator[Check]:
    """Only of what the repository uses. Offline, only a connection's last known state is read."""
    if (context := readiness(workcopy, online)).configured:
        detail = f"{context.readiness}; dependent work: {context.dependent_work}"
        is_broken = context.dependent_work == "paused" and (online or context.owner_action)
        if context.readiness == "ready":
            yield Check("repository", "context", "ok", detail)
        else:
            yield Check("repository", "context", "fail" if is_broken else "warn", detail, context.next_action)
    asks: dict[str, Callable[[], object]] = {"forge": lambda: forge_of(workcopy).default_branch()}
    if tracker_settings(workcopy):
        asks["tracker"] = lambda: tracker_queue(1, cwd=workcopy.root)
    for name, ask in asks.items() if online else ():
        try:
            ask()
            yield Check("repository", name, "ok", "it answers")
        except SegueError as error:
            if error.code != "no_forge":
                yield Check("repository", name, "warn", error.message, error.hint or "Try again.")


def _reaches_origin(workcopy: WorkCopy) -> bool:
    try:
        git.git(workcopy.root, "ls-remote", "origin", "HEAD", timeout=SECONDS)
    except git.GitError:  # whose message may name an account
        return False
    return True


def _participant(who: Participant, tools: dict[str, Tool], settings: SessionSettings, online: bool) -> Iterator[Check]:
    roles = [role for role in ROLES if decide(who, role, settings.policy, is_bounded=True).status == "eligible"]
    if roles:
        yield Check(who.name, "roles", "ok", ", ".join(roles))
    else:
        yield Check(who.name, "roles", "fail", "the settings leave it none", f"Change [roles.{who.product}].")
    if who.name == HOSTED_DEVIN:
        yield from (Check(who.name, *each) for each in devin_checks(online))
        return
    if not (tool := tools.get(who.name)):
        yield Check(who.name, "transport", "warn", f"{who.transport}: unchecked", "Make sure yourself that it answers.")
        return
    yield from tool_checks(tool)
