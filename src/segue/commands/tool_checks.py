"""What `doctor` checks of a tool: its program, its store, its hooks and its MCP server."""

import subprocess
from collections.abc import Iterator
from typing import Literal, NamedTuple

from segue.commands.config_editor import is_applied
from segue.commands.install import setup_for
from segue.commands.self_test.passes import has_passed, version_in
from segue.core.errors import cause
from segue.core.system import find_program, is_windows, startable
from segue.core.wording import counted
from segue.history.stores import Failure, scan
from segue.tools.edits import Edit, Member
from segue.tools.tool import Tool
from segue.tools.wiring import Setup

TIMEOUT_SECONDS = 20


class Check(NamedTuple):
    """One check of a `subject`, which is a participant or the repository. A check that is not ok has a `fix`."""

    subject: str
    name: str
    status: Literal["ok", "warn", "fail"]
    detail: str
    fix: str | None = None


def tool_checks(tool: Tool) -> Iterator[Check]:
    """Check a tool's program, its store, and Segue's installation in the tool."""
    if tool.program:
        yield _program(tool)
    yield _store(tool)
    parts = ("hooks", "mcp") if tool.wiring.events else ("instructions",)
    for part in parts:
        yield _installation(tool, part)


def _program(tool: Tool) -> Check:
    path = tool.program_path()
    if not path:
        # A desktop application can work without its command, so only a tested CLI fails here.
        level: Literal["warn", "fail"] = "fail" if tool.tested else "warn"
        return Check(tool.name, "program", level, f"{tool.program} is not on the PATH", f"Install {tool.label}.")
    try:
        process = subprocess.run(
            startable([path, "--version"]), input=b"", capture_output=True, timeout=TIMEOUT_SECONDS, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return Check(tool.name, "program", "fail", f"{tool.program} --version fails", f"Install {tool.label} again.")
    version = version_in(process.stdout.decode(errors="replace")) or "unknown"
    if version in tool.tested:
        return Check(tool.name, "program", "ok", f"{version}, as tested")
    if has_passed(tool.base_name, version):
        return Check(tool.name, "program", "ok", f"{version}, which passed the self-test")
    tested = " and ".join(tool.tested) or "no version"
    fix = "It will probably work. Check the first copy that you resume in it."
    if tool.has_driver() and not is_windows():
        fix = f"segue selftest {tool.base_name}"
    return Check(tool.name, "program", "warn", f"{version}; Segue was tested with {tested}", fix)


def _store(tool: Tool) -> Check:
    failures: list[Failure] = []
    count = len(scan([tool], failures))
    if not tool.store.exists():
        return Check(tool.name, "store", "warn", f"nothing at {tool.store.root}", f"Run {tool.label} once.")
    if failures:
        return Check(tool.name, "store", "fail", failures[0].message, "Make it readable.")
    return Check(tool.name, "store", "ok", f"{counted(count, 'conversation')} in {tool.store.root}")


def _installation(tool: Tool, part: str) -> Check:
    """Check that one part of Segue is installed: for the user, for the project, or as a plugin."""
    fix = f"segue install {tool.name} --apply"
    try:
        setup = _setup_with(tool, part)
        is_plugin = not setup and tool.wiring.has_plugin()
        if not (setup or is_plugin):
            return Check(tool.name, part, "fail", "not installed, or for another Segue program", fix)
        obstacle = tool.wiring.obstacle(setup) if part == "hooks" else None
    except (OSError, ValueError) as error:
        return Check(tool.name, part, "fail", f"its settings cannot be read: {cause(error)}", f"Fix them, then: {fix}")

    needs_path = is_plugin or setup == setup_for(project=True)
    if needs_path and not find_program("segue"):
        return Check(tool.name, part, "fail", "it runs segue, which is not on the PATH", fix)
    if obstacle:
        return Check(tool.name, part, "fail", *obstacle)
    return Check(tool.name, part, "ok", "installed")


def _setup_with(tool: Tool, part: str) -> Setup | None:
    """Return the setup, the user's or else the project's, that has all of this part's edits."""
    for setup in (setup_for(project=False), setup_for(project=True)):
        edits = [edit for edit in tool.wiring.edits(setup) if _part(edit) == part]
        if all(is_applied(edit) for edit in edits):
            return setup
    return None


def _part(edit: Edit) -> str:
    """Name the part of the installation that an edit belongs to."""
    if isinstance(edit, Member):
        return "hooks" if edit.is_default else "mcp"
    return "instructions" if edit.path.suffix == ".md" else "hooks"
