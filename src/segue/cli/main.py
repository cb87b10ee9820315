"""Run one command, and turn its result or its failure into output and an exit status."""

import sys

from segue.cli import output
from segue.cli.catalog import ALIASES, COMMANDS, OWN_PROTOCOL, module_of
from segue.cli.parser import parse_arguments, parser_of
from segue.core.errors import SegueError
from segue.core.leftovers import clear_leftovers

EXIT_FAILURE = 1
EXIT_USAGE = 2


def main(argv: list[str] | None = None) -> int:
    """Run the command in `argv` (by default the program's arguments), and return the exit status."""
    words = sys.argv[1:] if argv is None else argv
    as_json = _asks_for_json(words)
    output.prepare_streams()
    clear_leftovers()
    try:
        result = _run(words)
        output.show(result, as_json)
        return result.status
    except SegueError as error:
        return report_failure(error, as_json)
    except KeyboardInterrupt:
        return output.EXIT_INTERRUPTED
    except BrokenPipeError:  # the reader left, as in `segue show | head`
        return 0
    except Exception as error:
        from segue.commands.crash_report import explain_failure

        output.show_error(explain_failure(error), as_json)
        return EXIT_FAILURE


def report_failure(error: SegueError, as_json: bool) -> int:
    """Print an expected failure, and return its exit status."""
    output.show_error(error, as_json)
    return EXIT_USAGE if error.code == "usage" else EXIT_FAILURE


def _asks_for_json(words: list[str]) -> bool:
    """Look for --json without parsing, so that a usage error can be reported as JSON too."""
    if "--" in words:
        words = words[: words.index("--")]
    return "--json" in words


def _run(words: list[str]) -> output.Result:
    """Find the command that `words` name, and run it."""
    name, *arguments = _command_first(words)
    name = ALIASES.get(name, name)
    if name in ("-h", "--help", "help"):
        from segue.cli.help import overview

        return output.Result(COMMANDS, [overview()])
    if name == "--version":
        from importlib.metadata import version

        installed = version("segue")
        return output.Result({"version": installed}, [f"segue {installed}"])
    if name in OWN_PROTOCOL and "--json" in arguments:
        raise SegueError("usage", f"{name} speaks its own protocol.", "Leave out --json.")
    if name not in COMMANDS and _is_tool(name):  # `segue claude` is `segue open claude`
        name, arguments = "open", [name, *arguments]
    if name not in COMMANDS:
        from segue.cli.suggestions import command_hint

        raise SegueError("usage", f"{name} is not a command.", command_hint(name))

    args = parse_arguments(parser_of(name), arguments)
    result: output.Result = module_of(name).run(args)
    return result


def _is_tool(word: str) -> bool:
    """Say whether a word names a tool, or a profile such as `claude:work`."""
    from segue.tools.registry import ENTRIES
    from segue.tools.tool import base_name

    name = base_name(word.lower())
    return any(name in (entry.name, *entry.aliases) for entry in ENTRIES)


def _command_first(words: list[str]) -> list[str]:
    """Rewrite `--json list` as `list --json`, `help list` as `list --help`, and no words as `--help`."""
    if words in ([], ["--json"]):
        return ["--help"]
    if words[0] == "--json":
        words = [words[1], "--json", *words[2:]]
    if words[0] == "help" and len(words) > 1 and not words[1].startswith("-"):
        words = [*words[1:], "--help"]
    return words
