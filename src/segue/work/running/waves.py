"""Run a plan's tasks wave by wave, and then merge the run if that was asked for.

Each task works in a thread of its own. The main thread only watches: for a request to stop, the lease and the time.
"""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import groupby

from segue.core.workcopy import state_file
from segue.work.running import state
from segue.work.running.feed import FeedWriter
from segue.work.running.lease import holding_lease
from segue.work.running.merge import merge_run
from segue.work.running.publish import publish_or_explain
from segue.work.running.run_context import RunContext
from segue.work.running.stages import carry_out
from segue.work.running.state import RunStatus, TaskProgress
from segue.work.running.task_commit import note_hooks

TICK_SECONDS = 0.25
SAVE_SECONDS = 2


def drive(context: RunContext, on_tick: Callable[[], object]) -> None:
    """Carry the run as far as it can go, and save how it ended. The caller must hold the run's lock."""
    with holding_lease(context.workcopy, context.session, context.call.session_id) as keep_lease:
        _begin(context)
        try:
            on_tick()  # shows the warnings before anything is spent
            _run_waves(context, _Overseer(context, keep_lease, on_tick))
        finally:
            _end(context)


class _Overseer:
    """The main thread's work while the tasks run."""

    def __init__(self, context: RunContext, keep_lease: Callable[[], bool], on_tick: Callable[[], object]) -> None:
        self.context = context
        self.keep_lease = keep_lease
        self.on_tick = on_tick
        self.started_at = time.monotonic()
        self.saved_at = self.started_at

    def wait_for(self, running: set[Future[None]]) -> None:
        """Tick until every thread has finished. An unexpected error in a thread is raised here."""
        while running:
            self.tick()
            finished, running = wait(running, TICK_SECONDS)
            for future in finished:
                future.result()

    def tick(self) -> None:
        """Stop the run if it must stop, and report its progress."""
        context = self.context
        now = time.monotonic()
        if state_file(context.workcopy.root, state.STOP).exists():
            context.stop("It was asked to stop.")
        if not self.keep_lease():
            context.stop("It lost the lease.")
        max_minutes = context.run.options.max_minutes or context.settings.max_minutes
        if max_minutes and now - self.started_at > max_minutes * 60:
            context.stop(f"It has used its {max_minutes:g} minutes.")

        if now - self.saved_at > SAVE_SECONDS:  # keeps `segue status` current
            self.saved_at = now
            context.save()
        self.on_tick()


def _begin(context: RunContext) -> None:
    """Clear what the last attempt left behind, and save the run as running."""
    run = context.run
    for progress in context.tasks():
        if progress.stage == "blocked":  # the user has asked again, so the task gets new rounds
            progress.stage = progress.blocked_at
            progress.round = 1
        progress.reason = ""
        for step in progress.steps:
            if not step.outcome:  # a kill cut this step off
                step.outcome = "stopped"

    state_file(context.workcopy.root, state.STOP).unlink(missing_ok=True)
    if run.unfinished_tasks():
        context.move_branch(run.tip)  # creates the branch, or puts it back
    note_hooks(context)
    run.status = "running"
    run.reason = ""
    run.resume_at = None
    state.make_latest(context.workcopy, run)

    context.feed = FeedWriter(context.workcopy, run.id)
    context.log(None, "run", "running")
    for warning in run.warnings:
        context.log(None, "warning", warning)


def _run_waves(context: RunContext, overseer: _Overseer) -> None:
    run = context.run
    with ThreadPoolExecutor(context.settings.parallel) as pool:
        try:
            for _, wave in groupby(context.tasks(), key=lambda progress: progress.wave):
                overseer.wait_for(_start_wave(context, pool, list(wave)))
                # Later waves may pass a blocked task, but not a task that is only waiting.
                if run.resume_at or context.waiting_reasons:
                    return

            if run.options.merge and not run.merged and not run.unfinished_tasks():
                overseer.tick()
                # In a thread, so that Ctrl-C cannot cut short a checkout in the user's working copy.
                overseer.wait_for({pool.submit(merge_run, context)})
            elif run.is_to_publish() and not run.unfinished_tasks():
                overseer.tick()
                overseer.wait_for({pool.submit(publish_or_explain, context)})
        except BaseException:
            context.stop("It was interrupted.")  # leaving the pool waits for the threads, so they must be told
            raise


def _start_wave(context: RunContext, pool: ThreadPoolExecutor, wave: list[TaskProgress]) -> set[Future[None]]:
    """Start each unfinished task of the wave whose dependencies are done."""
    unfinished = {progress.task.id for progress in context.run.unfinished_tasks()}
    running = set()
    for progress in wave:
        needed = sorted(unfinished.intersection(progress.task.depends_on))
        if needed:
            progress.reason = f"It needs {', '.join(needed)}."
        elif progress.stage != "done":
            running.add(pool.submit(carry_out, context, progress))
    return running


def _end(context: RunContext) -> None:
    """Save how the run ended."""
    run = context.run
    if run.unfinished_tasks():
        run.status, run.reason = _why_unfinished(context)
    else:
        run.status = "done"  # if the merge failed, its reason stays
    context.log(None, "run", f"{run.status}. {run.reason}".strip())
    context.save()


def _why_unfinished(context: RunContext) -> tuple[RunStatus, str]:
    """Return the status and the reason of a run that ends with tasks left."""
    run = context.run
    if context.is_stopped():
        return "stopped", context.why_stopped
    if run.resume_at:
        return "paused", f"The first limit resets at {run.resume_at.astimezone():%Y-%m-%d %H:%M %Z}."
    if context.waiting_reasons:
        return "paused", " ".join(context.waiting_reasons)
    blocked = [progress.task.id for progress in run.tasks if progress.stage == "blocked"]
    if blocked:
        return "blocked", f"See the reason for: {', '.join(blocked)}."
    return "paused", "Other tasks are still to do."
