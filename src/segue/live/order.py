"""The tools that a conversation may go to, in order.

Only the person names them: in the command, or under `[open]` in their own settings. No repository's file is read.
"""

from collections.abc import Sequence
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.files import write_atomically
from segue.core.settings import Settings, user_settings
from segue.history.usage.limits import Limit, current_limit
from segue.tools.registry import all_tools, tool_named
from segue.tools.tool import Tool

SETTING_TYPES = {"order": list, "notice_seconds": float}
DEFAULT_NOTICE_SECONDS = 3.0
MAX_NOTICE_SECONDS = 3600


class Choice(NamedTuple):
    """The tool to carry on in. If every tool is limited, it is the first to reset, and `limit` is its limit."""

    tool: Tool
    limit: Limit | None = None


def saved_order() -> list[Tool] | None:
    """Return the order in the user's settings, or None if the settings have no order."""
    settings = _settings()
    if "order" not in settings.values:
        return None
    tools = []
    for name in settings.texts("order"):
        try:
            tools.append(tool_named(name))
        except SegueError as error:
            if error.code != "no_adapter":
                raise
            raise settings.invalid("order", f"names the unknown tool {name}", error.hint or "") from None
    return tools


def save_order(names: Sequence[str]) -> str:
    """Write the order into the user's settings, keeping the rest of the file as it is. Return the file's path."""
    import tomlkit

    path = _settings().path.resolve()  # the file may be a link into the user's dotfiles
    text = path.read_bytes().decode("utf-8-sig") if path.exists() else ""
    document = tomlkit.parse(text)
    document.setdefault("open", tomlkit.table())["order"] = list(names)
    write_atomically(path, [tomlkit.dumps(document).encode()])
    return str(path)


def notice_seconds() -> float:
    """Return how long the notice of a switch is shown."""
    settings = _settings()
    seconds: float = settings.values.get("notice_seconds", DEFAULT_NOTICE_SECONDS)
    if not 0 <= seconds <= MAX_NOTICE_SECONDS:
        raise settings.invalid("notice_seconds", f"is not from 0 to {MAX_NOTICE_SECONDS}", "Try: notice_seconds = 3")
    return seconds


def why_not_openable(tool: Tool) -> str | None:
    """Say why a conversation cannot be carried on in a tool's screen, or return None if it can."""
    if tool.writing == "none":
        return f"Segue cannot write {tool.label}'s conversations."
    if not tool.program or tool.host.launch_arguments(None) is None:
        return f"{tool.label} does not run in a terminal."
    if not tool.program_path():
        return f"The {tool.program} program is not on the PATH."
    return None


def openable_tool(name: str) -> Tool:
    """Return the tool with this name. Raises `tool_unavailable` if its screen cannot be opened here."""
    tool = tool_named(name)
    reason = why_not_openable(tool)
    if reason:
        raise SegueError("tool_unavailable", reason, "Run segue tools to see which tools are installed.")
    return tool


def installed_tools() -> list[Tool]:
    """Return the tools whose screens can be opened here. Profiles are left out: only the person chooses an account."""
    return [tool for tool in all_tools().values() if not why_not_openable(tool)]


def choose_tool(tools: Sequence[Tool]) -> Choice:
    """Choose the first of `tools` that is not known to be limited, or else the tool that resets first."""
    limits = []
    for tool in tools:
        limit = current_limit(tool.name)
        if limit is None:
            return Choice(tool)
        limits.append((tool, limit))
    tool, limit = min(limits, key=lambda limited: limited[1].until)
    return Choice(tool, limit)


def tools_after(current: Tool, order: Sequence[Tool]) -> list[Tool]:
    """Return the order as it goes on from `current`: the later tools, the earlier tools, and last `current` itself."""
    names = [tool.name for tool in order]
    next_index = names.index(current.name) + 1
    return [*order[next_index:], *order[:next_index]]


def _settings() -> Settings:
    return user_settings().section("open", SETTING_TYPES)
