"""Build a command's parser, and parse its arguments. Bad usage raises a SegueError that suggests a fix."""

import argparse
import re
from functools import partial
from typing import Any, NoReturn

from segue.cli.catalog import OWN_PROTOCOL, module_of
from segue.cli.output import add_json_flag
from segue.core.errors import SegueError

# The argparse errors that quote nothing that was typed.
QUOTES_NOTHING = (
    r"the following arguments are required: .*|argument \S+: (expected one|not allowed with) argument( \S+)?"
)


class Parser(argparse.ArgumentParser):
    """A parser with Segue's help and errors. The parsers of a command's actions are of the same class."""

    def __init__(self, **settings: Any) -> None:
        # argparse builds a formatter for every argument, and one without a width imports shutil.
        # This width is never seen, because help.py lays out the help.
        formatter = partial(argparse.HelpFormatter, width=80)
        # An abbreviated flag that works today would break when a later flag begins with the same letters.
        super().__init__(formatter_class=formatter, allow_abbrev=False, **settings)

    def format_help(self) -> str:
        """Return the help, fitted to the terminal."""
        from segue.cli.help import command_help

        return command_help(self) + "\n"

    def error(self, message: str) -> NoReturn:
        """Raise a usage error, where argparse would print and exit."""
        raise self.usage_error(message)

    def usage_error(self, message: str, meant: str | None = None) -> SegueError:
        """Return the error for bad usage. `meant` is the flag or the choice that the person probably meant."""
        hint = f"Run {self.prog} --help."
        if meant:
            hint = f"Did you mean {meant}? {hint}"
        return SegueError("usage", message, hint)

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        """Refuse a value that is not among an argument's choices. This replaces argparse's check, to add a guess."""
        if action.choices is None or value in action.choices:
            return
        from segue.cli.suggestions import closest

        choices = list(action.choices)
        name = "/".join(action.option_strings) or action.metavar
        raise self.usage_error(f"argument {name}: {value} is not one of {', '.join(choices)}", closest(value, choices))


class DiscreetParser(Parser):
    """A parser whose errors never repeat what was typed. A command asks for it with `PRIVATE_ARGUMENTS = True`."""

    def usage_error(self, message: str, meant: str | None = None) -> SegueError:
        """Return a usage error that names at most the argument at fault."""
        if re.fullmatch(QUOTES_NOTHING, message):
            return super().usage_error(message, meant)
        argument = re.match(r"argument (\S+): ", message)
        if argument:
            return super().usage_error(f"{argument[1]} cannot take that value.", meant)
        return super().usage_error("There is an unknown flag, or a word too many.", meant)


def parser_of(name: str) -> Parser:
    """Build the parser of the command `name`."""
    module = module_of(name)
    parser_class = DiscreetParser if getattr(module, "PRIVATE_ARGUMENTS", False) else Parser
    parser = parser_class(prog=f"segue {name}", description=module.__doc__)
    module.configure(parser)
    if name not in OWN_PROTOCOL:
        add_json_flag(parser)
    return parser


def parse_arguments(parser: Parser, words: list[str]) -> argparse.Namespace:
    """Parse the words that follow a command's name."""
    tool_flags = None
    if parser.get_default("tool_flags") is not None:
        words, tool_flags = _without_tool_flags(words)
    # Intermixed parsing hides which arguments are optional, so help must not be printed from inside it.
    wants_help = "-h" in words or "--help" in words
    if tool_flags is not None and not wants_help:
        args, unknown = parser.parse_known_intermixed_args(words)  # an optional argument may follow a flag
    else:
        args, unknown = parser.parse_known_args(words)
    if tool_flags:
        args.tool_flags = tool_flags
    if not unknown:
        return args

    # A search query may look like a flag (`segue search --force`), or continue after one.
    if hasattr(args, "query"):
        has_unknown_flag = any(word.startswith("--") for word in unknown)
        if not (args.query and has_unknown_flag):
            args.query += unknown
            return args

    from segue.cli.suggestions import closest_flag

    chosen, _ = innermost_parser(parser, [word for word in words if word != "--json"])
    message = f"unrecognized arguments: {' '.join(unknown)}"
    meant = closest_flag(unknown, list(flags_of(chosen)))
    if tool_flags is not None and not meant:
        hint = f"Put a tool's own flags after --, and a prompt in quotes. Run {chosen.prog} --help."
        raise SegueError("usage", message, hint)
    raise chosen.usage_error(message, meant)


def _without_tool_flags(words: list[str]) -> tuple[list[str], list[str]]:
    """Split a command line into Segue's own words, and the flags after `--` that are for the tool that it opens."""
    if "--" not in words:
        return words, []
    position = words.index("--")
    after = words[position + 1 :]
    if after and not after[0].startswith("-"):  # these are plain arguments, as in `segue to -- codex`
        return words, []
    return words[:position], after


def flags_of(parser: Parser) -> dict[str, argparse.Action]:
    """Return a parser's flags, under each of their spellings."""
    return {flag: action for action in parser._actions for flag in action.option_strings}


def action_parsers(parser: Parser) -> dict[str, Parser]:
    """Return the parsers of a command's actions by name, such as `new` and `check` for `plan`."""
    for argument in parser._actions:
        if isinstance(argument, argparse._SubParsersAction):
            return argument.choices
    return {}


def innermost_parser(parser: Parser, words: list[str]) -> tuple[Parser, list[str]]:
    """Follow the actions that `words` begin with. Return the last action's parser and the remaining words."""
    while words and words[0] in action_parsers(parser):
        parser = action_parsers(parser)[words[0]]
        words = words[1:]
    return parser, words


def with_action_parsers(parser: Parser) -> list[Parser]:
    """Return `parser` and the parsers of all the actions under it, in the order of the help."""
    parsers = [parser]
    for action_parser in action_parsers(parser).values():
        parsers += with_action_parsers(action_parser)
    return parsers
