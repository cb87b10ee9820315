"""Apply a tool's edits to the text of its files, and take them out again."""

import hashlib
import re
import shutil
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit

from segue.core import jsonc
from segue.core.coerce import as_dict, as_list
from segue.tools.edits import Block, Edit, Hook, Member, OwnFile

OWN_HOOK = re.compile(r"""segue(\.exe)?['"]? hook [\w-]+ """)
USERS = "#the user's"
LAUNCH, FORWARDED = ("command", "args"), "env_vars"
BEGIN, END = "<!-- segue:begin -->", "<!-- segue:end -->"
BLOCK = re.compile(rf"(?:\r?\n)?{BEGIN}.*?{END}(?:\r?\n)?", re.DOTALL)


class Editor:
    """Texts are None for a file that is not there.

    `made` names what installing has added: files, tables and lists by place, and files and hooks by content too.
    """

    def __init__(self, made: set[str]) -> None:
        self.made = made
        self.left_alone: list[str] = []

    def apply(self, edit: Edit, text: str | None) -> str | None:
        if isinstance(edit, OwnFile):
            if text is None or self._is_untouched(edit, text):
                self.made.add(_content(edit.text))
                return edit.text
            return text
        if isinstance(edit, Block):
            block = f"\n{BEGIN}\n{edit.text}{END}\n".replace("\n", "\r\n" if "\r\n" in (text or "") else "\n")
            return BLOCK.sub(lambda _: block, text) if text and BEGIN in text else (text or "") + block
        if isinstance(edit, Member) and not edit.is_default and self._is_users(edit, text):
            return text
        if edit.path.suffix == ".toml":
            return _set_toml(text or "", edit)
        return self._set_json(text if text and text.strip() else "{}\n", edit)

    def undo(self, edit: Edit, text: str | None) -> str | None:
        if text is None:
            return None
        if isinstance(edit, OwnFile):
            return None if self._is_untouched(edit, text) else text
        if isinstance(edit, Block):
            text = BLOCK.sub(lambda found: "\n" * _joins_lines(found), text)
        elif isinstance(edit, Member) and _name(edit.path, edit.keys) + USERS in self.made:
            return text
        elif edit.path.suffix == ".toml":
            text = _unset_toml(text, edit)
        elif text.strip():
            text = self._unset_json(text, edit)
        return None if text.strip() in ("", "{}") and _name(edit.path) in self.made else text

    def _is_untouched(self, edit: OwnFile, text: str) -> bool:
        if text == edit.text or _content(text) in self.made:
            return True
        self.left_alone.append(f"{edit.path} is not as Segue wrote it, and is left as it is.")
        return False

    def _is_users(self, edit: Member, text: str | None) -> bool:
        """Whether they had set up this server by hand."""
        name = _name(edit.path, edit.keys)
        if name not in self.made and text and text.strip():
            values = tomllib.loads(text) if edit.path.suffix == ".toml" else jsonc.parse(text).value
            there = as_dict(as_dict(values).get(edit.keys[0])).get(edit.keys[1])
            if there is not None and not _is_from_segue(there, as_dict(edit.value)):
                self.made.add(name + USERS)
                self.left_alone.append(f"{edit.path} has its own {'.'.join(edit.keys)}, which is left as it is.")
                return True
        self.made.add(name)
        self.made.discard(name + USERS)
        return False

    def _set_json(self, text: str, edit: Member | Hook) -> str:
        is_hook = isinstance(edit, Hook)
        for depth in range(1, len(edit.keys) + is_hook):
            if len(nodes := _along(text, edit.keys)) == depth:
                text = jsonc.add(text, nodes[-1], edit.keys[depth - 1], [] if depth == len(edit.keys) else {})
                self.made.add(_name(edit.path, edit.keys[:depth]))
        nodes = _along(text, edit.keys)
        if isinstance(edit, Hook):
            if not isinstance(nodes[-1].value, list):
                raise ValueError(f"{'.'.join(edit.keys)} is not a list")
            own = next(_own_hooks(nodes[-1]), None)
            is_stale = own and own.value != edit.value and _content(own.value) in self.made
            self.made.add(_content(edit.value))
            if own and is_stale:  # in its place, since trust may go by position
                return jsonc.replace(text, own, edit.value)
            return text if own else jsonc.add(text, nodes[-1], None, edit.value)
        if len(nodes) <= len(edit.keys):
            return jsonc.add(text, nodes[-1], edit.keys[-1], edit.value)
        there = nodes[-1].value
        wanted = _updated(there, edit.value) if isinstance(there, dict) and isinstance(edit.value, dict) else edit.value
        return text if edit.is_default or there == wanted else jsonc.replace(text, nodes[-1], wanted)

    def _unset_json(self, text: str, edit: Member | Hook) -> str:
        if len(nodes := _along(text, edit.keys)) <= len(edit.keys):
            return text
        if isinstance(edit, Hook) and (own := next(_own_hooks(nodes[-1]), None)):
            shared = own.child("hooks") if not _is_alone(own) else None  # the user has put theirs beside it
            text = (
                jsonc.remove(text, shared, next(_own_hooks(shared))) if shared else jsonc.remove(text, nodes[-1], own)
            )
        elif isinstance(edit, Member) and (not edit.is_default or len(nodes[-2].children) == 1):
            text = jsonc.remove(text, nodes[-2], nodes[-1])
        for depth in range(len(edit.keys), 0, -1):
            nodes = _along(text, edit.keys[:depth])
            if len(nodes) > depth and nodes[-1].value in ({}, []) and _name(edit.path, edit.keys[:depth]) in self.made:
                text = jsonc.remove(text, nodes[-2], nodes[-1])
        return text


