"""Gather what goes into a builder's prompt: earlier answers, learnings and private context."""

import re

from segue.core.errors import SegueError
from segue.session.learnings import relevant
from segue.session.markdown_settings import agent_mapping
from segue.work.agents.packet_access import packet_for
from segue.work.plan import PLAIN_NAME, Task
from segue.work.running import prompts
from segue.work.running.baseline import failing_commands
from segue.work.running.privacy import private_parts
from segue.work.running.run_context import RunContext
from segue.work.running.state import TaskProgress

# The key of `agent-mapping` for each role
KINDS_OF_WORK = {"core": "impl", "polish": "impl", "quality": "test", "finalization": "docs"}


def opening_prompt(context: RunContext, task: Task, is_remote: bool = False) -> str:
    """Return the first prompt of a builder's conversation. It holds nothing private."""
    earlier_answers = {earlier.task.id: earlier.answer for earlier in context.run.dependencies_of(task)}
    opening = prompts.opening(
        task,
        agent_definition=agent_definition(context, task),
        gate_commands=context.gate_commands,
        failing_already=failing_commands(context.run.baseline),
        earlier_answers=earlier_answers,
        learnings=_learnings(context, task),
        is_remote=is_remote,
    )
    notes = [note for progress in context.run.tasks if progress.task.id == task.id for note in progress.notes]
    return prompts.paragraphs(opening, prompts.notes_of_user(notes))


def agent_definition(context: RunContext, task: Task) -> str:
    """Read the task's agent definition. Raises `invalid_settings` if its file cannot be read."""
    path = prompts.definition_file(_with_mapped_agent(context, task), context.workcopy.root, context.settings.agents)
    return prompts.definition(path)


def _with_mapped_agent(context: RunContext, task: Task) -> Task:
    """Give the task the agent that Session Config's `agent-mapping` names for its kind of work. `[run.agents]` wins."""
    root = context.workcopy.root
    configured = context.settings.agents
    name = agent_mapping(root).get(task.agent or KINDS_OF_WORK.get(task.role, ""))
    if not name or (task.agent or task.role) in configured:
        return task

    mapped = task._replace(agent=name)
    if re.fullmatch(PLAIN_NAME, name):
        path = prompts.definition_file(mapped, root, configured)
        if path.stem == name or name in configured:
            return mapped
    context.warn(f"agent-mapping names {name}, but no definition of that agent was found. The entry is ignored.")
    return task


def private_input(context: RunContext, progress: TaskProgress, product: str) -> list[str]:
    """Return the private parts of the prompt for `product`, and record that the task was given the packet.

    The list is empty if there is no private context, or if it is optional and this builder cannot have it.
    """
    evidence = context.evidence
    if not evidence:
        return []
    packet = packet_for(evidence, product)
    if not packet:
        context.warn(f"{product} builds without the optional context, which is unavailable or not allowed for it.")
        return []
    progress.packet = evidence.handle
    return [packet, *private_parts(evidence, context.run, progress)]


def _learnings(context: RunContext, task: Task) -> list[str]:
    try:
        learnings = relevant(context.workcopy, prompts.purpose(task), task.scope)
    except SegueError as error:
        context.warn(f"The builders get no learnings. {error.message}")
        return []
    return [learning.text() for learning in learnings]
