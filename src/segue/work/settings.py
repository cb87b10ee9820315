"""The `[run]` table of a repository's settings."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from segue.core.settings import project_settings
from segue.core.workcopy import WorkCopy

NUMBER_KEYS: dict[str, type] = {
    "parallel": int,
    "rounds": int,
    "max_acu_limit": int,
    "stall_minutes": float,
    "gate_minutes": float,
    "max_minutes": float,
    "max_cost": float,
}
OTHER_KEYS: dict[str, type] = {
    "setup": str,
    "copy_files": list,
    "baseline": bool,
    "verify_environment": bool,
    "commands": list,
    "bypass": bool,
    "merge_after_own_review": bool,
    "agents": dict,
}
HIGHEST_ACU_LIMIT = 100


class RunSettings(NamedTuple):
    """The settings for runs, with their defaults."""

    parallel: int = 3  # tasks that run at once
    rounds: int = 3  # tries that a task gets before it is blocked
    stall_minutes: float = 15  # how long an agent may print nothing
    gate_minutes: float = 30
    max_minutes: float | None = None
    max_cost: float | None = None
    setup: str = ""  # a command to run in each new worktree
    commands: tuple[str, ...] = ()  # what builders may run besides the gate's commands
    bypass: bool = False  # turns off the tools' own permission checks
    merge_after_own_review: bool = False  # allows a merge after a review that was not independent
    agents: Mapping[str, str] = {}  # the file of each agent definition, by name
    max_acu_limit: int = 10  # the most that one hosted job may spend
    copy_files: tuple[str, ...] = ()  # patterns for the ignored files that each worktree needs, such as `.env`
    baseline: bool = True  # runs the gate once before any builder starts
    verify_environment: bool = True  # refuses checks that could test other code than the worktree's


def run_settings(workcopy: WorkCopy) -> RunSettings:
    """Read and check the `[run]` table. Raises `invalid_settings` if a key or a value is wrong."""
    table = project_settings(workcopy).section("run", NUMBER_KEYS | OTHER_KEYS)
    for key, value in table.values.items():
        if key in NUMBER_KEYS and not value > 0:  # written this way round to refuse nan too
            raise table.invalid(key, "must be more than 0", "Raise it, or leave it out.")
    if table.values.get("max_acu_limit", 0) > HIGHEST_ACU_LIMIT:
        raise table.invalid("max_acu_limit", f"must be at most {HIGHEST_ACU_LIMIT}", "Lower it.")

    agent_names = table.values.get("agents", {})
    table.section("agents", dict.fromkeys(agent_names, str))  # any name is allowed, but each value must be text
    copy_files = tuple(table.texts("copy_files"))
    if not all(_is_pattern_in_repository(pattern) for pattern in copy_files):
        hint = 'Give paths from its root, such as ".env" or "config/*.local.json".'
        raise table.invalid("copy_files", "must name files in the repository", hint)

    settings = RunSettings(**table.values)
    return settings._replace(commands=tuple(table.texts("commands")), copy_files=copy_files)


def _is_pattern_in_repository(pattern: str) -> bool:
    """Say whether a pattern is a valid glob for something below the repository's root."""
    path = PurePosixPath(pattern)
    if not path.parts or path.is_absolute() or ".." in path.parts:
        return False
    return all(part == "**" or "**" not in part for part in path.parts)
