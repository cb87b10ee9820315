"""Parse the flags of the picker, as in `segue --branch main`. They are the filters of `segue list`."""

import argparse

from segue.cli import options
from segue.cli.parser import Parser, flags_of, parse_arguments


def is_picker_flag(word: str) -> bool:
    """Say whether a command line that starts with this word opens the picker."""
    flag, _, _ = word.partition("=")
    return flag in flags_of(_parser())


def parse_picker_flags(words: list[str]) -> argparse.Namespace:
    """Parse the command line. Raises `usage`."""
    return parse_arguments(_parser(), words)


def _parser() -> Parser:
    parser = Parser(prog="segue", add_help=False)
    options.add_filters(parser)
    options.add_dates(parser)
    return parser
