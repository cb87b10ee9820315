"""Show which conversation wrote each line of a file, or which conversations are behind a commit.

Each answer names its evidence, and gives the command that opens the conversation at the edit. This needs no set-up,
and writes nothing to git.
"""

import argparse
import sys
from collections.abc import Iterator

from segue.cli import options
from segue.cli.columns import fitted
from segue.cli.output import COMMIT_LENGTH, Result, progress, table
from segue.conversation.labels import short_id
from segue.core.errors import SegueError
from segue.core.serialize import to_json
from segue.core.terminal import one_line
from segue.core.wording import counted
from segue.history.blame.commits import CommitBlame, blame_commit
from segue.history.blame.credits import Credit
from segue.history.blame.lines import Blame, BlameRun, blame

EXAMPLES = {
    "segue blame src/cart.py -L 40,60": "Show the conversation and the prompt behind lines 40 to 60",
    "segue blame --commit 3f2a9c": "List the conversations behind a commit, best first",
    "segue blame src/cart.py --format agent-trace": "Export the answer for other programs",
}
MARGIN = "    "


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue blame`."""
    parser.add_argument("file", metavar="FILE", nargs="?", help="a file in a git repository")
    lines = "only these lines: 40 for one line, 40,60 for a range, or 40,+5 for five lines"
    parser.add_argument("-L", "--lines", metavar="RANGE", type=_line_range, action="append", help=lines)
    commit = "look at what this commit changed or, with FILE, at the file as it was in this commit"
    parser.add_argument("--commit", metavar="COMMIT", help=commit)
    parser.add_argument("--cwd", metavar="DIR", help="run as if in the folder DIR")
    links = "ignore git-ai's notes and Entire's trailers"
    parser.add_argument("--no-links", dest="links", action="store_false", help=links)
    formats = "text (the default), or agent-trace: an Agent Trace record in JSON"
    parser.add_argument("--format", metavar="FORMAT", choices=["text", "agent-trace"], default="text", help=formats)


def run(args: argparse.Namespace) -> Result:
    """Trace the file or the commit, and show the answer in the chosen format."""
    if args.file is None and args.commit is None:
        raise SegueError("usage", "There is nothing to trace.", "Give a file, or --commit.")
    if args.file is None and args.lines:
        raise SegueError("usage", "-L needs a file.", "Give the file that has those lines.")
    lines, *other_ranges = args.lines or [None]
    if other_ranges:
        raise SegueError("usage", "-L takes only one range.", "Give a range that covers all the lines.")

    blamed: Blame | CommitBlame
    with progress("Reading conversations") as advance:
        shared = {"cwd": args.cwd, "links": args.links, "progress": advance}
        if args.file is None:
            blamed = blame_commit(args.commit, **shared)
        else:
            blamed = blame(args.file, lines=lines, commit=args.commit, **shared)
    warnings = [f"{failure.tool} could not be read in full: {failure.message}" for failure in blamed.failures]

    if args.format == "agent-trace":
        from segue.history.blame.trace import agent_trace

        record = agent_trace(blamed)
        return Result(record, [to_json(record)], warnings)
    return Result(blamed, _file_lines(blamed) if isinstance(blamed, Blame) else _commit_lines(blamed), warnings)


def _line_range(text: str) -> tuple[int, int]:
    """Parse 40, 40,60, 40-60 or 40,+5. As in git, `40,` runs to the last line, and `,60` from the first."""
    start, separator, end = text.replace(" ", "").partition("," if "," in text else "-")
    try:
        first = 1 if end and not start else options.count(start)
        if separator and not end:
            return first, sys.maxsize
        if end.startswith("+"):
            return first, first + options.count(end[1:]) - 1
        return first, options.count(end) if separator else first
    except argparse.ArgumentTypeError:
        raise argparse.ArgumentTypeError(f"{text} is not a range of lines, such as 40,60") from None


def _file_lines(blamed: Blame) -> Iterator[str]:
    """Yield a row for each run. The prompt goes under the row, unless the run above has the same prompt."""
    if not blamed.runs:
        yield f"{one_line(blamed.path)} is empty."
        return
    last_prompt = None
    for run, row in zip(blamed.runs, table([_row(run) for run in blamed.runs]), strict=True):
        yield row
        prompt = run.conversation.prompt if run.conversation else None
        if prompt and prompt != last_prompt:
            yield fitted(f"{MARGIN}> {prompt}")
        last_prompt = prompt


def _row(run: BlameRun) -> list[str]:
    numbers = str(run.start) if run.start == run.end else f"{run.start}-{run.end}"
    commit = run.commit[:COMMIT_LENGTH] if run.commit else "uncommitted"
    credit = run.conversation
    if not credit:
        return [numbers, commit, "unknown", "", ""]
    return [numbers, commit, _name(credit), credit.rule, credit.show or "(not on this machine)"]


def _commit_lines(blamed: CommitBlame) -> Iterator[str]:
    yield f"{blamed.commit[:COMMIT_LENGTH]} added {counted(blamed.lines, 'line')}."
    if not blamed.conversations:
        yield "The conversation behind it is unknown."
    for credit in blamed.conversations:
        share = f", {counted(credit.lines, 'line')}" if credit.lines else ""
        yield ""
        yield one_line(f"{_name(credit)}{share}: {credit.evidence} ({credit.rule})")
        if credit.prompt:
            yield fitted(f"{MARGIN}> {credit.prompt}")
        yield MARGIN + one_line(credit.show or "It is not on this machine.")


def _name(credit: Credit) -> str:
    name = f"{credit.tool} {short_id(credit.id)}"
    return f"{name} (sub-agent of {short_id(credit.parent)})" if credit.parent else name
