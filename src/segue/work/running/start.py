"""Start a run, or take one up again."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from segue.context.evidence import evidence_for_session
from segue.context.policy import policy_of
from segue.context.sessions import session_status
from segue.conversation.private import withheld
from segue.conversation.secrets import Redactor
from segue.core.coerce import well_formed
from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy, state_file
from segue.guard.scope import EVERYTHING, Bounds
from segue.session.lease import Folder
from segue.session.participants import PARTICIPANTS, participant_named
from segue.work.agents.crew import forget_limit
from segue.work.plan import Plan, Task, scope_of
from segue.work.running import prompts, state
from segue.work.running.failover import builders, require_may_build
from segue.work.running.hosted import provider_of
from segue.work.running.lease import callers_lease
from segue.work.running.outcome import Run, outcome, run_status
from segue.work.running.resume import chosen_run, new_run
from segue.work.running.run_context import Call, RunContext
from segue.work.running.state import Options, RunState
from segue.work.running.waves import drive
from segue.work.worktree import require_writable_git

OnProgress = Callable[[Run], object]


def run(
    prompt: str,
    *,
    participants: Sequence[str] | None = None,
    scope: Sequence[str] = (),
    review: bool = True,
    merge: bool = False,
    wait: bool = False,
    max_minutes: float | None = None,
    max_cost: float | None = None,
    ignore_limits: bool = False,
    detach: bool = False,
    session_id: str | None = None,
    apply: bool = False,
    on_progress: OnProgress | None = None,
    cwd: Folder = None,
) -> Run:
    """A plan of one task. The first free participant builds it, and the work ends up on the result's `branch`."""
    if not prompt.strip():
        raise SegueError("usage", "The prompt is empty.", "Say what is to be done.")
    workcopy = runnable(cwd)
    task = Task(
        "task",
        withheld(well_formed(prompt)),
        scope=scope_of(list(scope), workcopy.root, Path(cwd or ".").resolve()) or EVERYTHING,
    )
    options = Options(list(participants or []) or None, review, merge, wait, max_minutes, max_cost)
    choose = partial(new_run, workcopy, Plan(None, [[task]]), Redactor(os.environ).text(task.prompt[:1000]), options)
    return start(workcopy, choose, Call(session_id, None, apply), ignore_limits, detach, on_progress)


def go(
    plan: str | os.PathLike[str] | None = None,
    *,
    participants: Sequence[str] | None = None,
    dry_run: bool = False,
    merge: bool | None = None,
    wait: bool = False,
    max_minutes: float | None = None,
    max_cost: float | None = None,
    ignore_limits: bool = False,
    detach: bool = False,
    session_id: str | None = None,
    apply: bool = False,
    on_progress: OnProgress | None = None,
    cwd: Folder = None,
) -> Run:
    """Run a plan, or what is left of it. With none: the latest run if it is unfinished, else the default plan.

    `plan` may also be a run's id. Options that are left out stay as the run had them.
    A hosted builder is given work only with `apply`.
    """
    workcopy = runnable(cwd).owner()

    def choose() -> RunState:
        chosen = chosen_run(workcopy, plan, bool(merge), cwd)
        old = chosen.options
        names = list(participants) if participants else old.participants
        if names and names != old.participants:
            for each in (each for each in chosen.tasks if not each.task.builder):
                each.next_builder = participant_named(names[0]).name
        limits = (max_minutes or old.max_minutes, max_cost or old.max_cost)
        chosen.options = Options(names, old.review, old.merge if merge is None else merge, wait or old.wait, *limits)
        return chosen

    if dry_run:
        return outcome(workcopy, _ready(RunContext(workcopy, choose())).run)._replace(status="planned", reason="")
    return start(workcopy, choose, Call(session_id, None, apply), ignore_limits, detach, on_progress)


def runnable(cwd: Folder) -> WorkCopy:
    if sys.platform == "win32":
        raise SegueError("unsupported", "Runs need Linux or macOS.", "Use WSL.")
    if Bounds.current():
        raise SegueError("role_ineligible", "A builder may not lead the work.", "Finish your own task.")
    (workcopy := WorkCopy.at(cwd)).require_git()
    return workcopy


def start(
    workcopy: WorkCopy,
    choose: Callable[[], RunState],
    call: Call,
    ignore_limits: bool = False,
    detach: bool = False,
    on_progress: OnProgress | None = None,
) -> Run:
    require_writable_git(workcopy.root)
    with state.run_lock(workcopy):
        site = RunContext(workcopy, choose(), call)
        _join(site, lease.session_id if (lease := callers_lease(workcopy, call.session_id)) else None)
        _ready(site)
        with suppress(SegueError):
            last = state.latest(workcopy)
            if last and last.id != site.run.id and last.status != "done" and not last.is_shelved():
                site.warn(f"An earlier run is unfinished. To take it up: segue go {last.id}")
        for each in site.crew.participants if ignore_limits else ():
            forget_limit(each.name)
        if not detach:
            drive(site, lambda: on_progress and on_progress(outcome(workcopy, site.run)))
            return outcome(workcopy, site.run)
        site.run.status = "planned"
        state.make_latest(workcopy, site.run)
    return _detached(workcopy, site.run.id, call)


def _join(site: RunContext, session_id: str | None) -> None:
    """Make it the session's run, with the session's context. One that had required context needs it to the end."""
    run, is_required = site.run, bool((policy := policy_of(site.workcopy)) and policy.required)
    if session_id:
        run.sessions = list(dict.fromkeys([*run.sessions, session_id]))
        site.evidence = evidence_for_session(site.workcopy, session_id)
        if policy and not site.evidence and (status := session_status(site.workcopy, session_id)).selected:
            site.warn(f"The work goes on without its optional context. {status.next_action}")
    if run.needs_context and is_required and not site.evidence:
        hint = "Start a session with its --work-item, and run segue context prepare."
        raise SegueError("context_paused", "This run requires the context that it began with.", hint)
    run.needs_context |= bool(site.evidence)


def _ready(site: RunContext) -> RunContext:
    """Whatever would stop a task later is refused now, before anything is spent."""
    run = site.run
    for each in (each for each in site.tasks() if each.stage != "done"):
        prompts.definition(prompts.definition_file(each.task, site.workcopy.root, site.settings.agents))
        if each.claimed_by:
            if host := next((who for who in PARTICIPANTS if who.name == each.claimed_by), None):
                require_may_build(site, each.task, host)
            continue
        if provider_of(each.task):
            require_may_build(site, each.task, participant_named(each.task.builder or ""))
            continue
        able, objections = builders(site, each, {})
        if not able or (each.task.builder and each.task.builder not in [who.name for who in able]):
            message = " ".join([f"No builder can be run{f' for {each.task.id}' * bool(run.plan)}.", *objections])
            raise SegueError("no_agent", message, "Run segue doctor, or choose others with --with.")
    return site


def _detached(workcopy: WorkCopy, run_id: str, call: Call) -> Run:
    """A `segue go` of its own."""
    with (log := state_file(workcopy.root, "run.log")).open("wb") as output:
        command = [sys.executable, "-P", "-m", "segue", "go", run_id, *["--apply"] * call.apply]
        command += [f"--session-id={call.session_id}"] * bool(call.session_id)
        child = subprocess.Popen(
            command, cwd=workcopy.root, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
    while True:
        has_ended = child.poll() is not None
        if (now := run_status(cwd=workcopy.root)) and now.status != "planned":
            return now
        if has_ended:
            raise SegueError("run_failed", f"The run did not start. {log.read_text(errors='replace').strip()}")
        time.sleep(0.05)
