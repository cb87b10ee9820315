"""Settings from the `## Session Config` section of CLAUDE.md or AGENTS.md, as people really type it."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from segue.core.errors import SegueError

FILES = ("CLAUDE.md", "AGENTS.md")
KEYS = ("test-command", "lint-command", "typecheck-command", "participants", "lease-hours", "agent-mapping")
TITLES = ("sessionconfig", "sessionconfiguration")
COMMENT = re.compile(r"`[^`\n]*`|<!--.*?(?:(-->)|\Z)", re.DOTALL)
BULLET = re.compile(r"\s*(?:(?:[-*+•–]|\d+[.)])\s+)?")
PAIR = re.compile(r"[*_`]*([A-Za-z][\w -]{0,40}?)[*_`]* ?[:：=](?:\*\*|__)?(.*)")
QUOTES = {'"': '"', "'": "'", "`": "`", "“": "”", "‘": "’"}
MARKUP = " *" + "".join([*QUOTES, *QUOTES.values()])
UNSET = ("", "none", "null", "skip")
MAX_SIZE = 5 << 20
MULTILINE_MARKS = ("|", ">", "|-", ">-")  # YAML's
MIN_SIMILARITY = 0.85
MAX_LENGTH_DIFFERENCE = 2

Line = tuple[int, str]  # its number and its text


class Value(NamedTuple):
    """A setting's value, and where it was written. `text` is empty for a setting that is turned off."""

    text: str
    path: Path
    line: int

    def invalid(self, problem: str, hint: str | None) -> SegueError:
        """Return an error that names this file and line."""
        return SegueError("invalid_settings", f"{self.path}:{self.line}: {problem}", hint)


def session_config(root: Path) -> dict[str, Value]:
    """Read the settings in the Markdown files. The first file wins, key by key, and unknown keys are skipped."""
    values: dict[str, Value] = {}
    for path in (root / name for name in FILES if (root / name).is_file()):
        if path.stat().st_size > MAX_SIZE:
            raise Value("", path, 1).invalid("it is over 5 MiB.", "Shorten it.")
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        lines = list(_section_lines(text.replace("\0", "")))
        if lines and "\0" in text:
            raise Value("", path, 1).invalid("it is not UTF-8 text.", "Save it as UTF-8.")
        values = _values(lines, path) | values
    return values


def agent_mapping(root: Path) -> dict[str, str]:
    """Return the agent definition's name for each kind of work, from a line such as `agent-mapping: {test: tester}`.

    A plugin's name before the agent's, as in `plugin:tester`, is dropped.
    """
    value = session_config(root).get("agent-mapping")
    mapping = {}
    for entry in value.text.strip("{} ").split(",") if value else []:
        kind, _, agent = entry.partition(":")
        name = agent.rpartition(":")[2].strip(MARKUP)
        if name:
            mapping[kind.strip(MARKUP).lower()] = name
    return mapping


def _section_lines(text: str) -> Iterator[Line]:
    """Yield the section's non-empty lines. Fenced lines are indented, as they belong to the line above the fence."""
    section_level = 0  # 0 while outside the section
    is_fenced = False
    for number, (line, below) in enumerate(pairwise([*_plain_lines(text), ""]), start=1):
        if line.lstrip().startswith(("```", "~~~")):
            is_fenced = not is_fenced
            continue
        heading = None if is_fenced else _heading(line, below)
        if heading:
            level, title = heading
            if _is_near(title, *TITLES):
                section_level = level
                continue
            is_comment = line.startswith("# ") and below  # a `# ` line with text right below it is no heading
            if level <= section_level and not is_comment:
                section_level = 0
        if section_level and line:
            yield number, f"    {line}" if is_fenced else line


def _plain_lines(text: str) -> list[str]:
    """Split the text into lines, without HTML comments and invisible characters. Line numbers stay the same."""

    def blank_comment(found: re.Match[str]) -> str:
        is_closed_comment = found[1]  # otherwise it is a code span, or a comment that never ends
        return "\n" * found[0].count("\n") if is_closed_comment else found[0]

    text = COMMENT.sub(blank_comment, text)
    text = re.sub("[\u200b\ufeff]", "", text).replace("\xa0", " ")
    return [line.rstrip().expandtabs(4) for line in text.split("\n")]


def _heading(line: str, below: str) -> tuple[int, str] | None:
    """If the line is a heading, return its level and its title, without any remark after the title."""
    if found := re.match(r" {0,3}(#{1,6})([^#(:–—]*)", line):
        return len(found[1]), found[2].partition(" - ")[0]
    is_underlined = re.fullmatch("-{3,}|={3,}", below) and re.fullmatch(r"\w[\w ]*", line)
    return (1 if "=" in below else 2, line) if is_underlined else None


