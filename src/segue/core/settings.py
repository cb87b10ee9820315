"""The user's settings and a repository's. Each layer validates its own section."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from segue.core.errors import SegueError, cause, suggestion
from segue.core.paths import config_dir
from segue.core.workcopy import WorkCopy

VERSION = 1

# What may stand at the top of the user's config.toml.
USER_SECTIONS: dict[str, type] = {
    "tools": dict,
    "open": dict,
    "forges": dict,
    "jira": dict,
    "devin": dict,
    "run": dict,
    "team": dict,
}

# What may stand at the top of a repository's segue.toml.
PROJECT_SECTIONS: dict[str, type] = {
    "version": int,
    "participants": list,
    "merge_authority": list,
    "lease_hours": int,
    "archive": dict,
    "context": dict,
    "discover": dict,
    "forge": dict,
    "gate": dict,
    "guard": dict,
    "roles": dict,
    "run": dict,
    "tracker": dict,
}

EXAMPLES: dict[type, str] = {
    dict: "{ ... }",
    list: '["a", "b"]',
    str: '"text"',
    int: "1",
    float: "1.5",
    bool: "false",
}
TYPE_NAMES: dict[type, str] = {
    dict: "a table",
    list: "a list in brackets",
    str: "text in quotes",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
}

# What comes along when settings are pasted from a web page, a chat or a word processor.
PASTING_MISTAKES = {
    "```": "Remove the ``` lines, which belong to Markdown.",
    "\N{NO-BREAK SPACE}": "That line has a no-break space. Type its spaces again.",
    "\N{LEFT DOUBLE QUOTATION MARK}": 'That line has curly quotes. Use straight quotes, as in "text".',
}


class Settings:
    """One table of a settings file.

    `name` is the table's dotted name with a final dot, or empty at the top. `source` is the text of a file that is
    not on this disk, such as the one on another branch.
    """

    def __init__(self, path: Path, values: dict[str, Any], name: str = "", source: str | None = None) -> None:
        self.path = path
        self.values = values
        self.name = name
        self.source = source

    def checked(self, types: Mapping[str, type]) -> "Settings":
        """Refuse a misspelt key or a value of the wrong type, rather than fall back to a default in silence."""
        for key, value in self.values.items():
            if key not in types:
                raise self.invalid(key, "is not a setting", suggestion(key, list(types)))
            wanted = types[key]
            is_whole_number_for_float = wanted is float and type(value) is int
            if type(value) is not wanted and not is_whole_number_for_float:
                raise self.invalid(key, f"must be {TYPE_NAMES[wanted]}", f"Write it as in: {key} = {EXAMPLES[wanted]}")
        return self

    def section(self, name: str, types: Mapping[str, type]) -> "Settings":
        """Return an inner table, checked against `types`. A missing table is empty."""
        values = self.values.get(name, {})
        if not isinstance(values, dict):
            raise self.invalid(name, "must be a table", f"Start it with [{self.name}{name}].")
        return Settings(self.path, values, f"{self.name}{name}.", self.source).checked(types)

    def texts(self, key: str) -> list[str]:
        """Return a setting that is a list of texts. A missing list is empty."""
        items: list[str] = self.values.get(key, [])
        if not all(isinstance(item, str) for item in items):
            raise self.invalid(key, "must be a list of texts in quotes", "Change its items.")
        return items

    def invalid(self, key: str, problem: str, hint: str) -> SegueError:
        """Build the error for a wrong setting, with its file and line."""
        return SegueError("invalid_settings", f"{self.path}:{self._line_of(key)}: {self.name}{key} {problem}.", hint)

    def _line_of(self, key: str) -> int:
        """Find the line on which `key` is set in this table.

        The parser keeps no positions. So ever longer starts of the file are parsed, until one of them has the key.
        """
        text = self.source or self.path.read_text(encoding="utf-8-sig")
        lines = text.split("\n")
        last_mention = 1
        for number, line in enumerate(lines, 1):
            mentions_key = key in line and not line.lstrip().startswith("#")
            may_end_list = "]" in line
            if mentions_key:
                last_mention = number
            if (mentions_key or may_end_list) and self._sets_key(lines[:number], key):
                break
        return last_mention

    def _sets_key(self, lines: list[str], key: str) -> bool:
        """Say whether these lines are valid TOML in which this table has `key`."""
        import tomllib

        try:
            table: Any = tomllib.loads("\n".join(lines) + "\n")
            for step in self.name.split(".")[:-1]:
                table = table[int(step) if step.isdecimal() else step]
            return key in table
        except (ValueError, LookupError, TypeError):
            return False


def user_settings() -> Settings:
    """Read the user's own config.toml."""
    return load(config_dir() / "config.toml").checked(USER_SECTIONS)


def project_settings(workcopy: WorkCopy) -> Settings:
    """Read a repository's segue.toml. A file from a newer Segue is refused."""
    settings = load(workcopy.settings_file())
    version = settings.values.get("version")
    if isinstance(version, int) and version > VERSION:
        raise settings.invalid("version", "is that of a newer Segue", "Upgrade Segue.")
    return settings.checked(PROJECT_SECTIONS)


def load(path: Path) -> Settings:
    """Read a TOML file, without checking its keys. A missing file is empty."""
    if not path.exists():
        return Settings(path, {})
    import tomllib

    text = ""
    try:
        text = path.read_text(encoding="utf-8-sig")
        values = tomllib.loads(text)
    except (OSError, ValueError) as error:
        message = f"Cannot read {path}: {cause(error)}"
        raise SegueError("invalid_settings", message, _syntax_hint(text, str(error))) from None
    return Settings(path, values)


def _syntax_hint(text: str, complaint: str) -> str:
    """Say how to fix a file. If the parser complains of a line that has a usual pasting mistake, name the mistake."""
    for number, line in enumerate(text.split("\n"), 1):
        if f"(at line {number}," not in complaint:
            continue
        for pasted, hint in PASTING_MISTAKES.items():
            if pasted in line:
                return hint
    return "Fix the file, and save it as TOML in UTF-8."
