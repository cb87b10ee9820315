"""Add Segue to the tools' settings, and remove it again."""

import json
import os
import stat
import sys
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from segue.commands.config_editor import Editor
from segue.commands.plugin_names import Naming
from segue.core.errors import SegueError, cause
from segue.core.files import write_atomically
from segue.core.locks import locked
from segue.core.paths import state_dir
from segue.core.system import is_windows, wsl_notice
from segue.core.workcopy import WorkCopy
from segue.tools.edits import Edit, Hook
from segue.tools.registry import all_tools, tool_named, tools_and_profiles
from segue.tools.tool import Tool
from segue.tools.wiring import Setup

BYTE_ORDER_MARK = "\ufeff"
LOCK_SECONDS = 10
RECORD_VERSION = 1
SHARED_MODE = 0o644
PRIVATE_MODE = 0o600


class FileChange(NamedTuple):
    """A file that an install or an uninstall changes."""

    tool: str
    path: str
    action: Literal["create", "change", "remove"]


class Installation(NamedTuple):
    """The result of an install or an uninstall. `notes` say what to type, what is left to do and what was kept."""

    applied: bool
    tools: list[str]
    changes: list[FileChange]
    notes: list[str]


def install(tools: Sequence[str] = (), *, project: bool = False, apply: bool = False) -> Installation:
    """Add Segue's hooks, skills and MCP server to `tools`, by default the installed ones.

    With `project`, edit this repository's settings instead of the user's. Without `apply`, only return a preview.
    """
    chosen = [tool_named(name) for name in tools]
    if not chosen:
        chosen = [tool for tool in all_tools().values() if tool.is_installed()]
    if not chosen:
        raise SegueError("tool_unavailable", "No tool is installed.", "Name one: segue install claude")
    return _run(chosen, project, apply, undo=False)


def uninstall(tools: Sequence[str] = (), *, project: bool = False, apply: bool = False) -> Installation:
    """Remove what `install` added, and nothing else. Without `apply`, only return a preview."""
    chosen = [tool_named(name) for name in tools] or list(tools_and_profiles().values())
    return _run(chosen, project, apply, undo=True)


def setup_for(project: bool) -> Setup:
    """Return where to install, and the command by which hooks start Segue.

    The user's settings get a full path, because a hook's shell may lack the user's PATH. A project's files are shared,
    so they cannot name a path on this machine.
    """
    if project:
        return Setup(["segue"], WorkCopy.at().root)
    script = Path(sys.executable).with_name("segue.exe" if is_windows() else "segue")
    return Setup([str(script)] if script.exists() else [sys.executable, "-P", "-m", "segue"])


class Plan:
    """The files' texts before and after the edits. Every change is worked out before any file is written."""

    def __init__(self, setup: Setup, made: set[str], undo: bool) -> None:
        self.setup = setup
        self.editor = Editor(made)
        self.undo = undo
        self.before: dict[Path, str | None] = {}
        self.after: dict[Path, str | None] = {}
        self.owners: dict[Path, str] = {}
        self.namings: dict[str, Naming] = {}

    def add(self, tool: Tool) -> None:
        """Work out a tool's edits."""
        naming = Naming(tool.wiring, self.setup, self.editor.wrote)
        self.namings[tool.name] = naming
        edits = [*tool.wiring.edits(self.setup), *tool.wiring.plugin_files(naming.setup)]
        if self.undo:
            edits.reverse()

        paths = {edit.path for edit in edits}
        for earlier in naming.other_forms():
            if earlier.path in paths:
                self.editor.recognise(earlier.text)
            elif naming.is_segues(earlier.path):  # The file has a name that Segue has given up.
                self._add_edit(earlier, tool, undo=True)
        for edit in edits:
            self._add_edit(edit, tool, self.undo)

    def _add_edit(self, edit: Edit, tool: Tool, undo: bool) -> None:
        if self.setup.project and not edit.path.resolve().is_relative_to(self.setup.project):
            raise SegueError("unsafe_path", f"{edit.path} leads out of the project.", "Remove that link.")
        try:
            self._edit_text(edit, tool, undo)
        except (OSError, ValueError) as error:
            hint = "Fix the file, and save it as UTF-8. Nothing was changed."
            raise SegueError("invalid_settings", f"Cannot edit {edit.path}: {cause(error)}.", hint) from None

    def _edit_text(self, edit: Edit, tool: Tool, undo: bool) -> None:
        path = edit.path
        if path not in self.before:
            self.before[path] = path.read_bytes().decode() if path.exists() else None
            self.after[path] = self.before[path]
            self.owners[path] = tool.name

        text = self.after[path]
        mark = ""
        if text and text.startswith(BYTE_ORDER_MARK):
            mark = BYTE_ORDER_MARK
            text = text.removeprefix(mark)
        text = self.editor.undo(edit, text) if undo else self.editor.apply(edit, text)
        self.after[path] = None if text is None else mark + text

    def keep_for(self, others: list[Tool]) -> None:
        """Leave unchanged any file that one of `others` shares, while that tool still has Segue's hooks."""
        for tool in others:
            if tool.wiring.name != tool.name:  # it uses another tool's files, so it has no hooks of its own
                continue
            edits = list(tool.wiring.edits(self.setup))
            hook_files = {edit.path for edit in edits if isinstance(edit, Hook) and edit.path not in self.after}
            command = f"hook {tool.name} ".encode()
            if any(path.is_file() and command in path.read_bytes() for path in hook_files):
                for edit in edits:
                    if edit.path in self.after:
                        self.after[edit.path] = self.before[edit.path]

    def changes(self) -> list[FileChange]:
        """Return the files whose text would change."""
        changes = []
        for path, text in self.after.items():
            if text == self.before[path]:
                continue
            action: Literal["create", "change", "remove"] = "change" if path.exists() else "create"
            if text is None:
                action = "remove"
            changes.append(FileChange(tool=self.owners[path], path=str(path), action=action))
        return changes


