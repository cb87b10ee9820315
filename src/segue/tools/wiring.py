"""The base class that connects Segue to a tool's hooks, skills and MCP servers.

It has two sides: what `segue install` adds to the tool's setup, and how a hook's payload and reply look. The defaults
are Claude Code's forms, which most tools have adopted.
"""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

from segue.core.coerce import as_dict, as_text
from segue.core.system import is_windows
from segue.tools.edits import Block, Edit, Hook, Member, OwnFile
from segue.tools.hook_command import Shell, earlier_commands, own_command, shared_command
from segue.tools.plugin import PLUGIN as PLUGIN
from segue.tools.plugin import Forms, agents, commands, skills
from segue.tools.store import Store
from segue.tools.tool import base_name

if TYPE_CHECKING:  # every hook imports this module, and needs no reader of settings
    from segue.tools.mcp_settings import ServerTable

Kind = Literal["start", "prompt", "before_call", "after_call", "end"]
TIMEOUT = 15  # seconds for a hook
STEP_TIMEOUT = 3600  # seconds for an MCP call, which may run every check or a review
WATCH_VARIABLE = "SEGUE_WATCH_FOLDER"  # set by `segue open` if it needs the hooks' help: see `hook_watch.py`
PATH_KEYS = ("file_path", "filePath", "notebook_path", "path")
PATCH_CALLS = ("apply_patch", "patch")
PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")


class Event(NamedTuple):
    """A hook's event, in the same form for every tool."""

    kind: Kind
    id: str  # the conversation's
    cwd: str
    command: str = ""  # for a shell call
    folder: str = ""  # where the command runs, if not in `cwd`
    writes: tuple[str, ...] = ()  # the files that a call would write, if the call names them
    is_powershell: bool = False  # whether the command is for PowerShell, and not a POSIX shell


class Setup(NamedTuple):
    """What to install, and where."""

    program: list[str]  # the command that starts Segue
    project: Path | None = None  # None means the user's own settings
    names: Mapping[str, str] = {}  # the names for Segue's skills and agents, if not the usual ones


