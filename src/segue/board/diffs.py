"""Lay out a change to a file as rows that a template can draw. The text must already be redacted."""

import difflib
from typing import NamedTuple

from markupsafe import Markup, escape

from segue.board.markup import highlighted_lines, lexer_for_file
from segue.core.terminal import inert

MAX_ROWS = 1500  # of one file
MAX_COMPARED_LINES = 1000  # comparing takes quadratic time, so longer texts are shown as replaced whole
CONTEXT_LINES = 3
KINDS = {"+": "added", "-": "removed", "@": "gap"}
PATCH_HEADINGS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ")


class Row(NamedTuple):
    """One line of a diff. `kind` is added, removed, same or gap."""

    kind: str
    html: Markup


class Diff(NamedTuple):
    """The change to one file. `hidden` counts the rows past the limit."""

    path: str
    rows: list[Row]
    added: int
    removed: int
    hidden: int


def of_replacement(path: str, old: str, new: str) -> Diff:
    """Return the diff of an edit that replaces one text with another."""
    old_lines = old.splitlines()
    new_lines = new.splitlines()
    if max(len(old_lines), len(new_lines)) > MAX_COMPARED_LINES:
        return _diff(path, [f"-{line}" for line in old_lines] + [f"+{line}" for line in new_lines])
    lines = list(difflib.unified_diff(old_lines, new_lines, n=CONTEXT_LINES, lineterm=""))
    # The headers go, and so do the hunks' line numbers, which count from the edit and not from the file's start.
    return _diff(path, ["@@" if line.startswith("@@") else line for line in lines[3:]])


def of_agent_patch(patch: str) -> list[Diff]:
    """Return the diffs in a patch of the `*** Begin Patch` format."""
    files: list[tuple[str, list[str]]] = []
    for line in patch.strip().split("\n"):
        if line.startswith(PATCH_HEADINGS):
            heading, _, path = line.partition(": ")
            files.append((path.strip(), ["@@ The file is deleted"] if "Delete" in heading else []))
        elif files and line.startswith("*** Move to: "):
            files[-1][1].append(f"@@ {line.removeprefix('*** ')}")
        elif files and not line.startswith("***"):
            files[-1][1].append(line)
    return [_diff(path, lines[1:] if lines[:1] == ["@@"] else lines) for path, lines in files]


def of_git_patch(patch: str) -> list[Diff]:
    """Return the diffs in a patch that git wrote with --no-prefix."""
    diffs = []
    for section in f"\n{patch}".split("\ndiff --git ")[1:]:
        header, marker, hunks = section.partition("\n@@")
        both_paths, *facts = header.split("\n")
        paths = [fact[4:].strip() for fact in facts if fact.startswith(("--- ", "+++ ")) and fact[4:] != "/dev/null"]
        if marker:
            lines = [line for line in f"@@{hunks}".split("\n") if not line.startswith("\\")]
        else:  # a rename, a new mode or a binary file
            lines = [f"@@ {fact}" for fact in facts if not fact.startswith("index ")]
        diffs.append(_diff(paths[-1] if paths else both_paths, lines))
    return diffs


def _diff(path: str, lines: list[str]) -> Diff:
    """Lay out lines that each begin with +, -, @@ or a space."""
    shown = [inert(line) for line in lines[:MAX_ROWS]]
    lexer = lexer_for_file(path)
    # Each side is highlighted alone, so that a string which both sides open does not seem closed.
    old_side = iter(highlighted_lines([line[1:] for line in shown if not line.startswith(("+", "@"))], lexer))
    new_side = iter(highlighted_lines([line[1:] for line in shown if not line.startswith(("-", "@"))], lexer))

    rows = []
    for line in shown:
        kind = KINDS.get(line[:1], "same")
        if kind == "gap":
            html = escape(line.removeprefix("@@").strip())
        elif kind == "removed":
            html = next(old_side)
        else:
            html = next(new_side)
        if kind == "same":
            next(old_side)
        rows.append(Row(kind, html))
    added = sum(line.startswith("+") for line in lines)
    removed = sum(line.startswith("-") for line in lines)
    return Diff(path, rows, added, removed, hidden=len(lines) - len(shown))
