"""Decide who may build a task."""

from collections.abc import Mapping
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.session.participants import Participant
from segue.session.roles import decide
from segue.work.agents.packet_access import refusal
from segue.work.plan import Task
from segue.work.running.run_context import RunContext
from segue.work.running.state import TaskProgress


class Builders(NamedTuple):
    """The participants that may build a task, best first, and a sentence on why each of the others may not."""

    candidates: list[Participant]
    objections: list[str]


def rank_builders(context: RunContext, progress: TaskProgress, failed: Mapping[str, str]) -> Builders:
    """Sort the participants into candidates and objections. `failed` says, by name, who has already failed and why.

    First comes the builder that the user has just chosen, or else the builder that has the task's conversation.
    Next comes the builder that the plan names, and then the rest in the run's order.
    """
    task = progress.task
    last_step = progress.last_builder_step()
    preferred = progress.next_builder
    if not preferred and last_step:
        preferred = last_step.tool

    def rank(participant: Participant) -> tuple[bool, bool]:
        return participant.name != preferred, participant.name != task.builder

    builders = Builders(candidates=[], objections=[])
    for participant in sorted(context.crew.participants, key=rank):
        objection = (
            failed.get(participant.name)
            or context.crew.objection(participant, "builder", task.is_bounded(), task.is_read_only())
            or refusal(context.evidence, participant)
        )
        if objection:
            builders.objections.append(objection)
        else:
            builders.candidates.append(participant)
    return builders


def require_may_build(context: RunContext, task: Task, builder: Participant) -> None:
    """Raise `role_ineligible` unless a host or a hosted agent, which Segue does not start itself, may build `task`."""
    decision = decide(builder, "builder", context.session.policy, is_bounded=task.is_bounded())
    objection = refusal(context.evidence, builder) if decision.status == "eligible" else decision.reason
    if objection:
        raise SegueError("role_ineligible", objection, f"Give {task.id} another builder.")
