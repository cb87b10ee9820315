"""The list of all tools. To add a tool, add a folder beside this file and an entry here."""

from segue.core.errors import SegueError, suggestion
from segue.core.settings import Settings, user_settings
from segue.tools.profiles import read_profiles, root_in, store_in_use
from segue.tools.tool import Entry, Tool, base_name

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
        name="kimi",
        label="Kimi Code",
        program="kimi",
        writing="verified",
        aliases=("kimi-code",),
        tested=("2.1.0",),
    ),
    Entry(
        name="cline",
        label="Cline",
        program="cline",
        writing="verified",
        tested=("3.0.76",),
    ),
    Entry(
        name="kilo",
        label="Kilo",
        program="kilo",
        writing="verified",
        aliases=("kilocode",),
        tested=("7.7.7",),
        is_headless=True,
    ),
    Entry(
        name="grok",
        label="Grok Build",
        program="grok",
        writing="verified",
        aliases=("grok-build",),
        tested=("1.0.41",),
        is_headless=True,
        foreign_hook_variable="GROK_SESSION_ID",
    ),
    Entry(
        name="omp",
        label="Oh My Pi",
        program="omp",
        writing="verified",
        aliases=("oh-my-pi",),
        tested=("18.2.3",),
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
    Entry(
        name="vscode",
        label="VS Code Copilot Chat",
        program=None,
        writing="none",
        aliases=("copilot-chat",),
    ),
    Entry(
        name="goose",
        label="Goose",
        program="goose",
        writing="none",
    ),
)
DEFAULT_PARTICIPANTS = ("claude", "codex")
MIN_WINDOW = 8000  # tokens
SETTING_TYPES = {"root": str, "window": int, "flags": list, "profiles": dict}


def all_tools() -> dict[str, Tool]:
    """Return every tool by name, set up from the current environment and the user's settings.

    Profiles are left out, so that code which chooses a tool by itself never chooses another account.
    """
    settings = user_settings().section("tools", {entry.name: dict for entry in ENTRIES})
    tools = {}
    for entry in ENTRIES:
        tool_settings = settings.section(entry.name, SETTING_TYPES)
        tools[entry.name] = _configured(entry, tool_settings)
    return tools


def tools_and_profiles() -> dict[str, Tool]:
    """Return every store once, by name: each tool's own store, followed by the tool's profiles."""
    stores = {}
    for tool in all_tools().values():
        for store_owner in (store_in_use(tool), *tool.profiles):
            stores[store_owner.name] = store_owner
    return stores


def tool_named(name: str) -> Tool:
    """Return the tool with this name or alias, or a profile such as `claude:work`, with the user's settings.

    Raises `no_adapter` if there is none.
    """
    tool = all_tools()[plain_tool(base_name(name)).name]
    _, separator, profile_name = name.lower().partition(":")
    if not separator:
        return store_in_use(tool)
    for profile in tool.profiles:
        if profile.profile_name == profile_name:
            return profile
    hint = f"Set its root under [tools.{tool.name}.profiles.NAME] in Segue's settings."
    if tool.profiles:
        hint = suggestion(name, [profile.name for profile in tool.profiles])
    raise SegueError("no_adapter", f"{tool.label} has no profile called {name}.", hint)


def plain_tool(name: str) -> Tool:
    """Return a tool without the user's settings, for code that must work even when those are broken."""
    for entry in ENTRIES:
        if name.lower() in (entry.name, *entry.aliases):
            return Tool(entry)
    hint = suggestion(name, [entry.name for entry in ENTRIES])
    raise SegueError("no_adapter", f"Segue knows no tool called {name}.", hint)


def _configured(entry: Entry, settings: Settings) -> Tool:
    """Build a tool from its entry and its section of the settings, refusing values that cannot work."""
    root = root_in(settings)
    window = settings.values.get("window")
    if window is not None and window < MIN_WINDOW:
        raise settings.invalid("window", f"is under {MIN_WINDOW} tokens", "Give the model's whole window.")
    tool = Tool(entry, root=root, window=window)
    tool.flags = settings.texts("flags")
    tool.profiles = read_profiles(tool, settings)
    return tool
