"""Read the objective that the person typed after `/goal`.

Codex writes no user message for it. The objective is in each `thread_goal_updated` event, and the model is sent it
as the output of a call that was never made.
"""

from segue.conversation.model import Text
from segue.core.coerce import as_dict, as_text
from segue.tools.codex.records import Payload
from segue.tools.prompts import typed_command

GOAL_EVENT = "thread_goal_updated"
CREATE_CALL = "create_goal"


class Goals:
    """Tells a goal that the person has just set from a report on its progress, and from the model's own goal."""

    def __init__(self) -> None:
        self._current: tuple[str, object] | None = None  # the objective, and when the goal was created
        self._is_model_creating = False

    def request_in(self, payload: Payload) -> Text | None:
        """Take in the next record, and return the person's request if the record sets a new goal."""
        if payload.name == CREATE_CALL or f"tools.{CREATE_CALL}(" in as_text(payload.input):
            self._is_model_creating = True
        elif payload.type == "task_complete":
            self._is_model_creating = False
        if payload.type != GOAL_EVENT:
            return None

        goal = as_dict(payload.goal)
        objective = as_text(goal.get("objective")).strip()
        identity = (objective, goal.get("createdAt"))
        if not objective or identity == self._current:
            return None
        self._current = identity
        if self._is_model_creating:
            self._is_model_creating = False
            return None
        return typed_command("goal", objective)


def repeats_goal(output: Payload) -> bool:
    """Say whether a call's output is only Codex reminding the model of the objective."""
    return bool(output.name == "goal_objective" and not output.call_id)
