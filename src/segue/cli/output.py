"""Everything that a command prints passes through here."""

import argparse
import io
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.serialize import to_json
from segue.core.terminal import inert, one_line


class Result(NamedTuple):
    """`data` is for `--json`; `lines` and `warnings` are for a person."""

    data: object
    lines: Iterable[str]
    warnings: Iterable[str] = ()
    status: int = 0


def add_json_flag(parser: argparse.ArgumentParser, default: object = False) -> None:
    parser.add_argument(
        "--json", action="store_true", default=default, help='print one line: {"data": ...} or {"error": ...}'
    )


def prepare_streams() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")


def show(result: Result, as_json: bool) -> None:
    if as_json:
        print(to_json({"data": result.data}), flush=True)
        return
    sys.stdout.writelines(inert(line) + "\n" for line in result.lines)
    sys.stdout.flush()
    for warning in result.warnings:
        print(f"warning: {one_line(warning)}", file=sys.stderr)


def show_error(error: SegueError, as_json: bool) -> None:
    if as_json:
        print(to_json({"error": {"code": error.code, "message": error.message, "hint": error.hint}}))
    else:
        print(inert(f"segue: {error.message}" + (f"\n{error.hint}" if error.hint else "")), file=sys.stderr)


def table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Aligned columns. In a terminal the last one is cut to fit."""
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        yield fitted("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def fitted(line: str) -> str:
    if not sys.stdout.isatty():
        return line
    import os

    width = os.get_terminal_size().columns or 80
    return line if len(line) <= width else line[: width - 1] + "…"


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on stderr, if that is a terminal. Rich is loaded only once there is something to show."""
    bar = None

    def advance(done: int, total: int) -> None:
        nonlocal bar
        if not bar and done < total and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress

            bar = Progress(console=Console(stderr=True), transient=True, auto_refresh=False)
            bar.add_task(label)
            bar.start()
        if bar:
            bar.update(bar.task_ids[0], completed=done, total=total, refresh=done % (total // 100 + 1) == 0)
            if done == total:  # a question may follow
                bar.stop()

    try:
        yield advance
    finally:
        if bar:
            bar.stop()
