"""What a builder is told."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from segue.core.errors import SegueError, cause
from segue.core.fence import fenced
from segue.guard.scope import EVERYTHING
from segue.tools.wiring import PLUGIN
from segue.work.plan import Task

MAX_RESULT = 20_000
CARRY_ON = "The work was interrupted. The files are as they were left. Check where it stands, and finish the task."


def definition_file(task: Task, root: Path, mapping: Mapping[str, str]) -> Path:
    """From the settings, else the project's own, else Segue's, else the general one."""
    name = task.agent or task.role
    if name in mapping:
        return root / os.path.expanduser(mapping[name])
    own = path if (path := PLUGIN / f"agents/{name}.md").is_file() else PLUGIN / "agents/general.md"
    places = filter(Path.is_file, [root / f".agents/{name}.md", *sorted(root.glob(f".*/agents/{name}.md"))])
    return next((each for each in places if definition(each) != definition(own)), own)  # not one that install put there


def definition(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        raise SegueError("invalid_settings", f"Cannot read {path}: {cause(error)}", "Mend [run.agents].") from None
    return re.sub(r"\A---\n.*?\n--- *\n", "", text, flags=re.DOTALL).strip()


def purpose(task: Task) -> str:
    criteria = "".join(f"\n- {each}" for each in task.acceptance)
    return task.prompt.strip() + (f"\n\nIt is done when:{criteria}" if criteria else "")


def opening(
    task: Task, manner: str, commands: Sequence[str], results: Mapping[str, str], learnt: Sequence[str], is_remote: bool
) -> str:
    """It starts with a word of Segue's, since a prompt that starts with / or @ is a command to some tools."""
    rules = ["Change no file. Your answer is passed to later tasks."]
    if task.scope:
        place = "" if is_remote else "Work in this folder, and do not commit: Segue does. "
        rules = [f"{place}End with a short account of what you did."]
        rules += [f"Change only these files: {', '.join(task.scope)}"] * (task.scope != EVERYTHING)
        rules += [f"This check must pass: {command}" for command in commands]
        rules += [f"Never run: {command}" for command in task.deny]
    earlier = [fenced(answer[-MAX_RESULT:], f"the result of the task {id}") for id, answer in results.items()]
    earlier += [fenced("\n".join(learnt), "what earlier sessions learnt about this repository")] * bool(learnt)
    return "\n\n".join([f"Task: {purpose(task)}", manner, "\n".join(f"- {rule}" for rule in rules), *earlier])
