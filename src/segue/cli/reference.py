"""Generate docs/commands.md from the commands' own help. `scripts/reference` runs this module."""

from segue.cli.catalog import GROUPS
from segue.cli.help import MAX_WIDTH, command_help
from segue.cli.parser import parser_of, with_action_parsers

INTRODUCTION = """\
# Commands

This page has the `--help` of every command. `scripts/reference` generates it, so edit the command and not the page.

- A command exits 0 on success, 1 on failure and 2 on bad usage. [The API page](api.md) describes `--json`.
- A mistyped command, action or flag gets a suggestion. `segue migrate` is another name for `segue copy`.
- An unexpected error has the code `internal_error`. Its traceback replaces `crash.log` in Segue's state folder
  (`~/.local/state/segue` on Linux). Only you can read that file, and secrets in it are redacted."""


def reference_page() -> str:
    """Return the page. It does not depend on the terminal or on the version of Python."""
    blocks = [INTRODUCTION]
    for title, commands in GROUPS.items():
        blocks.append(f"## {title}")
        for name in commands:
            for parser in with_action_parsers(parser_of(name)):
                level = "###" if parser.prog == f"segue {name}" else "####"
                blocks.append(f"{level} {parser.prog}")
                blocks.append(f"```text\n{command_help(parser, MAX_WIDTH)}\n```")
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    print(reference_page(), end="")
