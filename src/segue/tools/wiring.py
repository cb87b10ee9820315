"""A tool's hooks, skills and MCP servers. The defaults are Claude Code's forms, which most tools have adopted."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

from segue.core.coerce import as_dict, as_text
from segue.tools.edits import Block, Edit, Hook, Member, OwnFile
from segue.tools.plugin import PLUGIN as PLUGIN
from segue.tools.plugin import Forms, agents, commands, skills
from segue.tools.store import Store

Kind = Literal["start", "prompt", "before_call", "after_call", "end"]
TIMEOUT = 15  # seconds
STEP_TIMEOUT = 3600  # seconds for an MCP call, which may run every check or a review
PATH_KEYS = ("file_path", "filePath", "notebook_path", "path")
PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")


class Event(NamedTuple):
    """`id` is the conversation's. `command` is a shell call's, which runs in `folder` if that is not `cwd`.

    `writes` has the files that a call would write, where the call says.
    """

    kind: Kind
    id: str
    cwd: str
    command: str = ""
    folder: str = ""
    writes: tuple[str, ...] = ()


class Setup(NamedTuple):
    """How Segue is started, and the project to install into, if not the user's own settings."""

    program: list[str]
    project: Path | None = None


class Wiring:
    events: ClassVar[dict[str, Kind]] = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before_call",
        "PostToolUse": "after_call",
        "SessionEnd": "end",
    }
    heard: ClassVar[tuple[Kind, ...]] = ("start", "prompt", "after_call")
    """The events whose replies reach the model."""

    shell_calls: ClassVar[tuple[str, ...]] = ("Bash",)
    write_calls: ClassVar[tuple[str, ...]] = ("Edit", "MultiEdit", "Write", "NotebookEdit")
    always_ends: ClassVar[bool] = True
    """Whether the end event fires on every orderly exit."""

    forms: ClassVar[Forms] = Forms()
    project_folder: ClassVar[str] = ""
    shares_project_servers: ClassVar[bool] = False
    is_verified: ClassVar[bool] = True

    def __init__(self, store: Store) -> None:
        self.store = store

    @property
    def name(self) -> str:
        return self.store.tool

    def parse(self, name: str, payload: dict[str, Any]) -> Event | None:
        if name not in self.events:
            return None
        given = as_dict(payload.get("tool_input")) if payload.get("tool_name") in self.shell_calls else {}
        folder = as_text(given.get("workdir") or given.get("dir_path") or given.get("directory"))
        cwd = as_text(payload.get("cwd")) or os.getcwd()
        id, command = as_text(payload.get("session_id")), as_text(given.get("command"))
        return Event(self.events[name], id, cwd, command, folder, self.writes(payload))

    def writes(self, payload: dict[str, Any]) -> tuple[str, ...]:
        call, given = payload.get("tool_name"), payload.get("tool_input")
        if call in self.write_calls:
            return tuple(filter(None, (as_text(as_dict(given).get(key)) for key in PATH_KEYS)))
        texts = [given, *as_dict(given).values()] if call in ("apply_patch", "patch", *self.shell_calls) else []
        lines = (
            line.strip() for text in texts if "*** Begin Patch" in as_text(text) for line in as_text(text).split("\n")
        )
        return tuple(line.partition(": ")[2] for line in lines if line.startswith(PATCH_HEADERS))

    def context(self, name: str, text: str) -> dict[str, Any]:
        return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}

    def denial(self, name: str, reason: str) -> dict[str, Any]:
        decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": name, **decision}}

    def edits(self, setup: Setup) -> Iterator[Edit]:
        folder = self.folder(setup)
        yield from self.hooks(folder / "settings.json", setup)
        yield self.server(folder / "settings.json", setup, timeout=STEP_TIMEOUT * 1000)

    def plugin_files(self, setup: Setup) -> Iterator[OwnFile]:
        """Apart from `edits`, since the hooks and the server work without them."""
        yield from skills(self.skills_folder(setup), self.forms)
        yield from commands(self.folder(setup), self.forms)
        yield from agents(self.folder(setup), self.forms)

    def to_type(self) -> list[str]:
        return self.forms.to_type()

    def left_to_do(self, setup: Setup) -> list[str]:
        """What only the user may do."""
        return []

    def has_plugin(self) -> bool:
        """Whether the user has Segue as a plugin, in place of `segue install`."""
        return False

    def obstacle(self, setup: Setup | None) -> tuple[str, str] | None:
        """Why hooks that are installed (as a plugin, if `setup` is None) will not run, and the fix."""
        return None

    def folder(self, setup: Setup) -> Path:
        return setup.project / self.project_folder if setup.project else self.store.root

    def skills_folder(self, setup: Setup) -> Path:
        return self.folder(setup) / "skills"

    def hooks(self, path: Path, setup: Setup, timeout: int = TIMEOUT) -> Iterator[Hook]:
        for name, kind in self.events.items():
            matcher = {"matcher": "|".join(self.shell_calls)} if kind == "before_call" else {}
            command = {"type": "command", "command": self.command(name, setup), "timeout": timeout}
            yield Hook(path, ("hooks", name), matcher | {"hooks": [command]})

    def command(self, event: str, setup: Setup) -> str:
        """Some tools deny every call if a hook's program has gone missing, hence `|| true`."""
        import shlex

        words = [*setup.program, "hook", self.name, event]
        if sys.platform == "win32":
            return " ".join(f'"{word}"' if " " in word else word for word in words).replace("\\", "/")
        return f"{shlex.join(words)} || true"

    def server(self, path: Path, setup: Setup, key: str = "mcpServers", **more: object) -> Member:
        program, *arguments = self.server_command(setup)
        return Member(path, (key, "segue"), {"command": program, "args": arguments, **more})

    def server_command(self, setup: Setup) -> list[str]:
        is_shared = setup.project and self.shares_project_servers  # then the environment must tell who is served
        return [*setup.program, "mcp", *([] if is_shared else ["--tool", self.name])]

    def shim(self, path: Path, source: Path, setup: Setup) -> OwnFile:
        """For a tool that takes JavaScript in place of commands. The shim speaks Claude Code's payloads."""
        import json

        ask = (PLUGIN / "ask.js").read_text(encoding="utf-8")
        command = json.dumps([*setup.program, "hook", self.name])
        return OwnFile(path, ask.replace("SEGUE_HOOK", command) + "\n" + source.read_text(encoding="utf-8"))


class Instructions(Wiring):
    """For a tool with no hooks: its model is asked to do by hand what they would."""

    events: ClassVar[dict[str, Kind]] = {}
    is_verified = False

    def user_file(self) -> Path:
        raise NotImplementedError

    def edits(self, setup: Setup) -> Iterator[Edit]:
        path = setup.project / "AGENTS.md" if setup.project else self.user_file()
        yield Block(path, (PLUGIN / "instructions.md").read_text(encoding="utf-8"))

    def plugin_files(self, setup: Setup) -> Iterator[OwnFile]:
        return iter(())

    def to_type(self) -> list[str]:
        return []
