"""Drive a run's waves to an end, and merge its branch if asked."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import groupby

from segue.core.workcopy import state_file
from segue.work.running import state
from segue.work.running.lease import leading
from segue.work.running.merge import merge_run
from segue.work.running.run_context import RunContext
from segue.work.running.stages import carry_out

TICK_SECONDS = 0.25
SAVE_SECONDS = 2


def drive(site: RunContext, on_tick: Callable[[], object]) -> None:
    """The caller holds the run's lock."""
    with leading(site.workcopy, site.session, site.call.session_id) as is_held:
        _begin(site)
        try:
            _waves(site, _Overseer(site, is_held, on_tick).tick)
        finally:
            _end(site)


class _Overseer:
    def __init__(self, site: RunContext, is_held: Callable[[], bool], on_tick: Callable[[], object]) -> None:
        self.site, self.is_held, self.on_tick = site, is_held, on_tick
        self.started = self.saved = time.monotonic()

    def tick(self) -> None:
        site, now = self.site, time.monotonic()
        if state_file(site.workcopy.root, state.STOP).exists():
            site.stop("It was asked to stop.")
        if not self.is_held():
            site.stop("It lost the lease.")
        if (minutes := site.run.options.max_minutes or site.settings.max_minutes) and now - self.started > minutes * 60:
            site.stop(f"It has used its {minutes:g} minutes.")
        if now - self.saved > SAVE_SECONDS:  # for `segue status`
            self.saved = now
            site.save()
        self.on_tick()


def _begin(site: RunContext) -> None:
    """A blocked task gets its rounds anew, since the user has asked again."""
    run = site.run
    for each in site.tasks():
        if each.stage == "blocked":
            each.stage, each.round = each.blocked_at, 1
        each.reason = ""
        for step in each.steps:
            step.outcome = step.outcome or "stopped"
    state_file(site.workcopy.root, state.STOP).unlink(missing_ok=True)
    if any(each.stage != "done" for each in run.tasks):
        site.move_branch(run.tip)
    run.status, run.reason, run.resume_at = "running", "", None
    state.make_latest(site.workcopy, run)


def _waves(site: RunContext, tick: Callable[[], None]) -> None:
    tasks = site.run.tasks
    with ThreadPoolExecutor(site.settings.parallel) as pool:
        try:
            for _, wave in groupby(site.tasks(), key=lambda each: each.wave):
                left, running = {each.task.id for each in tasks if each.stage != "done"}, set()
                for each in wave:
                    if needed := sorted(left.intersection(each.task.depends_on)):
                        each.reason = f"It needs {', '.join(needed)}."
                    elif each.stage != "done":
                        running.add(pool.submit(carry_out, site, each))
                _await(running, tick)
                if site.run.resume_at or site.waiting:  # later roles must not overtake a task that is only waiting
                    return
            if site.run.options.merge and not site.run.merged and all(each.stage == "done" for each in tasks):
                tick()
                _await({pool.submit(merge_run, site)}, tick)  # in a thread, so that Ctrl-C cannot cut a checkout short
        except BaseException:
            site.stop("It was interrupted.")
            raise


def _await(running: set[Future[None]], tick: Callable[[], None]) -> None:
    while running:
        tick()
        finished, running = wait(running, TICK_SECONDS)
        for future in finished:
            future.result()


def _end(site: RunContext) -> None:
    run, stages = site.run, {each.stage for each in site.run.tasks}
    if stages == {"done"}:
        run.status = "done"
    elif site.why_stopped:
        run.status, run.reason = "stopped", site.why_stopped
    elif run.resume_at:
        run.status, run.reason = "paused", f"The first limit resets at {run.resume_at.astimezone():%Y-%m-%d %H:%M %Z}."
    elif not site.waiting and (blocked := ", ".join(each.task.id for each in run.tasks if each.stage == "blocked")):
        run.status, run.reason = "blocked", f"See the reason for: {blocked}."
    else:
        run.status, run.reason = "paused", " ".join(site.waiting) or "Other tasks are still to do."
    site.save()
