"""Everything that a command prints passes through here, so that no control sequence reaches the terminal."""

import argparse
import io
import sys
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import NamedTuple

from segue.cli.columns import fitted, width_of
from segue.core.errors import SegueError
from segue.core.serialize import json_pieces, to_json
from segue.core.terminal import inert, one_line

EXIT_INTERRUPTED = 130  # what a shell reports after Ctrl-C
MAX_REDRAWS = 100  # of one progress bar
COMMIT_LENGTH = 10  # characters shown of a commit's id


class Result(NamedTuple):
    """What a command produced: `data` for --json, `lines` and `warnings` for a person, and the exit `status`.

    The output is written inside `delivery`, which so learns whether the writing succeeded. In a terminal, the
    lines go to the pager if `is_paged` is set.
    """

    data: object
    lines: Iterable[str]
    warnings: Iterable[str] = ()
    status: int = 0
    delivery: AbstractContextManager[object] = nullcontext()
    is_paged: bool = False


def add_json_flag(parser: argparse.ArgumentParser, default: object = False) -> None:
    """Add --json to a command or an action."""
    summary = 'print one line of JSON: {"data": ...} or {"error": ...}'
    parser.add_argument("--json", action="store_true", default=default, help=summary)


def prepare_streams() -> None:
    """Make stdout and stderr write UTF-8, whatever the locale."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")


def show(result: Result, as_json: bool) -> None:
    """Print a result as JSON, or else its lines on stdout and its warnings on stderr."""
    with result.delivery:
        if as_json:
            sys.stdout.writelines(json_pieces({"data": result.data}))
            sys.stdout.write("\n")
        elif result.is_paged and sys.stdout.isatty():
            from segue.cli.pager import page

            page(inert(line) + "\n" for line in result.lines)
        else:
            sys.stdout.writelines(inert(line) + "\n" for line in result.lines)
        sys.stdout.flush()
    if not as_json:
        for warning in result.warnings:
            _tell(f"warning: {one_line(warning)}")


def error_envelope(error: SegueError) -> dict[str, object]:
    """Return an error in the form that --json prints."""
    return {"error": {"code": error.code, "message": error.message, "hint": error.hint}}


def show_error(error: SegueError, as_json: bool) -> None:
    """Print an error as JSON on stdout, or else as text on stderr. Text is also the way out if stdout fails."""
    if as_json:
        with suppress(OSError):
            print(to_json(error_envelope(error)), flush=True)
            return
    _tell(inert(f"segue: {error.message}"))
    if error.hint:
        _tell(inert(error.hint))


def _tell(line: str) -> None:
    """Print a line on stderr. If stderr is broken, there is nowhere left to say so."""
    with suppress(OSError):
        print(line, file=sys.stderr)


def can_prompt(args: argparse.Namespace) -> bool:
    """Say whether a person is there to answer a question. Nothing prompts under --json."""
    return not args.json and sys.stdin.isatty()


def table(rows: Sequence[Sequence[str]], right_aligned: Container[int] = ()) -> Iterator[str]:
    """Yield the rows with their columns aligned. In a terminal, a row that is too long is cut."""
    clean_rows = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(width_of, column)) for column in zip(*clean_rows, strict=True)]
    for row in clean_rows:
        padded = []
        for column, cell in enumerate(row):
            padding = " " * (widths[column] - width_of(cell))
            padded.append(padding + cell if column in right_aligned else cell + padding)
        yield fitted("  ".join(padded).rstrip())


def bar(share: float, width: int) -> str:
    """Draw a share between 0 and 1 as up to `width` blocks. Any share above 0 gets a block."""
    if share <= 0:
        return ""
    return "█" * max(round(min(share, 1) * width), 1)


def indented(text: str, margin: str) -> list[str]:
    """Split text into lines, each beginning with `margin`."""
    return [margin + line for line in text.splitlines()]


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function `advance(done, total)` that draws a bar on stderr, if stderr is a terminal."""
    bar = None

    def advance(done: int, total: int) -> None:
        nonlocal bar
        if not bar and done < total and sys.stderr.isatty():
            # Rich is slow to import, so it is loaded only once there is something to show.
            from rich.console import Console
            from rich.progress import Progress

            bar = Progress(console=Console(stderr=True), transient=True, auto_refresh=False)
            bar.add_task(label)
            bar.start()
        if bar:
            redraw_every = total // MAX_REDRAWS + 1
            bar.update(bar.task_ids[0], completed=done, total=total, refresh=done % redraw_every == 0)
            if done == total:  # clear the bar now, because a question may follow
                bar.stop()
                bar = None  # so that a further piece of work gets a new bar

    try:
        yield advance
    finally:
        if bar:
            bar.stop()
