"""Lay out `--help`. Imported only when help is asked for.

argparse's own layout differs between Python versions, and docs/commands.md has to be the same on all of them.
"""

import argparse
import inspect
import shutil
import textwrap

from segue.cli.catalog import GROUPS, module_of

MIN_WIDTH = 40
MAX_WIDTH = 100  # longer lines are hard to read
MAX_NAME_WIDTH = 24  # a longer name gets a line to itself
INDENT = "  "

EXAMPLES = {
    "segue to codex": "Continue this folder's newest conversation in Codex",
    "segue search rate limiter": "Find a conversation in any tool",
    'segue run "Add CSV export"': "Have one agent build a task, and another review it",
}

Row = tuple[str, str]  # a name and its explanation


def overview(width: int | None = None) -> str:
    """Return the text of `segue --help`. The default width is the terminal's."""
    width = width or _terminal_width()
    purpose = "Stop in one coding agent and continue in another, with the whole conversation."
    more = (
        "With no command, in a terminal, segue opens a picker that searches as you type. "
        "The picker takes the filters of segue list, as in segue --here --branch main. "
        "Run segue COMMAND --help for a command's details, or segue --version for the version."
    )
    name_width = max(len(name) for group in GROUPS.values() for name in group)
    sections = ["usage: segue COMMAND [--json] ...", _wrap(purpose, width)]
    for title, commands in GROUPS.items():
        sections.append(_table(title, list(commands.items()), name_width, width))
    sections.append(_wrap(more, width))
    sections.append(_examples(EXAMPLES, width))
    return "\n\n".join(sections)


def command_help(parser: argparse.ArgumentParser, width: int | None = None) -> str:
    """Return the help of a command or an action. The default width is the terminal's."""
    width = width or _terminal_width()
    sections = [_wrap(_usage(parser), width, first="usage: ", rest=" " * len("usage: "))]
    for paragraph in inspect.cleandoc(parser.description or "").split("\n\n"):
        is_preformatted = paragraph.startswith(" ")
        sections.append(paragraph if is_preformatted else _wrap(paragraph, width))

    tables = _argument_tables(parser)
    name_lengths = [len(name) for rows in tables.values() for name, _ in rows]
    name_width = max(length for length in name_lengths if length <= min(MAX_NAME_WIDTH, width // 3))
    for title, rows in tables.items():
        if rows:
            sections.append(_table(title, rows, name_width, width))

    for group in parser._mutually_exclusive_groups:
        names = [_short_name(argument) for argument in group._group_actions]
        if len(names) > 1:
            amount = "exactly" if group.required else "at most"
            sections.append(_wrap(f"Give {amount} one of: {', '.join(names)}.", width))
    sections.append(_examples(examples_of(parser), width))
    return "\n\n".join(sections)


def examples_of(parser: argparse.ArgumentParser) -> dict[str, str]:
    """Return those of a command's `EXAMPLES` that use this parser."""
    command = parser.prog.split()[1]
    examples: dict[str, str] = module_of(command).EXAMPLES
    return {line: purpose for line, purpose in examples.items() if f"{line} ".startswith(f"{parser.prog} ")}


def _terminal_width() -> int:
    """Return the width to fill: COLUMNS if it is set, or else the terminal's, within readable limits."""
    return max(MIN_WIDTH, min(shutil.get_terminal_size().columns, MAX_WIDTH))


def _usage(parser: argparse.ArgumentParser) -> str:
    """Return the command with its positional arguments and required flags."""
    words = [parser.prog]
    for argument in parser._actions:
        if argument.option_strings:
            if argument.required:
                words.append(_full_name(argument))
        elif argument.nargs == "?":
            words.append(f"[{argument.metavar}]")
        elif argument.nargs == "*":
            words.append(f"[{argument.metavar} ...]")
        else:
            words.append(str(argument.metavar))
    return " ".join([*words, "[OPTIONS]"])


def _argument_tables(parser: argparse.ArgumentParser) -> dict[str, list[Row]]:
    """Sort a parser's arguments under the headings of the help."""
    tables: dict[str, list[Row]] = {"Actions": [], "Arguments": [], "Options": []}
    for argument in parser._actions:
        if isinstance(argument, argparse._SubParsersAction):
            tables["Actions"] += [(action.dest, action.help or "") for action in argument._choices_actions]
        elif argument.help != argparse.SUPPRESS and argument.dest != "help":
            heading = "Options" if argument.option_strings else "Arguments"
            tables[heading].append((_full_name(argument), argument.help or ""))
    tables["Options"].append(("-h, --help", "show this help"))
    return tables


def _short_name(argument: argparse.Action) -> str:
    return argument.option_strings[-1] if argument.option_strings else str(argument.metavar)


def _full_name(argument: argparse.Action) -> str:
    """Return an argument's spellings and its value, such as `-m, --message TEXT`."""
    flags = ", ".join(argument.option_strings)
    if not flags:
        return str(argument.metavar)
    if argument.nargs == 0:
        return flags
    if argument.nargs == "?":
        return f"{flags} [{argument.metavar}]"
    if argument.nargs in ("+", "*"):
        return f"{flags} {argument.metavar} ..."
    return f"{flags} {argument.metavar}"


def _table(title: str, rows: list[Row], name_width: int, width: int) -> str:
    """Lay out names and their explanations in two columns."""
    margin = INDENT + " " * name_width + INDENT
    lines = [f"{title}:"]
    for name, explanation in rows:
        if len(name) > name_width:
            lines.append(INDENT + name)
            lines.append(_wrap(explanation, width, first=margin, rest=margin))
        else:
            lines.append(_wrap(explanation, width, first=(INDENT + name).ljust(len(margin)), rest=margin))
    return "\n".join(lines)


def _examples(examples: dict[str, str], width: int) -> str:
    """Lay out examples. A command line is never wrapped, so that it can be pasted."""
    comment = f"{INDENT}# "
    lines = ["Examples:"]
    for command_line, purpose in examples.items():
        lines.append(_wrap(purpose, width, first=comment, rest=comment))
        lines.append(INDENT + command_line)
    return "\n".join(lines)


def _wrap(text: str, width: int, first: str = "", rest: str = "") -> str:
    """Wrap text without splitting a flag or a path. `first` and `rest` begin the first and the later lines."""
    return textwrap.fill(
        text, width, initial_indent=first, subsequent_indent=rest, break_long_words=False, break_on_hyphens=False
    )