def _values(lines: list[Line], path: Path) -> dict[str, Value]:
    """Read the settings from a section's lines.

    If a key repeats, the least indented wins, since another tool's block may have the same keys. Then the last wins.
    """
    values: dict[str, Value] = {}
    depths: dict[str, int] = {}
    without_colon: dict[str, Value] = {}
    remaining = deque(lines)
    while remaining:
        number, line = remaining.popleft()
        place = Value(text="", path=path, line=number)
        typed_key, typed_value = _pair(line) or ("", "")
        key = _known_key(typed_key, place)
        if not key:
            first_word = _unbulleted(line).partition(" ")[0].strip("*")
            if first_word in KEYS and "-" in first_word:  # "participants" alone may just start a sentence
                without_colon[first_word] = place
            continue

        text = _cleaned(typed_value)
        is_bare = not text and not typed_value.strip().startswith(tuple(QUOTES))
        items = _take_items(key, line, remaining, place) if is_bare else []
        text = text or ", ".join(items)
        is_multiline = len(items) > 1 or text in MULTILINE_MARKS or text.endswith("\\")
        if key.endswith("-command") and is_multiline:
            raise place.invalid(f"{key} must be on one line.", "Join the commands with &&.")

        depth = _indent(line)
        if depth <= depths.get(key, depth):
            values[key] = place._replace(text="" if text.lower() in UNSET else text)
            depths[key] = depth

    unread = without_colon.keys() - values.keys()
    if unread:
        key = min(unread)
        raise without_colon[key].invalid(f"{key} has no colon after it.", f"Write {key}: VALUE")
    return values


def _take_items(key: str, key_line: str, remaining: deque[Line], place: Value) -> list[str]:
    """Remove and return the lines under a key that has no value on its own line."""
    items: list[str] = []
    while remaining:
        _, line = remaining[0]
        if not _is_under(line, key_line, is_list=key == "participants"):
            # Loose text right after the key may have been meant as its value, so it is not skipped in silence.
            is_loose_text = re.search(r"^[^#]*\w", line) and not _pair(line)
            if is_loose_text and not items:
                raise place.invalid(f"{key} has no value.", "Put it on the same line, or write none.")
            break
        items.append(_cleaned(_unbulleted(line)))
        remaining.popleft()
    return items


def _pair(line: str) -> tuple[str, str] | None:
    """Return the key and the value of a `key: value` line or of a table's row, or None for any other line."""
    if line.lstrip().startswith("|"):
        cells = re.split(r"(?<!\\)\|", line.strip().strip("|"))
        return (cells[0].strip(" *_`"), cells[1].replace("\\|", "|")) if len(cells) > 1 else None
    text = _unbulleted(line)
    found = PAIR.fullmatch(text[1:-1] if re.fullmatch("`[^`]+`", text) else text)
    return (found[1], found[2]) if found else None


def _known_key(key: str, place: Value) -> str | None:
    """Return the setting that `key` names, whatever its case and separators. A near miss raises an error."""
    for known in KEYS:
        typed = _letters(key)
        meant = _letters(known)
        if typed == meant:
            return known
        typed = typed.replace("cmd", "command")
        if typed.endswith("command"):  # the shared ending would make init-command look like lint-command
            typed = typed.removesuffix("command")
            meant = meant.removesuffix("command")
        if _is_near(typed, meant) and known != "agent-mapping":  # other tools have settings that look like it
            raise place.invalid(f"{key} is not a setting.", f"Did you mean {known}?")
    return None


def _is_near(text: str, *targets: str) -> bool:
    """Say whether the text is one of the targets, give or take a typing mistake."""
    from difflib import SequenceMatcher

    typed = _letters(text)
    for target in targets:
        if abs(len(typed) - len(target)) > MAX_LENGTH_DIFFERENCE:
            continue
        has_same_letters = sorted(typed) == sorted(target)
        if has_same_letters or SequenceMatcher(None, typed, target).ratio() >= MIN_SIMILARITY:
            return True
    return False


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def _cleaned(value: str) -> str:
    """Return a value without its comment, and without the quotes or backticks around the whole of it."""
    value = re.sub(r"""("[^"]*"|'[^']*'|`[^`]*`|“[^”]*”)|(?:^|\s)#.*""", lambda found: found[1] or "", value).strip()
    if span := re.fullmatch(r"(`[^`]+`)\s*(?:\(.*\)|[-–—] .*|[.,;])", value):  # code, then a remark
        value = span[1]
    if marked := re.fullmatch(r"(\*\*|``)(.+)\1", value):
        value = marked[2].strip()
    while len(value) > 1 and QUOTES.get(value[0]) == value[-1] and value[-1] not in value[1:-1]:
        value = value[1:-1].strip()
    return value


def _is_under(line: str, parent: str, is_list: bool) -> bool:
    """Say whether a line belongs to the key in `parent`. A list's items may stand level with the key, as in YAML."""
    is_item = is_list and line.lstrip().startswith("- ") and not _pair(line)
    return is_item or _indent(line) > _indent(parent)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _unbulleted(line: str) -> str:
    return BULLET.sub("", line, count=1)
