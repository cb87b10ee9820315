"""Write segue.toml, with the participants and the repository's test, lint and type-check commands.

That file also turns on mail delivery, checkpoints and the guard. Running this again keeps your edits and comments.
Without --with, the context flags change only the context policy.
"""

import argparse
import re
import sys

from segue.cli import options
from segue.cli.output import Result, can_prompt
from segue.commands.ci_workflow import init_ci
from segue.commands.init import Initialized, init
from segue.core.errors import SegueError
from segue.core.terminal import one_line
from segue.session.participants import PARTICIPANTS, selection

EXAMPLES = {
    "segue init": "Preview the file",
    "segue init --with claude,codex,gemini --apply": "Write the file, with three participants",
    "segue init --ci --apply": "Write the CI job that checks pull requests for verdicts",
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue init`."""
    options.add_participants(parser, "the participants (default: the saved ones, or claude,codex)")
    parser.add_argument("--interactive", action="store_true", help="choose the participants from a list")
    parser.add_argument("--context-connection", metavar="ALIAS", help="the connection to take context from")
    policy = parser.add_mutually_exclusive_group()
    policy.add_argument(
        "--context-required",
        dest="context_required",
        action="store_const",
        const=True,
        help="pause dependent work when context is unavailable",
    )
    policy.add_argument(
        "--context-optional",
        dest="context_required",
        action="store_const",
        const=False,
        help="continue when context is unavailable (the default)",
    )
    policy.add_argument("--without-context", action="store_true", help="remove the policy, but keep the connection")
    parser.add_argument(
        "--ci",
        metavar="FORGE",
        nargs="?",
        const="",
        help="instead, write the CI job for segue merge-check: github or gitlab (default: the origin's)",
    )
    options.add_apply(parser)


def run(args: argparse.Namespace) -> Result:
    """Write or preview the file, and list the next steps."""
    if args.ci is not None:
        return _write_ci(args)
    names = args.participants
    if args.interactive:
        if not can_prompt(args):
            raise SegueError("prompt_refused", "--interactive needs a terminal.", "Give --with A,B instead.")
        names = _choose_participants(init(names).participants)
    outcome = init(
        names,
        context_connection=args.context_connection,
        context_required=args.context_required,
        without_context=args.without_context,
        apply=args.apply,
    )

    steps = list(outcome.next_steps)
    if not outcome.changed:
        lines = [f"{outcome.path} is up to date."]
    elif outcome.applied:
        lines = [f"Wrote {outcome.path}."]
    else:
        lines = [f"{outcome.path} would be:\n", outcome.text]
        steps.insert(0, f"Write it: {_command_to_apply(args, outcome, names)}")
    for reviewer in outcome.removed_reviewers:
        warning = ", WHICH HAS MERGE AUTHORITY" if reviewer.merge_authority else ""
        lines.append(f"Removes the reviewer {reviewer.name}{warning}.")
    lines += _next_steps(steps)
    return Result(outcome, lines, outcome.warnings)


def _next_steps(steps: list[str]) -> list[str]:
    numbered = [f"  {number}. {step}" for number, step in enumerate(steps, start=1)]
    return ["Next:", *numbered]


def _write_ci(args: argparse.Namespace) -> Result:
    """Write or preview the CI job, and list the next steps."""
    is_about_context = args.context_connection or args.context_required is not None or args.without_context
    if args.participants or args.interactive or is_about_context:
        raise SegueError("usage", "--ci writes only the CI job.", "Give the other flags in a separate segue init.")
    workflow = init_ci(args.ci, apply=args.apply)
    steps = list(workflow.next_steps)
    if not workflow.changed:
        lines = [f"{workflow.path} is up to date."]
    elif workflow.applied:
        lines = [f"Wrote {workflow.path}."]
    else:
        lines = [f"{workflow.path} would be:\n", workflow.text]
        steps.insert(0, f"Write it: segue init --ci {workflow.forge} --apply")
    lines += _next_steps(steps)
    return Result(workflow, lines)


def _command_to_apply(args: argparse.Namespace, preview: Initialized, names: list[str] | None) -> str:
    """Return the command that writes what was previewed."""
    flags = []
    if args.context_connection:
        flags.append(f"--context-connection {args.context_connection.strip()}")
    if args.context_required is not None:
        flags.append("--context-required" if args.context_required else "--context-optional")
    if args.without_context:
        flags.append("--without-context")
    if names is not None or not flags:
        flags.insert(0, f"--with {','.join(preview.participants)}")
    return f"segue init {' '.join(flags)} --apply"


def _choose_participants(initial: list[str]) -> list[str]:
    """Let the person toggle participants by number, until they accept a valid selection."""
    by_number = {str(number): participant.name for number, participant in enumerate(PARTICIPANTS, start=1)}
    chosen = list(initial)
    complaint = ""
    while True:
        words = _ask_for_numbers(chosen, complaint)
        complaint = ""
        for word in words:
            if word not in by_number:
                complaint += f"{one_line(word)} is not on the list. "
            elif by_number[word] in chosen:
                chosen.remove(by_number[word])
            else:
                chosen.append(by_number[word])
        if not words:
            try:
                return [participant.name for participant in selection(chosen)]
            except SegueError as error:
                complaint = f"{error.message} {error.hint}"


def _ask_for_numbers(chosen: list[str], complaint: str) -> list[str]:
    """Show the participants in two columns of checkboxes, and return the words typed."""
    boxes = []
    for number, participant in enumerate(PARTICIPANTS, start=1):
        mark = "x" if participant.name in chosen else " "
        boxes.append(f"{number:>3} [{mark}] {participant.label:<28}")
    height = (len(boxes) + 1) // 2
    rows = ["".join(boxes[row::height]).rstrip() for row in range(height)]
    print("", *rows, complaint, sep="\n", file=sys.stderr)
    print("Numbers to toggle, Enter to continue, q to cancel: ", end="", file=sys.stderr, flush=True)

    answer = sys.stdin.readline()
    if not answer or answer.strip().lower() == "q":
        raise SegueError("cancelled", "Nothing was written.")
    return re.findall(r"[^\s,]+", answer)
