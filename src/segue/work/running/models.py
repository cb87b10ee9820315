"""Decide which tool each name in `--model` and `--review-model` is for.

A model's name means something to one tool only, so it must not follow a task to the next tool after a failover.
"""

from segue.core.errors import SegueError
from segue.session.participants import Participant, Role, participant_named
from segue.work.running.run_context import RunContext


def choose_models(context: RunContext, model: str | None, review_model: str | None) -> None:
    """Save the chosen models with the run. Each choice is `MODEL`, or `TOOL=MODEL,...`.

    A bare `model` is for the first builder, and a bare `review_model` is for the first reviewer besides that builder.
    """
    options = context.run.options
    builders = _able(context, "builder")
    if model is not None:
        options.models |= _by_tool(context, "--model", model, builders)
    if review_model is not None:
        reviewers = sorted(_able(context, "reviewer"), key=lambda reviewer: reviewer in builders[:1])
        options.review_models |= _by_tool(context, "--review-model", review_model, reviewers)


def _able(context: RunContext, role: Role) -> list[Participant]:
    """Return the participants that Segue can run in a role, in order."""
    crew = context.crew
    is_read_only = role == "reviewer"
    return [who for who in crew.participants if not crew.objection(who, role, True, is_read_only)]


def _by_tool(context: RunContext, flag: str, choice: str, able: list[Participant]) -> dict[str, str]:
    models = {}
    for part in choice.split(","):
        tool, separator, name = part.partition("=")
        if not separator:
            name = part
        if not name.strip():
            raise SegueError("usage", f"{flag} names no model.", "Give MODEL, or TOOL=MODEL.")
        if not separator and not able:
            raise SegueError("no_agent", f"No agent can be run with {flag}.", "Run segue doctor.")
        participant = participant_named(tool.strip()) if separator else able[0]
        if participant not in context.crew.participants:
            raise SegueError(
                "usage", f"{flag} names {participant.name}, which is not in this run.", "Add it to --with."
            )
        if participant.name in models:
            raise SegueError("usage", f"{flag} gives {participant.name} two models.", "Write each as TOOL=MODEL.")
        models[participant.name] = name.strip()
    return models
