"""Write segue.toml: the participants, and the repository's test, lint and type-check commands.

That file also turns on mail delivery, checkpoints and the guard. Run again, it keeps your edits and comments.
"""

import argparse
import re
import sys

from segue.cli import options
from segue.cli.output import Result
from segue.commands.init import init
from segue.core.errors import SegueError
from segue.core.terminal import one_line
from segue.session.participants import PARTICIPANTS, selection


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_participants(parser, "the participants (default: the saved ones, else claude,codex)")
    parser.add_argument("--interactive", action="store_true", help="choose them from a list")
    context = parser.add_argument_group("context", "Without --with, these change that policy alone.")
    context.add_argument("--context-connection", metavar="ALIAS", help="the connection to take context from")
    need = context.add_mutually_exclusive_group()
    for flag, value, summary in (
        ("--context-required", True, "pause dependent work when context is unavailable"),
        ("--context-optional", False, "go on without it then (the default)"),
    ):
        need.add_argument(flag, dest="context_required", action="store_const", const=value, help=summary)
    need.add_argument("--without-context", action="store_true", help="remove the policy; nothing is disconnected")
    options.add_apply(parser)


def run(args: argparse.Namespace) -> Result:
    names = args.participants
    if args.interactive:
        if args.json or not sys.stdin.isatty():
            raise SegueError("prompt_refused", "--interactive needs a terminal.", "Give --with A,B instead.")
        names = _choose(init(names).participants)
    context = {name: getattr(args, name) for name in ("context_connection", "context_required", "without_context")}
    done = init(names, apply=args.apply, **context)
    removed = [
        f"Removes the reviewer {each.name}{', WHICH HAS MERGE AUTHORITY' * each.merge_authority}."
        for each in done.removed_reviewers
    ]
    steps = done.next_steps
    if done.changed and not done.applied:
        lines = [f"{done.path} would be:\n", done.text]
        flags = _context_flags(args)
        if names is not None or not flags:
            flags.insert(0, f"--with {','.join(done.participants)}")
        steps = [f"Write it: segue init {' '.join(flags)} --apply", *steps]
    else:
        lines = [f"Wrote {done.path}." if done.changed else f"{done.path} is up to date."]
    return Result(done, [*lines, *removed, "Next:", *(f"  {number}. {step}" for number, step in enumerate(steps, 1))])


def _context_flags(args: argparse.Namespace) -> list[str]:
    given = {
        f"--context-connection {(args.context_connection or '').strip()}": args.context_connection,
        "--context-required": args.context_required,
        "--context-optional": args.context_required is False,
        "--without-context": args.without_context,
    }
    return [flag for flag, is_given in given.items() if is_given]


def _choose(names: list[str]) -> list[str]:
    numbered = {str(number): each for number, each in enumerate(PARTICIPANTS, 1)}
    complaint = ""
    while True:
        boxes = [
            f"{number:>3} [{'x' if each.name in names else ' '}] {each.label:<28}" for number, each in numbered.items()
        ]
        half = (len(boxes) + 1) // 2
        print("", *("".join(boxes[row::half]).rstrip() for row in range(half)), complaint, sep="\n", file=sys.stderr)
        print("Numbers to toggle, Enter to go on, q to cancel: ", end="", file=sys.stderr, flush=True)
        line = sys.stdin.readline()
        if not line or line.strip().lower() == "q":
            raise SegueError("cancelled", "Nothing was written.")
        words = re.findall(r"[^\s,]+", line)
        complaint = "".join(f"{one_line(word)} is not on the list. " for word in words if word not in numbered)
        for name in (numbered[word].name for word in words if word in numbered):
            names = [each for each in names if each != name] if name in names else [*names, name]
        if not words:
            try:
                return [each.name for each in selection(names)]
            except SegueError as error:
                complaint = f"{error.message} {error.hint}"
