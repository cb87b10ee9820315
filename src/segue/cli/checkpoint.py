"""Save a snapshot of uncommitted work, and tell the other agents where the work stands.

The note is mailed to the other participants, and written to .segue/CHECKPOINT.md.
"""

import argparse

from segue.cli import options
from segue.cli.output import Result, table
from segue.conversation.labels import age
from segue.mail.checkpoints import describe
from segue.mail.snapshots import list_snapshots, restore_snapshot
from segue.session.handoff import checkpoint

EXAMPLES = {
    'segue checkpoint "Parser done; tests are next"': "Save the work, with a note",
    "segue checkpoint --restore": "Bring back the files of the latest snapshot",
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue checkpoint`."""
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("note", metavar="NOTE", nargs="?", help="what is done, and what is next")
    mode.add_argument("--list", action="store_true", help="list the snapshots of uncommitted work")
    mode.add_argument(
        "--restore",
        metavar="SNAPSHOT",
        nargs="?",
        const="",
        help="restore a snapshot's files (default: the newest snapshot that differs from your files)",
    )
    options.add_sender(parser)


def run(args: argparse.Namespace) -> Result:
    """Make a checkpoint, list the snapshots or restore a snapshot."""
    if args.list:
        return _list()
    if args.restore is not None:
        return _restore(args.restore or None)
    saved = checkpoint(args.note, sender=args.sender)
    recipients = ", ".join(saved.recipients) or "nobody"
    return Result(saved, [describe(saved), f"\nMailed to {recipients}."])


def _list() -> Result:
    snapshots = list_snapshots()
    rows = [("SNAPSHOT", "AGE", "HOLDS")]
    for snapshot in snapshots:
        place = "" if snapshot.is_here else " (another worktree)"
        rows.append((snapshot.id, age(snapshot.taken_at), snapshot.summary + place))
    return Result({"snapshots": snapshots}, table(rows) if snapshots else ["No snapshots."])


def _restore(snapshot_id: str | None) -> Result:
    restored = restore_snapshot(snapshot_id)
    lines = [f"Restored from {restored.id}:"]
    lines += [f"  {path}" for path in restored.files]
    if restored.saved:
        lines.append(f"What was there before is in snapshot {restored.saved}.")
    return Result(restored, lines)
