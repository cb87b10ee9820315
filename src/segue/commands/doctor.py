"""Check the set-up of the selected participants. Nothing here shows a credential or names a person."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from segue.commands.archive_checks import archive_checks
from segue.commands.gate_checks import gate_problems
from segue.commands.machine_checks import machine_checks
from segue.commands.tool_checks import TIMEOUT_SECONDS, Check, tool_checks
from segue.context.readiness import readiness
from segue.conversation.secrets import Redactor
from segue.core import git
from segue.core.errors import SegueError
from segue.core.settings import project_settings
from segue.core.workcopy import WorkCopy
from segue.forge.detect import forge_of
from segue.guard.judge import GuardPolicy
from segue.history.archive.setup import suggestion
from segue.remote.checks import devin_checks
from segue.remote.devin_access import PARTICIPANT as HOSTED_DEVIN
from segue.session.independence import review_warning
from segue.session.lease import lease_show
from segue.session.participants import ROLES, Participant, participant_named, selection
from segue.session.roles import decide
from segue.session.settings import SessionSettings, session_settings
from segue.tools.registry import all_tools
from segue.tools.tool import Tool
from segue.tracker.queue import tracker_queue
from segue.tracker.settings import tracker_settings
from segue.work.running.notify import notify_command
from segue.work.settings import run_settings

REPOSITORY = "repository"  # the subject of checks that concern no participant


class Diagnosis(NamedTuple):
    """The result of `doctor`. `ok` is false if any check failed; warnings do not count."""

    ok: bool
    checks: list[Check]


def doctor(participants: Sequence[str] | None = None, *, online: bool = False, devin: bool = False) -> Diagnosis:
    """Check the repository's settings and each participant's setup. By default, use the repository's participants.

    With `devin`, also check hosted Devin. Only with `online` are the origin and the repository's services contacted.
    """
    workcopy = WorkCopy.at()
    try:
        settings = session_settings(workcopy)
        tools = all_tools()
        # These are called only to validate the settings of the guard, the archive and runs.
        GuardPolicy.of(project_settings(workcopy))
        suggestion()
        run_settings(workcopy)
        notify_command()
        service_checks = [*_context_checks(workcopy, online), *_service_checks(workcopy, online)]
    except SegueError as error:
        return _diagnosis([Check(REPOSITORY, "settings", "fail", error.message, error.hint)])

    if participants is not None:
        settings = settings._replace(participants=selection(participants))
    chosen = list(settings.participants)
    if devin:
        chosen.append(participant_named(HOSTED_DEVIN))

    with ThreadPoolExecutor() as pool:  # programs take a second or two to print their versions
        results = pool.map(lambda who: list(_participant_checks(who, tools, settings, online)), dict.fromkeys(chosen))
        checks = [*_repository_checks(workcopy, settings, online), *service_checks, *archive_checks()]
        for participant_checks in results:
            checks += participant_checks
    checks += machine_checks()
    return _diagnosis(checks)


def _diagnosis(checks: list[Check]) -> Diagnosis:
    """Sum up the checks, with secrets and personal details redacted so that the report can be shared."""
    redactor = Redactor(os.environ, personal=True)

    def redact(text: str) -> str:
        return redactor.text(text.replace(f"{Path.home()}{os.sep}", f"~{os.sep}"))

    redacted = [check._replace(detail=redact(check.detail), fix=check.fix and redact(check.fix)) for check in checks]
    return Diagnosis(ok=all(check.status != "fail" for check in checks), checks=redacted)


def _repository_checks(workcopy: WorkCopy, settings: SessionSettings, online: bool) -> Iterator[Check]:
    if workcopy.is_set_up():
        yield Check(REPOSITORY, "settings", "ok", "valid")
    else:
        detail = "no segue.toml, so mail delivery, checkpoints and the guard are off"
        yield Check(REPOSITORY, "settings", "warn", detail, "segue init --apply")

    yield from _gate_checks(workcopy, settings)
    yield from _role_checks(settings)

    lease = lease_show()
    if lease.state == "damaged":
        yield Check(REPOSITORY, "lease", "fail", "damaged", "segue session lease release --force")
    else:
        yield Check(REPOSITORY, "lease", "ok", lease.state)

    if not online:
        return
    if _reaches_origin(workcopy):
        yield Check(REPOSITORY, "origin", "ok", "reachable")
    else:
        yield Check(REPOSITORY, "origin", "fail", "not reachable", "Run git fetch origin to see why.")


def _gate_checks(workcopy: WorkCopy, settings: SessionSettings) -> Iterator[Check]:
    """Check that the repository has checks, and that their commands can start."""
    names = [name for name, command in settings.gate.items() if command]
    problems = gate_problems(workcopy.root, settings.gate, run_settings(workcopy).setup)
    for problem in problems:
        yield Check(REPOSITORY, "gate", "fail" if problem.is_certain else "warn", problem.detail, problem.fix)
    if not names:
        detail = "no test, lint or type-check command"
        yield Check(REPOSITORY, "gate", "warn", detail, "Set them under [gate] in segue.toml.")
    elif not problems:
        yield Check(REPOSITORY, "gate", "ok", ", ".join(names))


def _role_checks(settings: SessionSettings) -> Iterator[Check]:
    """Check that work can be reviewed independently, and that some participant may lead."""
    eligible: dict[str, set[str]] = {role: set() for role in ROLES}
    for participant in settings.participants:
        for role in ROLES:
            if decide(participant, role, settings.policy, is_bounded=True).code == "eligible":
                eligible[role].add(participant.name)

    warning = review_warning(settings.participants, settings.policy)
    if not eligible["builder"]:
        warning = "No participant may build."
    if warning:
        fix = (
            "Add a tool to merge_authority." if settings.policy.merge_authority else "Add one: segue init --interactive"
        )
        yield Check(REPOSITORY, "roles", "warn", warning, fix)
    else:
        yield Check(REPOSITORY, "roles", "ok", "work can get an independent review")

    if eligible["orchestrator"]:
        yield Check(REPOSITORY, "leader", "ok", ", ".join(sorted(eligible["orchestrator"])))
    else:
        detail = "no participant may lead a session"
        yield Check(REPOSITORY, "leader", "warn", detail, "Allow one under [roles] in segue.toml.")


def _context_checks(workcopy: WorkCopy, online: bool) -> Iterator[Check]:
    """Check the context connection, if the repository has one. Offline, only its last known state is read."""
    context = readiness(workcopy, online)
    if not context.configured:
        return
    detail = f"{context.readiness}; dependent work: {context.dependent_work}"
    if context.readiness == "ready":
        yield Check(REPOSITORY, "context", "ok", detail)
    else:
        is_broken = context.dependent_work == "paused" and (online or context.owner_action)
        yield Check(REPOSITORY, "context", "fail" if is_broken else "warn", detail, context.next_action)


def _service_checks(workcopy: WorkCopy, online: bool) -> Iterator[Check]:
    """Check that the forge and the tracker answer. Offline, only the tracker's settings are validated."""
    requests: dict[str, Callable[[], object]] = {"forge": lambda: forge_of(workcopy).default_branch()}
    if tracker_settings(workcopy):
        requests["tracker"] = lambda: tracker_queue(1, cwd=workcopy.root)
    if not online:
        return
    for name, request in requests.items():
        try:
            request()
            yield Check(REPOSITORY, name, "ok", "it answers")
        except SegueError as error:
            if error.code != "no_forge":
                yield Check(REPOSITORY, name, "warn", error.message, error.hint or "Try again.")


def _reaches_origin(workcopy: WorkCopy) -> bool:
    try:
        git.git(workcopy.root, "ls-remote", "origin", "HEAD", timeout=TIMEOUT_SECONDS)
    except git.GitError:  # not shown, because its message may name an account
        return False
    return True


def _participant_checks(
    who: Participant, tools: dict[str, Tool], settings: SessionSettings, online: bool
) -> Iterator[Check]:
    """Check a participant's roles, and then its program or its service."""
    roles = [role for role in ROLES if decide(who, role, settings.policy, is_bounded=True).status == "eligible"]
    if roles:
        yield Check(who.name, "roles", "ok", ", ".join(roles))
    else:
        yield Check(who.name, "roles", "fail", "the settings leave it none", f"Change [roles.{who.product}].")
    if who.name == HOSTED_DEVIN:
        yield from (Check(who.name, *fields) for fields in devin_checks(online))
        return
    tool = tools.get(who.name)
    if not tool:
        yield Check(who.name, "transport", "warn", f"{who.transport}: unchecked", "Make sure yourself that it answers.")
        return
    yield from tool_checks(tool)
