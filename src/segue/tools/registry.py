"""The list of all tools. To add a tool, add a folder beside this file and an entry here."""

import os
from pathlib import Path

from segue.core.errors import SegueError, suggestion
from segue.core.settings import Settings, user_settings
from segue.tools.tool import Entry, Tool

ENTRIES = (
    Entry(
        name="claude",
        label="Claude Code",
        program="claude",
        writing="verified",
        aliases=("claude-code",),
        tested=("2.1.358",),
        is_headless=True,
    ),
    Entry(
        name="codex",
        label="Codex",
        program="codex",
        writing="verified",
        aliases=("codex-cli",),
        tested=("0.177.3",),
        is_headless=True,
    ),
    Entry(
        name="opencode",
        label="OpenCode",
        program="opencode",
        writing="verified",
        tested=("2.2.5", "1.19.5"),
        is_headless=True,
    ),
    Entry(
        name="gemini",
        label="Gemini CLI",
        program="gemini",
        writing="verified",
        aliases=("gemini-cli",),
        tested=("0.72.0",),
        is_headless=True,
    ),
    Entry(
        name="pi",
        label="Pi",
        program="pi",
        writing="verified",
        tested=("1.10.0",),
        is_headless=True,
    ),
    Entry(
        name="copilot",
        label="GitHub Copilot CLI",
        program="copilot",
        writing="verified",
        aliases=("copilot-cli",),
        tested=("1.0.102",),
        is_headless=True,
    ),
    Entry(
        name="qwen",
        label="Qwen Code",
        program="qwen",
        writing="verified",
        aliases=("qwen-code",),
        tested=("0.24.4",),
        is_headless=True,
    ),
    Entry(
        name="codebuddy",
        label="CodeBuddy Code",
        program="codebuddy",
        writing="verified",
        aliases=("codebuddy-cli",),
        tested=("2.163.0",),
        is_headless=True,
    ),
    Entry(
        name="cursor",
        label="Cursor",
        program="cursor",
        writing="unverified",
    ),
    Entry(
        name="cursor-cli",
        label="Cursor CLI",
        program="cursor-agent",
        writing="unverified",
        aliases=("cursor-agent",),
        hooks_of="cursor",
        is_headless=True,
    ),
    Entry(
        name="codebuddy-ide",
        label="CodeBuddy IDE",
        program=None,
        writing="unverified",
    ),
    Entry(
        name="workbuddy",
        label="WorkBuddy",
        program=None,
        writing="unverified",
    ),
    Entry(
        name="antigravity",
        label="Antigravity",
        program="agy",
        writing="none",
        aliases=("agy",),
    ),
    Entry(
        name="devin",
        label="Devin CLI",
        program="devin",
        writing="none",
        is_headless=True,
    ),
)
DEFAULT_PARTICIPANTS = ("claude", "codex")
MIN_WINDOW = 8000  # tokens
SETTING_TYPES = {"root": str, "window": int}


def all_tools() -> dict[str, Tool]:
    """Return every tool by name, set up from the current environment and the user's settings."""
    settings = user_settings().section("tools", {entry.name: dict for entry in ENTRIES})
    tools = {}
    for entry in ENTRIES:
        tool_settings = settings.section(entry.name, SETTING_TYPES)
        tools[entry.name] = _configured(entry, tool_settings)
    return tools


def tool_named(name: str) -> Tool:
    """Return the tool with this name or alias, with the user's settings. Raises `no_adapter` if there is none."""
    return all_tools()[plain_tool(name).name]


def plain_tool(name: str) -> Tool:
    """Return a tool without the user's settings, for code that must work even when those are broken."""
    for entry in ENTRIES:
        if name.lower() in (entry.name, *entry.aliases):
            return Tool(entry)
    hint = suggestion(name, [entry.name for entry in ENTRIES])
    raise SegueError("no_adapter", f"Segue knows no tool called {name}.", hint)


def _configured(entry: Entry, settings: Settings) -> Tool:
    """Build a tool from its entry and its section of the settings, refusing values that cannot work."""
    root = None
    if "root" in settings.values:
        root = Path(os.path.expanduser(settings.values["root"]))
        if not root.is_absolute():
            raise settings.invalid("root", "is a relative path", "Give the full path, or one that starts with ~.")
    window = settings.values.get("window")
    if window is not None and window < MIN_WINDOW:
        raise settings.invalid("window", f"is under {MIN_WINDOW} tokens", "Give the model's whole window.")
    return Tool(entry, root=root, window=window)
