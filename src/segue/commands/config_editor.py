"""Apply a tool's edits to the text of its settings files, and undo them again."""

import hashlib
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from segue.commands import config_toml_hooks
from segue.commands.config_toml import set_in_toml, unset_in_toml
from segue.commands.server_entry import is_from_segue, updated_entry
from segue.core import jsonc
from segue.core.coerce import as_dict, as_list
from segue.core.system import find_program, is_windows
from segue.tools.edits import Block, Edit, Hook, Member, OwnFile

Version = TypeVar("Version")

SEGUE_HOOK = re.compile(r"""segue(\.exe)?['"]? hook [\w-]+ """)
BEGIN = "<!-- segue:begin -->"
END = "<!-- segue:end -->"
BLOCK = re.compile(rf"(?:\r?\n)?{BEGIN}.*?{END}(?:\r?\n)?", re.DOTALL)

# In the install record, this follows the place of a server entry that the user wrote.
USERS_MARK = "#the user's"


class Editor:
    """Edits the text of files, and records what it adds. The text of a missing file is None.

    `made` is the install record. It names files, tables and lists by their place, and files and hooks by a digest of
    their content. `left_alone` collects a note for each thing that was not changed because it is the user's.
    """

    def __init__(self, made: set[str]) -> None:
        self.made = made
        self.left_alone: list[str] = []

    def apply(self, edit: Edit, text: str | None) -> str | None:
        """Return `text` with the edit in it."""
        if isinstance(edit, OwnFile):
            if text is not None and not self._is_untouched(edit, text):
                return text
            self.made.add(_digest(edit.text))
            return edit.text
        if isinstance(edit, Block):
            return _set_block(text or "", edit)
        if isinstance(edit, Member) and not edit.is_default and not self._claim_entry(edit, text):
            return text
        if edit.path.suffix == ".toml":
            return self._set_toml_hook(text or "", edit) if isinstance(edit, Hook) else set_in_toml(text or "", edit)

        if not text or not text.strip():
            text = "{}\n"
        text = self._add_containers(text, edit)
        return self._set_hook(text, edit) if isinstance(edit, Hook) else _set_member(text, edit)

    def undo(self, edit: Edit, text: str | None) -> str | None:
        """Return `text` without the edit, or None if Segue made the file and nothing else is in it."""
        if text is None:
            return None
        if isinstance(edit, OwnFile):
            return None if self._is_untouched(edit, text) else text
        if isinstance(edit, Block):
            text = BLOCK.sub(_gap_left_by, text)
        elif isinstance(edit, Member) and _place(edit.path, edit.keys) + USERS_MARK in self.made:
            return text
        elif edit.path.suffix == ".toml":
            text = config_toml_hooks.remove_hook(text, edit) if isinstance(edit, Hook) else unset_in_toml(text, edit)
        elif text.strip():
            text = self._unset_in_json(text, edit)
        is_empty = text.strip() in ("", "{}")
        return None if is_empty and _place(edit.path) in self.made else text

    def recognise(self, text: str) -> None:
        """Record a text as Segue's own, so that a file with this text may be replaced or removed."""
        self.made.add(_digest(text))

    def wrote(self, text: str) -> bool:
        """Say whether a file's text is exactly as some version of Segue wrote it."""
        return _digest(text) in self.made

    def _is_untouched(self, edit: OwnFile, text: str) -> bool:
        """Say whether a file is as some version of Segue wrote it. If it is not, leave a note."""
        with_plain_newlines = text.replace("\r\n", "\n")  # git on Windows changes them in a project's files
        if with_plain_newlines in (edit.text, *edit.replaces) or self.wrote(text):
            return True
        self.left_alone.append(f"{edit.path} is not as Segue wrote it, and is left as it is.")
        return False

    def _claim_entry(self, edit: Member, text: str | None) -> bool:
        """Record a server entry as Segue's. Return False, with a note, if the user had set it up by hand."""
        place = _place(edit.path, edit.keys)
        if place not in self.made and text and text.strip():
            servers = as_dict(_parse(edit.path, text)).get(edit.keys[0])
            existing = as_dict(servers).get(edit.keys[1])
            if existing is not None and not is_from_segue(existing, as_dict(edit.value)):
                self.made.add(place + USERS_MARK)
                self.left_alone.append(f"{edit.path} has its own {'.'.join(edit.keys)}, which is left as it is.")
                return False
        self.made.add(place)
        self.made.discard(place + USERS_MARK)
        return True

    def _add_containers(self, text: str, edit: Member | Hook) -> str:
        """Add the missing JSON objects above the edit and, for a hook, the list that holds it."""
        container_keys = edit.keys if isinstance(edit, Hook) else edit.keys[:-1]
        for depth, key in enumerate(container_keys, start=1):
            nodes = _nodes_along(text, edit.keys)
            if len(nodes) == depth:
                is_hook_list = depth == len(edit.keys)
                text = jsonc.add(text, nodes[-1], key, [] if is_hook_list else {})
                self.made.add(_place(edit.path, edit.keys[:depth]))
        return text

    def _set_hook(self, text: str, edit: Hook) -> str:
        """Add a hook, or replace an older version of it. A hook that the user edited is kept."""
        hooks = _nodes_along(text, edit.keys)[-1]
        if not isinstance(hooks.value, list):
            raise ValueError(f"{'.'.join(edit.keys)} is not a list")
        existing = _segue_hook_in(hooks)
        self.made.add(_digest(edit.value))
        if existing is None:
            return jsonc.add(text, hooks, None, edit.value)
        is_as_segue_wrote_it = existing.value in edit.replaces or _digest(existing.value) in self.made
        if existing.value != edit.value and is_as_segue_wrote_it:
            return jsonc.replace(text, existing, edit.value)  # in place, because a tool may trust hooks by position
        return text

    def _set_toml_hook(self, text: str, edit: Hook) -> str:
        """Add a hook to a TOML file, or replace an older version of it. A hook that the user edited is kept."""
        existing = config_toml_hooks.existing_hook(text, edit)
        self.made.add(_digest(edit.value))
        if existing is None:
            return config_toml_hooks.add_hook(text, edit)
        if existing != edit.value and _digest(existing) in self.made:
            return config_toml_hooks.add_hook(config_toml_hooks.remove_hook(text, edit), edit)
        return text

    def _unset_in_json(self, text: str, edit: Member | Hook) -> str:
        """Remove a hook or a member, and then the empty containers that Segue added for it."""
        nodes = _nodes_along(text, edit.keys)
        if len(nodes) <= len(edit.keys):
            return text
        if isinstance(edit, Hook):
            text = _remove_hook(text, nodes[-1])
        elif not edit.is_default or len(nodes[-2].children) == 1:
            text = jsonc.remove(text, nodes[-2], nodes[-1])

        for depth in range(len(edit.keys), 0, -1):
            keys = edit.keys[:depth]
            nodes = _nodes_along(text, keys)
            is_empty = len(nodes) > depth and nodes[-1].value in ({}, [])
            if is_empty and _place(edit.path, keys) in self.made:
                text = jsonc.remove(text, nodes[-2], nodes[-1])
        return text