def is_applied(edit: Edit) -> bool:
    """Whether the file has this edit, perhaps with the user's changes. Raises ValueError if it cannot be parsed."""
    if not edit.path.is_file():
        return False
    text = edit.path.read_text(encoding="utf-8-sig")
    if isinstance(edit, OwnFile | Block):
        return edit.text in text
    there = tomllib.loads(text) if edit.path.suffix == ".toml" else jsonc.parse(text.strip() or "{}").value
    for key in edit.keys:
        there = as_dict(there).get(key)
    if isinstance(edit, Hook):
        return all(any(command in each for each in _commands(there)) for command in _commands(edit.value))
    program = next(_commands(there), None)
    return there is not None and (program is None or shutil.which(program) is not None or program == "segue")


def _is_from_segue(there: object, server: dict[str, Any]) -> bool:
    """Whether it is this server, or an earlier version's with fewer settings. A teammate may have installed it."""
    old = as_dict(there)
    same = all(old.get(key) == server.get(key) for key in {*LAUNCH, *old} - {FORWARDED})
    return same and all(name in server.get(FORWARDED, ()) for name in as_list(old.get(FORWARDED)))


def _updated(old: dict[str, Any], server: dict[str, Any]) -> dict[str, Any]:
    """How it starts is Segue's to say. Its other settings are only ever added to, since the user may have set them."""
    new = old | {key: value for key, value in server.items() if key in LAUNCH or key not in old}
    if FORWARDED in server:
        names = as_list(new[FORWARDED])
        new[FORWARDED] = names + [name for name in server[FORWARDED] if name not in names]
    return new


def _commands(value: object) -> Iterator[str]:
    for key, item in value.items() if isinstance(value, dict) else enumerate(as_list(value)):
        if key == "command":
            yield str(item[0] if isinstance(item, list) and item else item)
        else:
            yield from _commands(item)


def _content(value: object) -> str:
    return hashlib.sha256(repr(value).encode(errors="replace")).hexdigest()


def _joins_lines(block: re.Match[str]) -> bool:
    before, after = block.string[: block.start()], block.string[block.end() :]
    return bool(after and before and not before.endswith("\n"))


def _name(path: Path, keys: tuple[str, ...] = ()) -> str:
    return "#".join([str(path), *keys])


def _along(text: str, keys: tuple[str, ...]) -> list[jsonc.Node]:
    """The root and the values under `keys`, as far as they are there."""
    nodes = [jsonc.parse(text)]
    for depth, key in enumerate(keys):
        if not isinstance(nodes[-1].value, dict):
            raise ValueError(f"{'.'.join(keys[:depth]) or 'it'} is not an object")
        if not (child := nodes[-1].child(key)):
            break
        nodes.append(child)
    return nodes


def _own_hooks(parent: jsonc.Node) -> Iterator[jsonc.Node]:
    def has_command(node: jsonc.Node) -> bool:
        return bool(node.key == "command" and OWN_HOOK.search(str(node.value))) or any(map(has_command, node.children))

    return filter(has_command, parent.children)


def _is_alone(hook: jsonc.Node) -> bool:
    return not (inner := hook.child("hooks")) or len(inner.children) == 1


def _set_toml(text: str, edit: Member | Hook) -> str:
    section, name = edit.keys
    document: Any = tomlkit.parse(text)
    if not (isinstance(edit.value, dict) and isinstance(document.get(section, {}), dict)):
        raise ValueError(f"{section} is not a table")
    if name not in document.get(section, {}):
        added = "\n" + tomlkit.dumps({section: {name: edit.value}})
        with suppress(ValueError):  # as when the section is an inline table
            tomllib.loads(whole := text + added.replace("\n", "\r\n" if "\r\n" in text else "\n"))
            return whole
        document[section][name] = edit.value
    table = document[section][name]
    if not isinstance(table, dict):
        raise ValueError(f"{section}.{name} is not a table")
    wanted = _updated(document.unwrap()[section][name], edit.value)
    table.update({key: value for key, value in wanted.items() if key in table and table[key] != value})
    new = {key: value for key, value in wanted.items() if key not in table}
    text = tomlkit.dumps(document)
    if header := re.search(rf"^\[{section}\.{name}\][^\n]*?(\r?\n)", text, flags=re.MULTILINE):
        # At the top, since the table's end may be below a comment about the next one.
        return text[: header.end()] + tomlkit.dumps(new).replace("\n", header[1]) + text[header.end() :]
    table.update(new)
    return tomlkit.dumps(document)


def _unset_toml(text: str, edit: Member | Hook) -> str:
    section, name = edit.keys
    document: Any = tomlkit.parse(text)
    if name not in document.get(section, {}):
        return text
    # As text, since a comment above the next table counts as part of this one, and would go with it.
    lines = rf"(?:\r?\n)?^\[{section}\.{name}(?:\.[^\]\n]+)?\][^\n]*\n(?:[\w\"][^\n]*\n)*"
    rest = re.sub(lines, "", text, flags=re.MULTILINE)
    del document[section][name]
    with suppress(ValueError):
        if {section: {}} | tomllib.loads(rest) == {section: {}} | document.unwrap():
            return rest
    return tomlkit.dumps(document)
