"""Add Segue's hooks to a TOML file's array of tables, and remove them again, keeping the user's comments and layout."""

import re
import tomllib
from contextlib import suppress
from typing import Any

import tomlkit

from segue.core.coerce import as_dict, as_text
from segue.tools.edits import Hook

HOOK_ARGUMENTS = re.compile(r"""segue(?:\.exe)?['"]? hook ([\w-]+ \w+)""")


def existing_hook(text: str, edit: Hook) -> dict[str, Any] | None:
    """Return the table that runs the same hook of Segue's as `edit`, wherever Segue is installed."""
    hooks = _hooks(text, edit)
    index = _index_of(edit, hooks)
    return None if index is None else hooks[index]


def add_hook(text: str, edit: Hook) -> str:
    """Add the edit's table after the existing hooks."""
    (key,) = edit.keys
    newline = "\r\n" if "\r\n" in text else "\n"
    addition = "\n" + tomlkit.dumps({key: [edit.value]})
    appended = text + addition.replace("\n", newline)
    with suppress(ValueError):  # appending gives invalid TOML if the hooks are an inline array
        tomllib.loads(appended)
        return appended
    document: Any = tomlkit.parse(text)
    table = tomlkit.inline_table()
    table.update(as_dict(edit.value))
    document[key].append(table)
    return tomlkit.dumps(document)


def remove_hook(text: str, edit: Hook) -> str:
    """Remove the table that `existing_hook` finds, if there is such a table."""
    (key,) = edit.keys
    hooks = _hooks(text, edit)
    index = _index_of(edit, hooks)
    if index is None:
        return text

    # tomlkit counts a comment above the next table as part of this table, and would remove that comment too.
    # So cut the table out as text, and use the result if only this hook has gone from it.
    expected = tomllib.loads(text) | {key: hooks[:index] + hooks[index + 1 :]}
    table_lines = rf"(?:\r?\n)?^\[\[{key}\]\][^\n]*\n(?:[\w\"][^\n]*\n)*"
    for table in re.finditer(table_lines, text, flags=re.MULTILINE):
        cut_text = text[: table.start()] + text[table.end() :]
        with suppress(ValueError):
            if {key: []} | tomllib.loads(cut_text) == expected:
                return cut_text
    document: Any = tomlkit.parse(text)
    del document[key][index]
    return tomlkit.dumps(document)


def _hooks(text: str, edit: Hook) -> list[Any]:
    (key,) = edit.keys
    hooks = tomllib.loads(text).get(key, [])
    if not isinstance(hooks, list):
        raise ValueError(f"{key} is not a list")
    return hooks


def _index_of(edit: Hook, hooks: list[Any]) -> int | None:
    wanted = _arguments(edit.value)
    for index, hook in enumerate(hooks):
        if hook == edit.value or (wanted and _arguments(hook) == wanted):
            return index
    return None


def _arguments(hook: object) -> list[str]:
    """Return the tool and the event that a hook passes to `segue hook`. Empty for a hook that is not Segue's."""
    return HOOK_ARGUMENTS.findall(as_text(as_dict(hook).get("command")))