def is_applied(edit: Edit) -> bool:
    """Say whether the file has this edit, perhaps with the user's changes. Raise ValueError if it cannot be parsed."""
    if not edit.path.is_file():
        return False
    text = edit.path.read_text(encoding="utf-8-sig")
    if isinstance(edit, OwnFile):
        return any(version in text for version in (edit.proof or edit.text, *_still_working(edit.replaces)))
    if isinstance(edit, Block):
        return edit.text in text

    existing = _parse(edit.path, text) if text.strip() else {}
    for key in edit.keys:
        existing = as_dict(existing).get(key)
    commands = list(_commands_in(existing))
    if isinstance(edit, Hook):
        return any(_has_commands_of(version, commands) for version in (edit.value, *_still_working(edit.replaces)))
    if not commands:
        return existing is not None
    return commands[0] == "segue" or find_program(commands[0]) is not None


def _still_working(earlier_versions: tuple[Version, ...]) -> tuple[Version, ...]:
    """Return the earlier versions of a hook that still run here. On Windows, none can be relied on."""
    return () if is_windows() else earlier_versions


def _has_commands_of(hook: object, commands: list[str]) -> bool:
    return all(any(wanted in command for command in commands) for wanted in _commands_in(hook))


def _parse(path: Path, text: str) -> object:
    return tomllib.loads(text) if path.suffix == ".toml" else jsonc.parse(text).value


