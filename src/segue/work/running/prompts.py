"""The words that a builder is given."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from segue.core.errors import SegueError, cause
from segue.core.fence import fenced
from segue.tools.wiring import PLUGIN
from segue.work.plan import Task

MAX_ANSWER = 20_000
FRONT_MATTER = re.compile(r"\A---\n.*?\n--- *\n", re.DOTALL)
CARRY_ON = "The work was interrupted. The files are as they were left. Check where it stands, and finish the task."
LOOK_AGAIN = "Check that the task is finished, and end with a short account of all that you did."


def definition_file(task: Task, root: Path, configured: Mapping[str, str]) -> Path:
    """Find the task's agent definition: in `[run.agents]`, else in the project, else among Segue's own."""
    name = task.agent or task.role
    if name in configured:
        return root / os.path.expanduser(configured[name])

    built_in = PLUGIN / f"agents/{name}.md"
    if not built_in.is_file():
        built_in = PLUGIN / "agents/general.md"

    in_tool_folders = sorted(root.glob(f".*/agents/{name}.md"))
    for path in [root / f".agents/{name}.md", *in_tool_folders]:
        # A file with Segue's own text was put there by `segue install`, and must not hide the project's definition.
        if path.is_file() and definition(path) != definition(built_in):
            return path
    return built_in


def definition(path: Path) -> str:
    """Read an agent definition, without its front matter."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        message = f"Cannot read {path}: {cause(error)}"
        raise SegueError("invalid_settings", message, "Fix the file, or its path in [run.agents].") from None
    return FRONT_MATTER.sub("", text).strip()


def purpose(task: Task) -> str:
    """Return what the task asks for: its prompt and its acceptance criteria."""
    prompt = task.prompt.strip()
    if not task.acceptance:
        return prompt
    return f"{prompt}\n\nIt is done when:\n{_bullets(task.acceptance)}"


def notes_of_user(notes: Sequence[str]) -> str:
    """Return what the user has added to a task since the run began. The text is empty if there are no notes."""
    return f"The user has since added:\n{_bullets(notes)}" if notes else ""


def opening(
    task: Task,
    *,
    agent_definition: str,
    gate_commands: Sequence[str],
    failing_already: Sequence[str],
    earlier_answers: Mapping[str, str],
    learnings: Sequence[str],
    is_remote: bool,
) -> str:
    """Return the first prompt of a builder's conversation. `earlier_answers` is keyed by task id."""
    rules = _rules(task, gate_commands, is_remote)
    if not task.is_read_only():
        rules += [f"This check failed before the run began: {command}" for command in failing_already]
    # "Task:" comes first, because some tools treat a prompt that starts with / or @ as a command.
    parts = [f"Task: {purpose(task)}", agent_definition, _bullets(rules)]
    for task_id, answer in earlier_answers.items():
        parts.append(fenced(answer[-MAX_ANSWER:], f"the result of the task {task_id}"))
    if learnings:
        parts.append(fenced("\n".join(learnings), "what earlier sessions learnt about this repository"))
    return "\n\n".join(parts)


def paragraphs(*texts: str) -> str:
    """Join texts with blank lines, skipping the empty ones."""
    return "\n\n".join(text for text in texts if text)


def _rules(task: Task, gate_commands: Sequence[str], is_remote: bool) -> list[str]:
    if task.is_read_only():
        return ["Change no file. Your answer is passed to later tasks."]

    how_to_work = "End with a short account of what you did."
    if not is_remote:
        how_to_work = f"Work in this folder, and do not commit: Segue does. {how_to_work}"
    rules = [how_to_work]
    if not is_remote:
        rules.append("If you cannot start without the user's decision, change nothing and end with your question.")
    if task.is_bounded():
        rules.append(f"Change only these files: {', '.join(task.scope)}")
    rules += [f"This check must pass: {command}" for command in gate_commands]
    rules += [f"Never run: {command}" for command in task.deny]
    return rules


def _bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)
