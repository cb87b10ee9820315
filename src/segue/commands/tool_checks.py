"""What `doctor` checks of a tool: its program, its store, its hooks and its MCP server."""

import re
import shutil
import subprocess
from collections.abc import Iterator
from typing import Literal, NamedTuple

from segue.commands.config_editor import is_applied
from segue.commands.install import setup_for
from segue.core.errors import cause
from segue.history.stores import Failure, scan
from segue.tools.edits import Edit, Member
from segue.tools.tool import Tool

SECONDS = 20


class Check(NamedTuple):
    """`subject` is a participant, or the repository. Whatever is not ok has a `fix`."""

    subject: str
    name: str
    status: Literal["ok", "warn", "fail"]
    detail: str
    fix: str | None = None


def tool_checks(tool: Tool) -> Iterator[Check]:
    if tool.program:
        yield _program(tool)
    yield _store(tool)
    yield from _wiring(tool)


def _program(tool: Tool) -> Check:
    if not (path := tool.program_path()):
        level: Literal["warn", "fail"] = "fail" if tool.tested else "warn"  # an application may do without its command
        return Check(tool.name, "program", level, f"{tool.program} is not on the PATH", f"Install {tool.label}.")
    try:
        done = subprocess.run([path, "--version"], input=b"", capture_output=True, timeout=SECONDS, check=True)
    except (OSError, subprocess.SubprocessError):
        return Check(tool.name, "program", "fail", f"{tool.program} --version fails", f"Install {tool.label} again.")
    version = found[0] if (found := re.search(r"\d+\.\d+(\.\d+)?", done.stdout.decode(errors="replace"))) else "unknown"
    if version in tool.tested:
        return Check(tool.name, "program", "ok", f"{version}, as tested")
    tested = " and ".join(tool.tested) or "no version"
    fix = "It will probably work. Check the first copy that you resume in it."
    return Check(tool.name, "program", "warn", f"{version}; Segue was tested with {tested}", fix)


def _store(tool: Tool) -> Check:
    failures: list[Failure] = []
    count = len(scan([tool], failures))
    if not tool.store.exists():
        return Check(tool.name, "store", "warn", f"nothing at {tool.store.root}", f"Run {tool.label} once.")
    if failures:
        return Check(tool.name, "store", "fail", failures[0].message, "Make it readable.")
    return Check(tool.name, "store", "ok", f"{count} conversation{'s' * (count != 1)} in {tool.store.root}")


def _wiring(tool: Tool) -> Iterator[Check]:
    """Installed for the user, for the project, or as a plugin."""
    setups, fix = [setup_for(project=False), setup_for(project=True)], f"segue install {tool.name} --apply"
    for name in ("hooks", "mcp") if tool.wiring.events else ("instructions",):
        try:
            edits = [[edit for edit in tool.wiring.edits(setup) if _part(edit) == name] for setup in setups]
            place = next((each for each, its in zip(setups, edits, strict=True) if all(map(is_applied, its))), None)
            is_plugin = not place and tool.wiring.has_plugin()
            obstacle = name == "hooks" and (place or is_plugin) and tool.wiring.obstacle(place)
        except (OSError, ValueError) as error:
            yield Check(
                tool.name, name, "fail", f"its settings cannot be read: {cause(error)}", f"Mend them, then: {fix}"
            )
            continue
        if not (place or is_plugin):
            yield Check(tool.name, name, "fail", "not installed, or for another Segue program", fix)
        elif (is_plugin or place == setups[1]) and not shutil.which("segue"):
            yield Check(tool.name, name, "fail", "it runs segue, which is not on the PATH", fix)
        elif obstacle:
            yield Check(tool.name, name, "fail", *obstacle)
        else:
            yield Check(tool.name, name, "ok", "installed")


def _part(edit: Edit) -> str:
    if isinstance(edit, Member):
        return "hooks" if edit.is_default else "mcp"
    return "instructions" if edit.path.suffix == ".md" else "hooks"
