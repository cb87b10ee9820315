"""Save a conversation in the store of pruned copies.

The file has the whole copy, not only the turns that the copy gained, because the original's tool may one day delete
the original. Nothing is redacted, and only the owner can read the file.
"""

import os
from itertools import chain, zip_longest

import msgspec

from segue.conversation.overview import Overview
from segue.core.errors import SegueError
from segue.core.files import write_atomically
from segue.core.system import is_windows
from segue.core.wording import list_names
from segue.history.reading import digest_of, messages, overview
from segue.history.stores import Found
from segue.history.threads.joins import Outline
from segue.history.threads.members import Members, member_of
from segue.history.threads.pruned import pruned_dir, saved_path
from segue.history.threads.pruned_reader import VERSION, Header
from segue.tools.reader import Reading


def save(found: Found) -> None:
    """Save a conversation, and check that the saved file reads the same. The caller holds the lock on pruning.

    Raises `unreadable` if the tool's file has records that Segue would lose, and `write_failed` if the check fails.
    """
    reading = require_readable(found)
    _require_no_loss(found)

    header = _header_for(overview(found, None), reading)
    lines = chain([header], messages(found, Reading()))
    write_atomically(saved_path(member_of(found)), (msgspec.json.encode(line) + b"\n" for line in lines))
    _sync_folder()

    saved = Members().saved(member_of(found))
    if not saved or not _reads_the_same(found, saved):
        raise SegueError("write_failed", "What was saved of it does not read back the same.", "Try again.")


def require_readable(found: Found) -> Reading:
    """Read a conversation to its end. Raises `unreadable` if it has records that saving it would lose."""
    reading = Reading()
    for _ in messages(found, reading):
        pass
    if reading.skipped:
        reasons = list_names(reading.skipped)
        raise SegueError("unreadable", f"It has records that Segue cannot read ({reasons}).", "Upgrade Segue.")
    return reading


def _require_no_loss(found: Found) -> None:
    """Refuse to replace a file from an interrupted prune with less than that file holds."""
    earlier = Members().saved(member_of(found))
    if not earlier:
        return
    earlier_digest = digest_of(messages(earlier, Reading()))
    if Outline(messages(found, Reading())).position_of(earlier_digest) is None and earlier_digest != digest_of([]):
        message = f"It lacks turns that an interrupted prune saved in {earlier.ref.path}."
        raise SegueError("copy_changed", message, "Move that file away to prune the copy.")


def _header_for(about: Overview, reading: Reading) -> Header:
    return Header(
        version=VERSION,
        title=about.title,
        workspace=about.workspace,
        started_at=about.started_at,
        updated_at=about.updated_at,
        ending=about.ending,
        parent=about.parent,
        usage=reading.usage,
        git_at_start=reading.git_at_start,
        branches=sorted(reading.branches),
    )


def _reads_the_same(first: Found, second: Found) -> bool:
    pairs = zip_longest(messages(first, Reading()), messages(second, Reading()))
    return all(msgspec.json.encode(one) == msgspec.json.encode(other) for one, other in pairs)


def _sync_folder() -> None:
    """Put the new file's name on the disk, so that a power cut cannot keep the removal and lose the saving."""
    if is_windows():  # a folder cannot be opened there
        return
    descriptor = os.open(pruned_dir(), os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
