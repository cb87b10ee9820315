"""The builder's turn of a task that a host has claimed. Segue starts no agent, and waits for the host's report."""

from datetime import UTC, datetime

from segue.work.running.run_context import RunContext, Waiting
from segue.work.running.state import Step, TaskProgress
from segue.work.worktree import Worktree

CLAIMED = "claimed"  # the outcome of a host's step until the host reports


def take_hosts_report(context: RunContext, progress: TaskProgress, worktree: Worktree) -> str:
    """Return the note that the host gave to `segue task done`. Raises `Waiting` if the host has not reported yet.

    The time from the claim to the report is recorded as the host's step.
    """
    host = progress.claimed_by or ""
    step = progress.last_builder_step()
    if not step or step.outcome != CLAIMED:
        step = Step(role="builder", tool=host, started_at=datetime.now(UTC), outcome=CLAIMED)
        progress.steps.append(step)
        progress.add_writer(host)

    # An allowed host can read the packet whenever it likes, so its answer is treated as private.
    if context.evidence and host in context.evidence.allowed:
        progress.packet = context.evidence.handle

    report = progress.report
    if report is None:
        task_id = progress.task.id
        raise Waiting(f"{host} has claimed {task_id}. When it has finished, it must run: segue task done {task_id}")

    step.end("finished")
    progress.report = None
    worktree.reclaim(progress.head)
    return report
