"""The `[run]` table of a repository's settings."""

from collections.abc import Mapping
from typing import NamedTuple

from segue.core.settings import project_settings
from segue.core.workcopy import WorkCopy

NUMBERS = {"parallel": int, "rounds": int, "max_acu_limit": int} | dict.fromkeys(
    ("stall_minutes", "gate_minutes", "max_minutes", "max_cost"), float
)
OTHERS = {"setup": str, "commands": list, "bypass": bool, "merge_after_own_review": bool, "agents": dict}


class RunSettings(NamedTuple):
    """`commands` are those that builders may run besides the gate's. `agents` maps a name to its definition's file."""

    parallel: int = 3
    rounds: int = 3
    stall_minutes: float = 15
    gate_minutes: float = 30
    max_minutes: float | None = None
    max_cost: float | None = None
    setup: str = ""
    commands: tuple[str, ...] = ()
    bypass: bool = False
    merge_after_own_review: bool = False
    agents: Mapping[str, str] = {}
    max_acu_limit: int = 10


def run_settings(workcopy: WorkCopy) -> RunSettings:
    table = project_settings(workcopy).section("run", NUMBERS | OTHERS)
    for key in NUMBERS.keys() & table.values.keys():
        if not table.values[key] > 0:
            raise table.invalid(key, "must be more than 0", "Raise it, or leave it out.")
    if table.values.get("max_acu_limit", 1) > 100:
        raise table.invalid("max_acu_limit", "must be at most 100", "Lower it.")
    table.section("agents", dict.fromkeys(table.values.get("agents", {}), str))
    return RunSettings(**table.values)._replace(commands=tuple(table.texts("commands")))
