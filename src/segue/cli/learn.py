"""Record lessons about this repository. Segue adds the relevant learnings to builders' prompts."""

import argparse

from segue.cli import options
from segue.cli.output import Result
from segue.session.learnings import DAYS, TYPES, Learning, learn_add, learn_confirm, learn_contradict, learn_list

EXAMPLES = {
    'segue learn add convention tests/ "Use the db fixture"': "Record a learning",
    "segue learn confirm 5c0d": "Record that a learning proved right",
    "segue learn contradict 5c0d": "Record that a learning proved wrong",
    "segue learn list": "List the learnings, with their ids",
}

run = options.run_action


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the actions of `segue learn`."""
    actions = options.Actions(parser)
    add = actions.add("add", _add, "record a learning, or confirm and update the one with the same type and subject")
    add.add_argument("type", metavar="TYPE", help=f"{', '.join(TYPES)}, or a word of your own")
    add.add_argument("subject", metavar="SUBJECT", help="what the learning is about: a path, or a few words")
    add.add_argument("insight", metavar="INSIGHT", help="what a later builder should know")
    add.add_argument("--evidence", metavar="TEXT", help="how you know")
    add.add_argument("--file", metavar="PATTERN", action="append", default=[], help="files it applies to (repeatable)")
    add.add_argument(
        "--days", metavar="DAYS", type=options.count, help=f"how long it lasts unless confirmed (default: {DAYS})"
    )

    confirm = actions.add("confirm", _confirm, "raise the confidence in a learning that proved right")
    contradict = actions.add("contradict", _contradict, "lower the confidence in a learning that proved wrong")
    for action in (confirm, contradict):
        action.add_argument("id", metavar="LEARNING", help="a learning's id, or a unique start or end of the id")

    actions.add("list", _list, "list the learnings, the most trusted first")


def _add(args: argparse.Namespace) -> Result:
    learning = learn_add(args.type, args.subject, args.insight, evidence=args.evidence, files=args.file, days=args.days)
    return _learning_result(learning)


def _confirm(args: argparse.Namespace) -> Result:
    return _learning_result(learn_confirm(args.id))


def _contradict(args: argparse.Namespace) -> Result:
    return _learning_result(learn_contradict(args.id))


def _list(args: argparse.Namespace) -> Result:
    learnings = learn_list()
    lines = [_line(learning) for learning in learnings]
    return Result(learnings, lines or ["There are no learnings."])


def _learning_result(learning: Learning) -> Result:
    if not learning.confidence:
        return Result(learning, [f"Forgotten: {learning.text()}"])
    return Result(learning, [_line(learning)])


def _line(learning: Learning) -> str:
    expiry = f"until {learning.expires_at.astimezone():%Y-%m-%d}"
    return f"{learning.id}  {learning.confidence:.2f}  {expiry}  {learning.text()}"