def _run(tools: list[Tool], project: bool, apply: bool, undo: bool) -> Installation:
    """Plan an install, or with `undo` an uninstall, and carry it out if `apply` is set."""
    names = [tool.name for tool in tools]
    busy = SegueError("busy", "Another install is under way.", "Run again when it has finished.")
    lock = locked(state_dir() / "locks/install.lock", LOCK_SECONDS, busy) if apply else nullcontext()
    with lock:
        plan = Plan(setup_for(project), _read_record(), undo)
        for tool in tools:
            try:
                plan.add(tool)
            except SegueError as error:
                if not undo:
                    raise
                plan.editor.left_alone.append(f"{error.message} {tool.label} is not fully uninstalled.")
        if undo:
            plan.keep_for([tool for tool in all_tools().values() if tool.name not in names])
        changes = plan.changes()
        if apply and changes:
            _apply(plan, [Path(change.path) for change in changes], is_shared=project)

    notes = list(plan.editor.left_alone)
    if not undo:
        for tool in tools:
            notes += _notes(tool, plan.namings[tool.name])
        if is_windows():
            notes.append(wsl_notice())
    return Installation(applied=apply, tools=names, changes=changes, notes=list(dict.fromkeys(notes)))


def _apply(plan: Plan, paths: list[Path], is_shared: bool) -> None:
    """Write the planned files. The record is saved first, so that an interrupted install can still be undone."""
    made = plan.editor.made
    for path in paths:
        made.update(str(place) for place in (path, *path.parents) if not os.path.lexists(place))
    _write_record(made)
    for path in paths:
        text = plan.after[path]
        if text is None:
            _remove(path, made)
        else:
            write_settings(path, text, is_shared)
    _write_record({name for name in made if not _names_a_removed_file(name)})


def _names_a_removed_file(name: str) -> bool:
    return os.path.isabs(name) and not os.path.lexists(name.split("#")[0])


def _record_file() -> Path:
    return state_dir() / "installed.json"


def _read_record() -> set[str]:
    """Return what earlier installs added. Without the record, uninstalling only leaves some empty things behind."""
    try:
        return set(json.loads(_record_file().read_bytes())["made"])
    except (OSError, ValueError, KeyError):
        return set()


def _write_record(made: set[str]) -> None:
    record = {"version": RECORD_VERSION, "made": sorted(made)}
    write_atomically(_record_file(), [json.dumps(record).encode()])


def _notes(tool: Tool, naming: Naming) -> list[str]:
    """Return what the user should know after installing into a tool."""
    setup = naming.setup
    notes = [
        f"{path} is yours and keeps its name. In {tool.label}, Segue's {usual} is named {setup.names[usual]}."
        for usual, path in naming.clashes.items()
    ]
    commands = tool.wiring.to_type(setup.names)
    if commands:
        notes.append(f"In {tool.label}, type: {', '.join(commands)}")
    with suppress(OSError, ValueError):
        if tool.wiring.has_plugin():
            notes.append(
                f"{tool.label} also has Segue as a plugin, so each hook would run twice. Remove one of the two."
            )
    notes += tool.wiring.left_to_do(setup)
    if not tool.wiring.is_verified:
        notes.append(f"The set-up for {tool.label} has not been tried in the real tool.")
    return notes


def _remove(path: Path, made: set[str]) -> None:
    """Remove a file, and the folders above it that Segue made and that are now empty."""
    path.unlink()
    with suppress(OSError):
        for folder in path.parents:
            if str(folder) in made:
                folder.rmdir()


def write_settings(path: Path, text: str, is_shared: bool) -> None:
    """Write a file, keeping its mode. A link into the user's dotfiles stays a link."""
    target = path.resolve()
    mode = SHARED_MODE if is_shared else PRIVATE_MODE
    if target.exists():
        mode = stat.S_IMODE(target.stat().st_mode)
    write_atomically(target, [text.encode()])
    target.chmod(mode)
