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
    if not words and sys.stdin.isatty() and sys.stdout.isatty():
        from segue.picker.main import pick

        return pick()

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


if __name__ == "__main__":
    sys.exit(main())