class Wiring:
    """Describes a tool's hooks, skills and MCP server."""

    events: ClassVar[dict[str, Kind]] = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before_call",
        "PostToolUse": "after_call",
        "SessionEnd": "end",
    }
    """The tool's name for each event that Segue hooks."""

    heard: ClassVar[tuple[Kind, ...]] = ("start", "prompt", "after_call")
    """The events whose replies reach the model."""

    shell_calls: ClassVar[tuple[str, ...]] = ("Bash",)
    """The names of the calls that run a command."""

    has_powershell_on_windows: ClassVar[bool] = False
    """Whether its shell call runs PowerShell on Windows, although the call is not named after it."""

    windows_hook_shell: ClassVar[Shell] = "bash"
    """The shell in which the tool runs a hook on Windows."""

    write_calls: ClassVar[tuple[str, ...]] = ("Edit", "MultiEdit", "Write", "NotebookEdit")
    """The names of the calls that write a file."""

    always_ends: ClassVar[bool] = True
    """Whether the end event fires on every orderly exit."""

    longest_end_hook: ClassVar[int | None] = None
    """The longest time-out that the tool allows the end event's hook, if it has a limit."""

    forms: ClassVar[Forms] = Forms()
    """How the tool expects skills, commands and agents."""

    project_folder: ClassVar[str] = ""
    """The tool's folder inside a project, such as `.claude`."""

    root_settings: ClassVar[tuple[str, ...]] = ()
    """The settings files that the tool reads at a project's root, other than hidden files."""

    shares_project_servers: ClassVar[bool] = False
    """Whether other tools read the same file for a project's MCP servers."""

    is_verified: ClassVar[bool] = True
    """Whether the hooks have been tested against the real tool."""

    def __init__(self, store: Store) -> None:
        self.store = store

    @property
    def name(self) -> str:
        """The tool's name."""
        return base_name(self.store.tool)

    # Answering hooks

    def parse(self, name: str, payload: dict[str, Any]) -> Event | None:
        """Turn the payload of the hook `name` into an event. Returns None for an event that Segue ignores."""
        if name not in self.events:
            return None
        call = as_text(payload.get("tool_name"))
        is_shell_call = call in self.shell_calls
        is_powershell = call.lower() == "powershell" or (is_windows() and self.has_powershell_on_windows)
        shell_input = as_dict(payload.get("tool_input")) if is_shell_call else {}
        folder = shell_input.get("workdir") or shell_input.get("dir_path") or shell_input.get("directory")
        return Event(
            kind=self.events[name],
            id=as_text(payload.get("session_id")),
            cwd=as_text(payload.get("cwd")) or os.getcwd(),
            command=as_text(shell_input.get("command")),
            folder=as_text(folder),
            writes=self.writes(payload),
            is_powershell=is_powershell,
        )

    def writes(self, payload: dict[str, Any]) -> tuple[str, ...]:
        """Return the files that a call would write: its path argument, or the files named in a patch."""
        call = payload.get("tool_name")
        call_input = payload.get("tool_input")
        arguments = as_dict(call_input)
        paths: list[str] = []
        if call in self.write_calls:
            for key in PATH_KEYS:
                if path := as_text(arguments.get(key)):
                    paths.append(path)
        elif call in PATCH_CALLS or call in self.shell_calls:
            for value in (call_input, *arguments.values()):  # the patch may be the whole input, or any argument
                paths += _patched_paths(as_text(value))
        return tuple(paths)

    def context(self, name: str, text: str) -> dict[str, Any]:
        """Return the reply to the hook `name` that shows `text` to the model."""
        return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}

    def denial(self, name: str, reason: str) -> dict[str, Any]:
        """Return the reply to the hook `name` that refuses a call."""
        output = {"hookEventName": name, "permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": output}

    # Installing

    def edits(self, setup: Setup) -> Iterator[Edit]:
        """Yield the changes that install the hooks and the MCP server."""
        settings = self.folder(setup) / "settings.json"
        yield from self.hooks(settings, setup)
        yield self.server(settings, setup, timeout=STEP_TIMEOUT * 1000)

    def plugin_files(self, setup: Setup) -> Iterator[OwnFile]:
        """Yield the skills, commands and agents. They are not in `edits`, because hooks and MCP work without them."""
        forms = self.forms._replace(chosen=setup.names)
        yield from skills(self.skills_folder(setup), forms)
        yield from commands(self.folder(setup), forms)
        yield from agents(self.folder(setup), forms)

    def to_type(self, names: Mapping[str, str] = {}) -> list[str]:
        """Return Segue's commands as the user would type them in this tool. `names` are as in `Setup`."""
        return self.forms._replace(chosen=names).to_type()

    def names_in_settings(self, setup: Setup, is_agent: bool) -> dict[str, Path]:
        """Return the commands, or the agents, that the user defined inside a settings file, each with that file."""
        return {}

    def left_to_do(self, setup: Setup) -> list[str]:
        """Return the steps after an install that only the user may take."""
        return []

    def has_plugin(self) -> bool:
        """Say whether the user has Segue as a plugin, instead of through `segue install`."""
        return False

    def obstacle(self, setup: Setup | None) -> tuple[str, str] | None:
        """Return why the installed hooks will not run, and the fix. A `setup` of None means the plugin's hooks."""
        return None

    def folder(self, setup: Setup) -> Path:
        """Return the folder that holds the tool's settings, for the project or for the user."""
        if setup.project:
            return setup.project / self.project_folder
        return self.store.root

    def skills_folder(self, setup: Setup) -> Path:
        """Return the folder in which the tool looks for skills."""
        return self.folder(setup) / "skills"

    def hooks(self, path: Path, setup: Setup, timeout: int = TIMEOUT) -> Iterator[Hook]:
        """Yield a hook in the file `path` for each event."""
        for name, kind in self.events.items():
            longest = self.longest_end_hook if kind == "end" else None
            group = self._hook_group(name, self.handler(name, setup), longest or timeout)
            earlier_groups = [
                self._hook_group(name, {"command": command}, earlier_timeout)
                for command in earlier_commands(self.hook_words(name, setup))
                for earlier_timeout in (timeout, longest or timeout)
            ]
            yield Hook(path, keys=("hooks", name), value=group, replaces=tuple(earlier_groups))

    def _hook_group(self, event: str, handler: dict[str, object], timeout: int) -> dict[str, object]:
        group: dict[str, object] = {}
        if self.events[event] == "before_call":
            group["matcher"] = "|".join(self.shell_calls)
        group["hooks"] = [{"type": "command", **handler, "timeout": timeout}]
        return group

    def handler(self, event: str, setup: Setup) -> dict[str, object]:
        """Return the fields of a hook that say what to run."""
        return {"command": self.command(event, setup)}

    def hook_words(self, event: str, setup: Setup) -> list[str]:
        """Return the program and the arguments of Segue's hook for `event`."""
        return [*setup.program, "hook", self.name, event]

    def command(self, event: str, setup: Setup) -> str:
        """Return the shell command that runs Segue's hook for `event`."""
        words = self.hook_words(event, setup)
        return shared_command(words) if setup.project else own_command(words, self.windows_hook_shell)

    def server(self, path: Path, setup: Setup, key: str = "mcpServers", **more: object) -> Member:
        """Return the change that adds Segue's MCP server under `key` in the file `path`, with `more` fields."""
        program, *arguments = self.server_command(setup)
        return Member(path, keys=(key, "segue"), value={"command": program, "args": arguments, **more})

    def server_tables(self, project: Path) -> "list[ServerTable]":
        """Return where the user's and a project's MCP servers are listed: wherever Segue would install its own."""
        from segue.tools.mcp_settings import ServerTable

        tables = []
        for setup in (Setup(["segue"]), Setup(["segue"], project)):
            for edit in self.edits(setup):
                if isinstance(edit, Member) and edit.keys[-1] == "segue":
                    tables.append(ServerTable(edit.path, edit.keys[:-1]))
        return tables

    def server_command(self, setup: Setup) -> list[str]:
        """Return the command that starts Segue's MCP server."""
        command = [*setup.program, "mcp"]
        if setup.project and self.shares_project_servers:
            return command  # several tools start it, so the server must tell its caller from the environment
        return [*command, "--tool", self.name]

    def shim(self, path: Path, source: Path, setup: Setup) -> OwnFile:
        """Return a JavaScript file that calls Segue's hooks, for a tool that takes plugins instead of commands.

        The file is the shared `ask.js` followed by the tool's `source`. It sends Claude Code's payloads.
        """
        import json

        hook_command = json.dumps([*setup.program, "hook", self.name])
        shared = (PLUGIN / "ask.js").read_text(encoding="utf-8").replace("SEGUE_HOOK", hook_command)
        return OwnFile(path, shared + "\n" + source.read_text(encoding="utf-8"), proof=hook_command)


class Instructions(Wiring):
    """The wiring for a tool with no hooks. Its instructions file asks the model to do what the hooks would."""

    events: ClassVar[dict[str, Kind]] = {}
    is_verified = False

    def user_file(self) -> Path:
        """Return the user's instructions file."""
        raise NotImplementedError

    def edits(self, setup: Setup) -> Iterator[Edit]:
        """Yield Segue's block for the instructions file."""
        path = setup.project / "AGENTS.md" if setup.project else self.user_file()
        yield Block(path, (PLUGIN / "instructions.md").read_text(encoding="utf-8"))

    def plugin_files(self, setup: Setup) -> Iterator[OwnFile]:
        """Yield nothing, because such a tool gets no skills."""
        return iter(())

    def to_type(self, names: Mapping[str, str] = {}) -> list[str]:
        """Return nothing, because such a tool gets no commands."""
        return []


def _patched_paths(text: str) -> list[str]:
    """Return the files named by a patch in `apply_patch` format, if the text holds such a patch."""
    if "*** Begin Patch" not in text:
        return []
    paths = []
    for line in text.split("\n"):
        header = line.strip()
        if header.startswith(PATCH_HEADERS):
            _, _, path = header.partition(": ")
            paths.append(path)
    return paths
