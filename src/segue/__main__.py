"""The `segue` program. It starts the picker, a hook, the MCP server or a command, and imports only that one."""

import gc
import sys

from segue.cli.streams import guarded_streams

# Importing and reading make many objects and almost no reference cycles, so collecting often is wasted time.
OBJECTS_BETWEEN_COLLECTIONS = 200_000


def main() -> int:
    """Run what the command line asks for, and return the exit status."""
    with guarded_streams():
        return _run(sys.argv[1:])


def _run(words: list[str]) -> int:
    if _opens_picker(words):
        return _pick(words)

    name = words[0] if words else None
    wants_help = "-h" in words or "--help" in words
    if name == "hook" and not wants_help:
        from segue.cli.hook import answer

        return answer(words[1:])
    if name == "mcp" and not wants_help:
        from segue.mcp_server.server import serve

        return serve(words[1:])

    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    from segue.cli.main import main as run_command

    status = run_command()
    gc.freeze()  # otherwise Python searches every object for cycles once more as it exits
    return status


def _opens_picker(words: list[str]) -> bool:
    """Say whether this is a terminal, and the command line is empty or starts with one of the picker's flags."""
    if words and not words[0].startswith("--"):
        return False
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        return False
    from segue.cli.picker_flags import is_picker_flag

    return not words or is_picker_flag(words[0])


def _pick(words: list[str]) -> int:
    from segue.cli import options, output
    from segue.cli.main import report_failure
    from segue.cli.picker_flags import parse_picker_flags
    from segue.core.errors import SegueError
    from segue.history.filters import checked_filters
    from segue.picker.main import pick

    try:
        args = parse_picker_flags(words)
        typed_filters = options.filters_in(args)
        without = typed_filters.pop("without")
        filters = checked_filters(**typed_filters)
    except SegueError as error:
        return report_failure(error, as_json=False)
    with output.progress("Reading") as advance:
        return pick(filters, without, args.dates, advance)


if __name__ == "__main__":
    sys.exit(main())
