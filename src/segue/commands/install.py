"""Wire Segue into the tools, and out again."""

import json
import os
import stat
import sys
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from segue.commands.config_editor import Editor
from segue.core.errors import SegueError, cause
from segue.core.files import write_atomically
from segue.core.locks import locked
from segue.core.paths import state_dir
from segue.core.workcopy import WorkCopy
from segue.tools.edits import Hook
from segue.tools.registry import all_tools, tool_named
from segue.tools.tool import Tool
from segue.tools.wiring import Setup

MARK = "\ufeff"


class FileChange(NamedTuple):
    tool: str
    path: str
    action: Literal["create", "change", "remove"]


class Installation(NamedTuple):
    """`notes` say what to type, what is left for the user to do, and what was left alone."""

    applied: bool
    tools: list[str]
    changes: list[FileChange]
    notes: list[str]


def install(tools: Sequence[str] = (), *, project: bool = False, apply: bool = False) -> Installation:
    """Add hooks, the plugin and the MCP server to `tools` (by default those installed), for the user or project."""
    chosen = [tool_named(name) for name in tools] or [tool for tool in all_tools().values() if tool.is_installed()]
    if not chosen:
        raise SegueError("tool_unavailable", "No tool is installed.", "Name one: segue install claude")
    return _run(chosen, project, apply, undo=False)


def uninstall(tools: Sequence[str] = (), *, project: bool = False, apply: bool = False) -> Installation:
    """Take out what `install` added, and nothing else."""
    return _run([tool_named(name) for name in tools] or list(all_tools().values()), project, apply, undo=True)


def setup_for(project: bool) -> Setup:
    """A hook's shell may lack the user's PATH. But a project's files are shared, so they cannot name this machine's."""
    if project:
        return Setup(["segue"], WorkCopy.at().root)
    script = Path(sys.executable).with_name("segue.exe" if sys.platform == "win32" else "segue")
    return Setup([str(script)] if script.exists() else [sys.executable, "-P", "-m", "segue"])


class Plan:
    """The files as they are and as they would be. Every one is worked out before any is written."""

    def __init__(self, setup: Setup, made: set[str], undo: bool) -> None:
        self.setup, self.editor, self.undo = setup, Editor(made), undo
        self.before: dict[Path, str | None] = {}
        self.after: dict[Path, str | None] = {}
        self.owners: dict[Path, str] = {}

    def add(self, tool: Tool) -> None:
        edits = [*tool.wiring.edits(self.setup), *tool.wiring.plugin_files(self.setup)]
        for edit in reversed(edits) if self.undo else edits:
            path = edit.path
            if self.setup.project and not path.resolve().is_relative_to(self.setup.project):
                raise SegueError("unsafe_path", f"{path} leads out of the project.", "Remove that link.")
            try:
                if path not in self.before:
                    self.before[path] = self.after[path] = path.read_bytes().decode() if path.exists() else None
                    self.owners[path] = tool.name
                text = self.after[path]
                mark = MARK if text and text.startswith(MARK) else ""
                text = (self.editor.undo if self.undo else self.editor.apply)(edit, text and text.removeprefix(MARK))
            except (OSError, ValueError) as error:
                hint = "Mend it, and save it as UTF-8. Nothing was changed."
                raise SegueError("invalid_settings", f"Cannot edit {path}: {cause(error)}.", hint) from None
            self.after[path] = None if text is None else mark + text

    def keep_for(self, others: list[Tool]) -> None:
        """Two tools may share a project's list of servers. It stays for as long as either has its hooks."""
        for tool in (each for each in others if each.wiring.name == each.name):
            edits = list(tool.wiring.edits(self.setup))
            hooks = {edit.path for edit in edits if isinstance(edit, Hook) and edit.path not in self.after}
            if any(path.is_file() and f"hook {tool.name} ".encode() in path.read_bytes() for path in hooks):
                self.after |= {edit.path: self.before[edit.path] for edit in edits if edit.path in self.after}

    def changes(self) -> list[FileChange]:
        return [
            FileChange(
                self.owners[path], str(path), "remove" if text is None else "change" if path.exists() else "create"
            )
            for path, text in self.after.items()
            if text != self.before[path]
        ]


def _run(tools: list[Tool], project: bool, apply: bool, undo: bool) -> Installation:
    busy = SegueError("busy", "Another install is under way.", "Run again when it has finished.")
    receipt = state_dir() / "installed.json"
    with locked(state_dir() / "locks/install.lock", 10, busy) if apply else nullcontext():
        made: set[str] = set()
        with suppress(OSError, ValueError, KeyError):  # without it, uninstalling leaves some empty things behind
            made = set(json.loads(receipt.read_bytes())["made"])
        plan = Plan(setup_for(project), made, undo)
        for tool in tools:
            try:
                plan.add(tool)
            except SegueError as error:
                if not undo:
                    raise
                plan.editor.left_alone.append(f"{error.message} {tool.label} is not fully uninstalled.")
        if undo:
            plan.keep_for([tool for tool in all_tools().values() if tool.name not in {each.name for each in tools}])
        changes = plan.changes()
        if apply and changes:
            paths = [Path(change.path) for change in changes]
            made.update(str(each) for path in paths for each in (path, *path.parents) if not os.path.lexists(each))
            write_atomically(receipt, [json.dumps({"version": 1, "made": sorted(made)}).encode()])
            for path in paths:
                _write(path, plan.after[path], made, is_shared=project)
            still = [name for name in sorted(made) if not os.path.isabs(name) or os.path.lexists(name.split("#")[0])]
            write_atomically(receipt, [json.dumps({"version": 1, "made": still}).encode()])
    notes = [] if undo else [note for tool in tools for note in _notes(tool, plan.setup)]
    return Installation(
        apply, [tool.name for tool in tools], changes, list(dict.fromkeys(plan.editor.left_alone + notes))
    )


def _notes(tool: Tool, setup: Setup) -> list[str]:
    untried = [] if tool.wiring.is_verified else [f"The set-up for {tool.label} has not been tried in the real tool."]
    usage = [f"In {tool.label}, type: {', '.join(words)}"] if (words := tool.wiring.to_type()) else []
    with suppress(OSError, ValueError):
        if tool.wiring.has_plugin():
            usage.append(
                f"{tool.label} also has Segue as a plugin, so each hook would run twice. Remove one of the two."
            )
    return usage + tool.wiring.left_to_do(setup) + untried


def _write(path: Path, text: str | None, made: set[str], is_shared: bool) -> None:
    if text is None:
        path.unlink()
        with suppress(OSError):
            for folder in (each for each in path.parents if str(each) in made):
                folder.rmdir()
        return
    real = path.resolve()  # a link into the user's dotfiles stays a link
    mode = stat.S_IMODE(real.stat().st_mode) if real.exists() else 0o644 if is_shared else 0o600
    write_atomically(real, [text.encode()])
    real.chmod(mode)
