"""Keep what was learnt about this repository. Relevant learnings go into builders' prompts."""

import argparse

from segue.cli import options
from segue.cli.output import Result
from segue.session.learnings import DAYS, TYPES, Learning, learn_add, learn_confirm, learn_contradict, learn_list


def configure(parser: argparse.ArgumentParser) -> None:
    action = options.actions_of(parser)
    add = action("add", _add, "keep a learning; the same type and subject again confirms and updates it")
    add.add_argument("type", metavar="TYPE", help=f"{', '.join(TYPES)}, or a word of your own")
    add.add_argument("subject", metavar="SUBJECT", help="what it is about: a path, or a few words")
    add.add_argument("insight", metavar="INSIGHT", help="what a later builder should know")
    add.add_argument("--evidence", metavar="TEXT", help="how you know")
    add.add_argument(
        "--file", metavar="PATTERN", action="append", default=[], help="a file that it bears on; repeatable"
    )
    add.add_argument("--days", metavar="N", type=options.count, help=f"how long it lasts unconfirmed ({DAYS})")
    confirm = action("confirm", lambda args: _one(learn_confirm(args.id)), "say that it held")
    contradict = action("contradict", lambda args: _one(learn_contradict(args.id)), "say that it did not hold")
    for each in (confirm, contradict):
        each.add_argument("id", metavar="ID", help="a learning's id, or a unique start or end of it")
    action("list", _list, "list them, the surest first")


def run(args: argparse.Namespace) -> Result:
    result: Result = args.action(args)
    return result


def _add(args: argparse.Namespace) -> Result:
    return _one(
        learn_add(args.type, args.subject, args.insight, evidence=args.evidence, files=args.file, days=args.days)
    )


def _list(args: argparse.Namespace) -> Result:
    learnings = learn_list()
    return Result(learnings, [*map(_line, learnings)] or ["There are no learnings."])


def _one(learning: Learning) -> Result:
    return Result(learning, [_line(learning) if learning.confidence else f"Forgotten: {learning.text()}"])


def _line(learning: Learning) -> str:
    until = f"until {learning.expires_at.astimezone():%Y-%m-%d}"
    return f"{learning.id}  {learning.confidence:.2f}  {until}  {learning.text()}"