def _set_block(text: str, edit: Block) -> str:
    """Replace Segue's marked block in an instructions file, or append the block."""
    newline = "\r\n" if "\r\n" in text else "\n"
    block = f"\n{BEGIN}\n{edit.text}{END}\n".replace("\n", newline)
    if BEGIN in text:
        return BLOCK.sub(lambda _: block, text)  # a function, so that backslashes in the block stay literal
    return text + block


def _gap_left_by(block: re.Match[str]) -> str:
    """Return what replaces a removed block: a line break if the lines around it would otherwise join."""
    before = block.string[: block.start()]
    after = block.string[block.end() :]
    return "\n" if before and after and not before.endswith("\n") else ""


def _set_member(text: str, edit: Member) -> str:
    """Add a JSON member, or update it. A default never replaces an existing value."""
    nodes = _nodes_along(text, edit.keys)
    if len(nodes) <= len(edit.keys):
        return jsonc.add(text, nodes[-1], edit.keys[-1], edit.value)
    existing = nodes[-1].value
    wanted: object = edit.value
    if isinstance(existing, dict) and isinstance(wanted, dict):
        wanted = updated_entry(existing, wanted)
    if edit.is_default or existing == wanted:
        return text
    return jsonc.replace(text, nodes[-1], wanted)


def _remove_hook(text: str, hooks: jsonc.Node) -> str:
    """Remove Segue's hook from a list. If the user added hooks to Segue's group, the group stays."""
    group = _segue_hook_in(hooks)
    if group is None:
        return text
    members = group.child("hooks")
    if members and len(members.children) > 1:
        hook = _segue_hook_in(members)
        if hook:
            return jsonc.remove(text, members, hook)
    return jsonc.remove(text, hooks, group)


def _commands_in(value: object) -> Iterator[str]:
    """Yield every `command` anywhere inside a value. Of a command that is a list, yield only the program."""
    items = value.items() if isinstance(value, dict) else enumerate(as_list(value))
    for key, item in items:
        if key != "command":
            yield from _commands_in(item)
        elif isinstance(item, list) and item:
            yield str(item[0])
        else:
            yield str(item)


def _digest(value: object) -> str:
    """Name a file or a hook by its content, for the install record."""
    return hashlib.sha256(repr(value).encode(errors="replace")).hexdigest()


def _place(path: Path, keys: tuple[str, ...] = ()) -> str:
    """Name a file, or a place inside a file, for the install record."""
    return "#".join([str(path), *keys])


def _nodes_along(text: str, keys: tuple[str, ...]) -> list[jsonc.Node]:
    """Return the JSON root and the value under each key in turn, stopping at the first missing key."""
    nodes = [jsonc.parse(text)]
    for depth, key in enumerate(keys):
        if not isinstance(nodes[-1].value, dict):
            raise ValueError(f"{'.'.join(keys[:depth]) or 'it'} is not an object")
        child = nodes[-1].child(key)
        if not child:
            break
        nodes.append(child)
    return nodes


def _segue_hook_in(parent: jsonc.Node) -> jsonc.Node | None:
    """Return the first child that runs `segue hook`, at any depth."""
    for child in parent.children:
        runs_segue = child.key == "command" and SEGUE_HOOK.search(_command_line(parent.value))
        if runs_segue or _segue_hook_in(child):
            return child
    return None


def _command_line(hook: object) -> str:
    """Return a hook's command, followed by its arguments if it lists them apart."""
    fields = as_dict(hook)
    words = [fields.get("command"), *as_list(fields.get("args"))]
    return " ".join(map(str, words))
