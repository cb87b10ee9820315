"""Give a new copy its place in its thread: an id that is free, a title, and a hop."""

import re
import time

from segue.conversation.model import Message
from segue.conversation.overview import Overview, Source
from segue.history import lineage
from segue.history.reading import overview
from segue.history.stores import Found
from segue.history.threads import hops
from segue.history.threads.family import Links
from segue.history.threads.joins import Outline
from segue.history.threads.members import Members, is_local
from segue.history.threads.privacy import Privacy, had_private_text
from segue.tools.tool import Tool

HOP_LABEL = re.compile(r"\A\[hop \d+\] ")
# An agent that copies its own conversation goes on to report the copy. That is not yet new work.
LAST_WORDS_SECONDS = 120


def is_retired(target: Tool, copy_id: str, links: Links) -> bool:
    """Say whether an id belongs to a copy that has left its tool, but was pruned or has copies of its own."""
    member = Source(tool=target.name, id=copy_id)
    is_referred_to = links.copies_of(member) or Members().saved(member)
    return bool(is_referred_to) and not target.writer.locate(copy_id)


def title_of_copy(source: Overview, target: str, links: Links) -> str:
    """Return the source's title. If the thread has been in `target` before, the title begins with the hop's number.

    The number comes first because pickers cut long titles. The highest number in a picker is the newest copy.
    """
    member = Source(tool=source.tool, id=source.id)
    title = HOP_LABEL.sub("", source.title) if member in links.records else source.title
    members = links.members_of(member)
    if any(each.tool == target for each in members):
        return f"[hop {len(members)}] {title}"
    return title


def record_hop(
    record: lineage.Record, copy: Found, written: list[Message], source: Found, about: Overview, privacy: Privacy
) -> None:
    """Store the hop of a copy that has just been written. `written` is the copy, and `about` describes its source."""
    is_mid_turn = about.ending is not None and about.ending.kind == "interrupted"
    last_words = LAST_WORDS_SECONDS if is_mid_turn else 0
    hop = hops.Hop(
        tool=record.tool,
        id=record.id,
        digest=record.digest or "",
        made_at=time.time(),
        stamp=copy.ref.stamp,
        updated_at=overview(copy, None).updated_at.timestamp(),
        source_updated_at=about.updated_at.timestamp() + last_words,
        is_scrubbed=privacy.is_scrubbed,
        withholds_private=privacy.withholds_private or had_private_text(record.fidelity),
        is_from_outside=not is_local(source),
        turns=Outline(written).turns_as_json(),
    )
    hops.save(hop)
