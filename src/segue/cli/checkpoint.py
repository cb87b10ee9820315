"""Snapshot uncommitted work, tell the other participants where it stands, and write .segue/CHECKPOINT.md."""

import argparse

from segue.cli import options
from segue.cli.output import Result, table
from segue.conversation.labels import age
from segue.mail.checkpoints import describe
from segue.mail.snapshots import list_snapshots, restore_snapshot
from segue.session.handoff import checkpoint


def configure(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group()
    what.add_argument("note", metavar="NOTE", nargs="?", help="what is done, and what is next")
    what.add_argument("--list", action="store_true", help="list the snapshots of uncommitted work")
    restore = "put back its files (default: the newest that differs from what is here)"
    what.add_argument("--restore", metavar="SNAPSHOT", nargs="?", const="", help=restore)
    options.add_sender(parser)


def run(args: argparse.Namespace) -> Result:
    if args.list:
        snapshots = list_snapshots()
        rows = [
            (each.id, age(each.taken_at), each.summary + " (another worktree)" * (not each.is_here))
            for each in snapshots
        ]
        return Result(
            {"snapshots": snapshots}, table([("SNAPSHOT", "AGE", "HOLDS"), *rows]) if rows else ["No snapshots."]
        )
    if args.restore is not None:
        restored = restore_snapshot(args.restore or None)
        saved = [f"What was there before is in snapshot {restored.saved}."] if restored.saved else []
        return Result(restored, [f"Restored from {restored.id}:", *(f"  {path}" for path in restored.files), *saved])
    made = checkpoint(args.note, sender=args.sender)
    return Result(made, [describe(made), f"\nMailed to {', '.join(made.recipients) or 'nobody'}."])
