"""The user's settings and a repository's. Each layer validates its own section."""

from collections.abc import Mapping
from contextlib import suppress
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from segue.core.errors import SegueError, cause, suggestion
from segue.core.paths import config_dir
from segue.core.workcopy import WorkCopy

USER_SECTIONS = dict.fromkeys(("tools", "forges", "jira", "devin"), dict)
PROJECT_SECTIONS = {"version": int, "participants": list, "merge_authority": list, "lease_hours": int}
PROJECT_SECTIONS |= dict.fromkeys(
    ("archive", "context", "discover", "forge", "gate", "guard", "roles", "run", "tracker"), dict
)
VERSION = 1
EXAMPLES: dict[type, str] = {dict: "{ ... }", list: '["a", "b"]', str: '"text"', int: "12", float: "1.5", bool: "false"}
TYPE_NAMES: dict[type, str] = {
    dict: "a table",
    list: "a list in brackets",
    str: "text in quotes",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
}


class Settings:
    """One table of a settings file. `source` is the text of one that is not on this disk."""

    def __init__(self, path: Path, values: dict[str, Any], name: str = "", source: str | None = None) -> None:
        self.path, self.values, self.name, self.source = path, values, name, source

    def checked(self, types: Mapping[str, type]) -> "Settings":
        """Refuse a misspelt key or a value of the wrong type, rather than fall back to a default in silence."""
        for key, value in self.values.items():
            if key not in types:
                raise self.invalid(key, "is not a setting", suggestion(key, list(types)))
            if type(value) is not types[key] and (type(value), types[key]) != (int, float):
                raise self.invalid(
                    key, f"must be {TYPE_NAMES[types[key]]}", f"Write it as in: {key} = {EXAMPLES[types[key]]}"
                )
        return self

    def section(self, name: str, types: Mapping[str, type]) -> "Settings":
        if not isinstance(values := self.values.get(name, {}), dict):
            raise self.invalid(name, "must be a table", f"Start it with [{self.name}{name}].")
        return Settings(self.path, values, f"{self.name}{name}.", self.source).checked(types)

    def texts(self, key: str) -> list[str]:
        items: list[str] = self.values.get(key, [])
        if not all(isinstance(item, str) for item in items):
            raise self.invalid(key, "must be a list of texts in quotes", "Change its items.")
        return items

    def invalid(self, key: str, problem: str, hint: str) -> SegueError:
        return SegueError("invalid_settings", f"{self.path}:{self._line(key)}: {self.name}{key} {problem}.", hint)

    def _line(self, key: str) -> int:
        """The parser keeps no positions. So: the first line with the key's name by which the file has that key."""
        import tomllib

        lines = (self.source or self.path.read_text(encoding="utf-8-sig")).split("\n")
        way: list[Any] = [int(each) if each.isdecimal() else each for each in self.name.split(".")[:-1]]
        named = 1
        for number, line in enumerate(lines, 1):
            if key in line and not line.lstrip().startswith("#"):
                named = number
            elif "]" not in line:  # which may end a list of several lines
                continue
            with suppress(ValueError, LookupError, TypeError):
                if key in reduce(getitem, way, tomllib.loads("\n".join([*lines[:number], ""]))):
                    break
        return named


def user_settings() -> Settings:
    return load(config_dir() / "config.toml").checked(USER_SECTIONS)


def project_settings(workcopy: WorkCopy) -> Settings:
    settings = load(workcopy.settings_file())
    if isinstance(version := settings.values.get("version"), int) and version > VERSION:
        raise settings.invalid("version", "is that of a newer Segue", "Upgrade Segue.")
    return settings.checked(PROJECT_SECTIONS)


def load(path: Path) -> Settings:
    if not path.exists():
        return Settings(path, {})
    import tomllib

    try:
        return Settings(path, tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (OSError, ValueError) as error:
        hint = "Mend it, and save it as TOML in UTF-8."
        raise SegueError("invalid_settings", f"Cannot read {path}: {cause(error)}", hint) from None
