"""Check a run before it starts, so that whatever would stop a task later is refused before anything is spent."""

from segue.context.evidence import evidence_for_session
from segue.context.policy import policy_of
from segue.context.sessions import session_status
from segue.core.errors import SegueError
from segue.session.participants import find_participant, participant_named
from segue.work.agents.crew import NO_AGENT_HINT
from segue.work.running.builder_input import agent_definition
from segue.work.running.builders import rank_builders, require_may_build
from segue.work.running.hosted import provider_of
from segue.work.running.run_context import RunContext
from segue.work.running.state import TaskProgress


def join_session(context: RunContext, session_id: str | None) -> None:
    """Record the run as part of the caller's session, if there is one, and load that session's private context.

    Raises `context_paused` if the run began with required context and no longer has it.
    """
    run = context.run
    workcopy = context.workcopy
    policy = policy_of(workcopy)

    if session_id:
        if session_id not in run.sessions:
            run.sessions.append(session_id)
        context.evidence = evidence_for_session(workcopy, session_id)
        if policy and not context.evidence:
            status = session_status(workcopy, session_id)
            if status.selected:
                context.warn(f"The work goes on without its optional context. {status.next_action}")

    if context.evidence:
        run.needs_context = True
    elif run.needs_context and policy and policy.required:
        hint = "Start a session with its --work-item, and run segue context prepare."
        raise SegueError("context_paused", "This run requires the context that it began with.", hint)


def require_ready(context: RunContext) -> None:
    """Raise an error unless each unfinished task has a readable agent definition and a builder."""
    for progress in context.tasks():
        if progress.stage != "done":
            agent_definition(context, progress.task)  # read only to see that it can be
            _require_builder(context, progress)


def _require_builder(context: RunContext, progress: TaskProgress) -> None:
    task = progress.task
    if progress.claimed_by:
        host = find_participant(progress.claimed_by)
        if host:  # a person, or an agent with a name of its own, has no role to check
            require_may_build(context, task, host)
    elif provider_of(task):
        require_may_build(context, task, participant_named(task.builder or ""))
    else:
        _require_local_builder(context, progress)


def _require_local_builder(context: RunContext, progress: TaskProgress) -> None:
    """Raise `no_agent` unless Segue can run the builder that the task names or, if it names none, any builder."""
    task = progress.task
    builders = rank_builders(context, progress, failed={})
    names = [candidate.name for candidate in builders.candidates]
    has_builder = task.builder in names if task.builder else bool(names)
    if has_builder:
        return
    problem = f"No builder can be run for {task.id}." if context.run.plan else "No builder can be run."
    raise SegueError("no_agent", " ".join([problem, *builders.objections]), NO_AGENT_HINT)
