"""Copy a conversation into another tool's store, so that it can be resumed there. Nothing is ever overwritten."""

import argparse
import os
import shlex
from collections.abc import Iterator

from segue.cli import options
from segue.cli.output import Result, progress
from segue.core.errors import SegueError
from segue.core.serialize import plain
from segue.history.copying import Copy, copy
from segue.history.stores import find


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_id_or_all(parser, "every conversation of the other tools")
    parser.add_argument("--to", metavar="T", required=True, help="the tool to copy into")
    options.add_copy_options(parser)
    parser.add_argument("--here", action="store_true", help="with --all: only this workspace's conversations")
    options.add_repeat_options(parser)
    parser.add_argument("--push", action="store_true", help="also put the source into your archive, scrubbed")
    parser.add_argument("--yes", action="store_true", help="with --push: push to the remote without asking")


def run(args: argparse.Namespace) -> Result:
    if args.here and not args.all:
        raise SegueError("usage", "--here goes with --all.", "To copy into this folder, give --cwd its full path.")
    if not args.push:
        return _copy(args)[0]
    from segue.cli.archive import consent, pushed
    from segue.history.archive.pushing import PushOptions, check_consent, push
    from segue.history.archive.setup import current

    wishes = PushOptions(dry_run=args.dry_run, **consent(args))
    check_consent(repository := current(wishes.may_prompt), wishes)  # before anything is copied
    copied, copies = _copy(args)
    try:
        sent = pushed(push(repository, [find(each.source.id, each.source.tool) for each in copies], wishes))
    except SegueError as error:  # the copies stand all the same
        sent = Result(
            {"error": {"code": error.code, "message": error.message, "hint": error.hint}}, [], [error.message], 1
        )
    data = plain(copied.data) | {"archive": sent.data}
    return Result(data, [*copied.lines, *sent.lines], [*copied.warnings, *sent.warnings], copied.status or sent.status)


def _copy(args: argparse.Namespace) -> tuple[Result, list[Copy]]:
    shared = {name: getattr(args, name) for name in ("tool", "cwd", "scrub", "dry_run", "refresh")}
    if not args.all:
        made = copy(args.id, args.to, **shared)
        return Result(made, [*describe(made), next_step(made)], made.warnings), [made]
    from segue.history.batch import copy_all

    with progress("Copying") as advance:
        batch = copy_all(args.to, within="." if args.here else None, progress=advance, **shared)
    reused = sum(each.reused for each in batch.copies)
    counts = f"{len(batch.copies) - reused} {'to copy' if args.dry_run else 'copied'}, {reused} reused"
    lines = [*map(_headline, batch.copies), f"{counts}, {len(batch.failures)} failed."]
    warnings = dict.fromkeys(warning for each in batch.copies for warning in each.warnings)
    failures = [f"{each.tool} {each.id or 'store'}: {each.message}" for each in batch.failures]
    return Result(batch, lines, [*warnings, *failures], status=int(bool(failures))), batch.copies


def describe(made: Copy) -> Iterator[str]:
    yield _headline(made)
    if made.stale:
        yield "  The source has changed since. Add --refresh for a further, up-to-date copy."
    if made.fidelity.kept and not made.reused:
        yield "  kept: " + ", ".join(f"{count} {name}" for name, count in made.fidelity.kept.items())
        yield from (f"  {each.outcome}: {each.count} {each.type} ({each.reason})" for each in made.fidelity.changes)


def next_step(made: Copy) -> str:
    if made.dry_run:
        return "Nothing was written."
    if not made.resume_command:
        return f"To carry on, restart {made.tool}, open {made.workspace} and pick the conversation."
    go_there = "" if os.path.realpath(".") == made.workspace else f"cd {shlex.quote(made.workspace)} && "
    return f"To carry on: {go_there}{made.resume_command}"


def _headline(made: Copy) -> str:
    verb = "Already copied" if made.reused else "Would copy" if made.dry_run else "Copied"
    return f'{verb} "{made.title}" from {made.source.tool} {made.source.id} to {made.tool} {made.id}'
