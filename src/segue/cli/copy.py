"""Copy a conversation into another tool, so that you can resume it there. Nothing is ever overwritten."""

import argparse
from typing import TYPE_CHECKING

from segue.cli import options
from segue.cli.copy_report import copy_result, headline
from segue.cli.output import Result, can_prompt, error_envelope, progress
from segue.core.errors import SegueError
from segue.core.serialize import plain
from segue.history.copying import Copy, copy

if TYPE_CHECKING:
    from segue.history.batch import Batch

EXAMPLES = {
    "segue copy 3f2a91c0 --to codex": "Copy one conversation into Codex",
    "segue copy --all --here --to claude --dry-run": "Preview copying all of this workspace's conversations",
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue copy`."""
    options.add_id_or_all(parser, "copy every conversation of the other tools", options.ID_OR_FILE_HELP)
    parser.add_argument("--to", metavar="TOOL", required=True, help="the tool to copy into")
    options.add_copy_options(parser)
    parser.add_argument("--here", action="store_true", help="with --all: only this workspace's conversations")
    options.add_repeat_options(parser)
    parser.add_argument("--push", action="store_true", help="also add the source to your archive, without secrets")
    parser.add_argument("--yes", action="store_true", help="with --push: push to the remote without asking")


def run(args: argparse.Namespace) -> Result:
    """Copy one conversation or all of them, and push the sources if asked."""
    if args.here and not args.all:
        raise SegueError("usage", "--here goes with --all.", "To copy into this folder, give --cwd .")
    if args.push:
        return _copy_and_push(args)
    return _report(_copy(args), args.dry_run)


def _copy(args: argparse.Namespace) -> "Copy | Batch":
    settings = {
        "tool": args.tool,
        "cwd": options.full_path(args.cwd),
        "scrub": args.scrub,
        "dry_run": args.dry_run,
        "refresh": args.refresh,
        "rules": args.rules,
        "max_tokens": args.max_tokens,
    }
    if not args.all:
        return copy(args.id, args.to, **settings)
    from segue.history.batch import copy_all

    with progress("Copying") as advance:
        return copy_all(args.to, within="." if args.here else None, progress=advance, **settings)


def _copy_and_push(args: argparse.Namespace) -> Result:
    """Report the copy and the push together. In JSON, the push is the field `archive`."""
    from segue.cli.push_report import confirmation, push_result
    from segue.commands.copy_and_push import copy_and_push
    from segue.history.archive.pushing import PushOptions

    push_options = PushOptions(dry_run=args.dry_run, confirm=confirmation(args), may_prompt=can_prompt(args))
    outcome = copy_and_push(lambda: _copy(args), push_options)

    copied = _report(outcome.copied, args.dry_run)
    if isinstance(outcome.push, SegueError):
        pushed = Result(error_envelope(outcome.push), [], [outcome.push.message], status=1)
    else:
        pushed = push_result(outcome.push)
    return Result(
        data=plain(copied.data) | {"archive": pushed.data},
        lines=[*copied.lines, *pushed.lines],
        warnings=[*copied.warnings, *pushed.warnings],
        status=copied.status or pushed.status,
    )


def _report(copied: "Copy | Batch", dry_run: bool) -> Result:
    """Report one copy in full, or a batch with one line for each copy."""
    if isinstance(copied, Copy):
        return copy_result(copied)

    reused = sum(made.reused for made in copied.copies)
    verb = "to copy" if dry_run else "copied"
    lines = [headline(made) for made in copied.copies]
    lines.append(f"{len(copied.copies) - reused} {verb}, {reused} reused, {len(copied.failures)} failed.")

    distinct_warnings = dict.fromkeys(warning for made in copied.copies for warning in made.warnings)
    failures = [f"{failure.tool} {failure.id or 'store'}: {failure.message}" for failure in copied.failures]
    return Result(copied, lines, [*distinct_warnings, *failures], status=1 if failures else 0)
