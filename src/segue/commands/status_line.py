"""Save the quota that a tool tells its status line, and put Segue in front of the user's own status line.

The user's command is kept inside Segue's, as `segue statusline --then COMMAND`. So the settings file holds everything
that is needed to undo the change.
"""

import shlex
from pathlib import Path
from typing import NamedTuple

from segue.core import jsonc
from segue.core.coerce import as_dict, as_text
from segue.core.errors import SegueError, cause
from segue.core.jsonl import loads
from segue.core.system import is_windows
from segue.history.usage.readings import save_readings
from segue.tools.quota import QuotaReading
from segue.tools.registry import all_tools, tool_named
from segue.tools.tool import Tool

SETTING = "statusLine"


class StatusLineChange(NamedTuple):
    """A change to the status line's command in the settings file `path`. None stands for no status line."""

    path: str
    before: str | None
    after: str | None
    applied: bool


def save_status(payload: bytes, tool: str | None = None) -> list[QuotaReading]:
    """Save the quota readings in the JSON that a tool sent to its status line, and return the readings."""
    sender, _ = _tool_and_settings(tool)
    readings = sender.meter.quota_in_status(as_dict(loads(payload)))
    save_readings(sender, readings)
    return readings


def install_status_line(tool: str | None = None, *, apply: bool = False) -> StatusLineChange:
    """Make Segue the tool's status line, which then calls the user's own. Without `apply`, only return a preview."""
    return _change(tool, is_install=True, apply=apply)


def uninstall_status_line(tool: str | None = None, *, apply: bool = False) -> StatusLineChange:
    """Put the user's own status line back. Without `apply`, only return a preview."""
    return _change(tool, is_install=False, apply=apply)


def _tool_and_settings(name: str | None) -> tuple[Tool, Path]:
    """Return the named tool, or else the first tool that has a status line, with its settings file."""
    for candidate in [name] if name else all_tools():
        tool = tool_named(candidate)
        if path := tool.meter.status_line_file():
            return tool, path
    raise SegueError("usage", f"{name} has no status line that is told its quota.", "Leave out --tool.")


def _change(tool: str | None, is_install: bool, apply: bool) -> StatusLineChange:
    from segue.commands.install import BYTE_ORDER_MARK, write_settings

    _, path = _tool_and_settings(tool)
    try:
        stored = path.read_bytes().decode() if path.exists() else ""
        text = stored.removeprefix(BYTE_ORDER_MARK)
        mark = stored.removesuffix(text)
        text = text if text.strip() else "{}\n"
        settings = jsonc.parse(text)
        if not isinstance(settings.value, dict):
            raise ValueError("it is not a JSON object")
    except (OSError, ValueError) as error:
        hint = "Fix the file, and save it as UTF-8. Nothing was changed."
        raise SegueError("invalid_settings", f"Cannot edit {path}: {cause(error)}.", hint) from None

    before = as_text(as_dict(settings.value.get(SETTING)).get("command")) or None
    own_command = _own_command(before)
    after = _segue_command(own_command) if is_install else own_command
    if apply and after != before:
        write_settings(path, mark + _with_command(text, settings, after), is_shared=False)
    return StatusLineChange(path=str(path), before=before, after=after, applied=apply)


def _own_command(command: str | None) -> str | None:
    """Return the user's own command: the one that Segue's command wraps, or else `command` itself."""
    try:
        words = shlex.split(command or "")
    except ValueError:
        return command
    match words:
        case [*_, program, "statusline"] if Path(program).stem == "segue":
            return None
        case [*_, program, "statusline", "--then", wrapped] if Path(program).stem == "segue":
            return wrapped
    return command


def _segue_command(own_command: str | None) -> str:
    from segue.commands.install import setup_for

    program = setup_for(project=False).program
    if is_windows():  # unquoted and with these slashes, a path suits both Git Bash and PowerShell
        program = [word.replace("\\", "/") for word in program]
    words = [*program, "statusline"]
    if own_command:
        words += ["--then", own_command]
    return shlex.join(words)


def _with_command(text: str, settings: jsonc.Node, command: str | None) -> str:
    """Return the settings with this status line, or with none. The rest of the text is unchanged."""
    status_line = settings.child(SETTING)
    new_status_line = {"type": "command", "command": command}
    if status_line is None:
        return jsonc.add(text, settings, SETTING, new_status_line)
    if command is None:
        return jsonc.remove(text, settings, status_line)
    old_command = status_line.child("command")
    if old_command is None:
        return jsonc.replace(text, status_line, new_status_line)
    return jsonc.replace(text, old_command, command)
