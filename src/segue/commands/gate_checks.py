"""Check that the gate's commands could start. Nothing is run."""

import json
from pathlib import Path
from typing import NamedTuple

from segue.commands.detection import detect_gate, ignored_settings_files
from segue.core.wording import list_names
from segue.work.environment.commands import missing_part


class GateProblem(NamedTuple):
    """Something that would keep a check from running. It `is_certain` unless a set-up command may put it right."""

    detail: str
    fix: str
    is_certain: bool


def gate_problems(root: Path, gate: dict[str, str], setup: str) -> list[GateProblem]:
    """Return a problem for each command whose program, module or script is missing."""
    problems = []
    missing_for_setup = missing_part(setup, root)
    if missing_for_setup:
        detail = f"The setup command cannot start, because {missing_for_setup} was not found."
        problems.append(GateProblem(detail, "Install it, or correct setup under [run].", is_certain=True))

    detected = detect_gate(root)
    for name, command in gate.items():
        missing = missing_part(command, root)
        if not missing:
            continue
        fix = f"Install it, or correct {name} under [gate]."
        alternative = detected.get(name)
        if alternative and not missing_part(alternative, root):
            fix = f'Set {name} = "{alternative}" under [gate].'
        detail = f"The {name} command cannot start here, because {missing} was not found."
        problems.append(GateProblem(detail, fix, is_certain=not setup))
    return problems


def uncopied_files_advice(root: Path, copy_files: tuple[str, ...]) -> str | None:
    """Say how to give worktrees the ignored settings files, if there are some and none is copied."""
    names = ignored_settings_files(root)
    if copy_files or not names:
        return None
    setting = f"copy_files = {json.dumps(names)}"
    return f"A run's worktrees lack the ignored {list_names(names)}. If checks need that, set {setting} under [run]."
