"""Add Segue's MCP server to a TOML file, and remove it again, keeping the user's comments and layout."""

import re
import tomllib
from contextlib import suppress
from typing import Any

import tomlkit

from segue.commands.server_entry import updated_entry
from segue.tools.edits import Member


def set_in_toml(text: str, edit: Member) -> str:
    """Add the edit's table to `text`, or bring the existing table up to date."""
    section, name = edit.keys
    document: Any = tomlkit.parse(text)
    if not (isinstance(edit.value, dict) and isinstance(document.get(section, {}), dict)):
        raise ValueError(f"{section} is not a table")

    if name not in document.get(section, {}):
        newline = "\r\n" if "\r\n" in text else "\n"
        addition = "\n" + tomlkit.dumps({section: {name: edit.value}})
        appended = text + addition.replace("\n", newline)
        with suppress(ValueError):  # appending gives invalid TOML if the section is an inline table
            tomllib.loads(appended)
            return appended
        document[section][name] = edit.value

    table = document[section][name]
    if not isinstance(table, dict):
        raise ValueError(f"{section}.{name} is not a table")
    wanted = updated_entry(document.unwrap()[section][name], edit.value)
    missing = {}
    for key, value in wanted.items():
        if key not in table:
            missing[key] = value
        elif table[key] != value:
            table[key] = value

    text = tomlkit.dumps(document)
    header = re.search(rf"^\[{section}\.{name}\][^\n]*?(\r?\n)", text, flags=re.MULTILINE)
    if header:
        # Insert at the top, because tomlkit's end of the table may be below a comment about the next table.
        missing_lines = tomlkit.dumps(missing).replace("\n", header[1])
        return text[: header.end()] + missing_lines + text[header.end() :]
    table.update(missing)
    return tomlkit.dumps(document)


def unset_in_toml(text: str, edit: Member) -> str:
    """Remove the edit's table from `text`."""
    section, name = edit.keys
    document: Any = tomlkit.parse(text)
    if name not in document.get(section, {}):
        return text

    # tomlkit counts a comment above the next table as part of this table, and would remove that comment too.
    # So cut the table out as text, and use the result if it has the same values as tomlkit's.
    table_lines = rf"(?:\r?\n)?^\[{section}\.{name}(?:\.[^\]\n]+)?\][^\n]*\n(?:[\w\"][^\n]*\n)*"
    cut_text = re.sub(table_lines, "", text, flags=re.MULTILINE)
    del document[section][name]
    empty_section: dict[str, Any] = {section: {}}
    with suppress(ValueError):
        if empty_section | tomllib.loads(cut_text) == empty_section | document.unwrap():
            return cut_text
    return tomlkit.dumps(document)
