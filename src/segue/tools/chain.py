"""Find the live branch of a JSON Lines file in which each record names its parent.

Such a file is a tree, because a rewind leaves the abandoned records in place. The live branch is the path from the
root to the newest record.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple, TypeVar

from msgspec import Struct
from msgspec.json import Decoder

from segue.core import jsonl
from segue.tools.reader import Reading, StartOver

T = TypeVar("T")

HELD = 32 * 1024 * 1024
"""How many bytes of a file are held in memory. Later records are read again when they are needed."""

MISSING_PARENT = "missing parent, joined to the record before"


class Link(NamedTuple):
    """A record's place in the tree.

    `parent` is None for a root, and empty for a record that simply follows the record before it.
    `ahead_of` is set on a summary. It is the id of the first earlier record that the model still saw after it.
    """

    id: str
    parent: str | None
    ahead_of: str = ""


class _Node(Struct, Generic[T], eq=False, gc=False):
    """A record in the tree."""

    link: Link
    previous: "_Node[T] | None"  # the node before this one in the file
    offset: int  # of its line
    rank: int  # how many records come before it on its line, which is 0 unless the line is damaged
    record: T | None  # None if the record was not held in memory


def live_branch(
    path: str,
    decoder: Decoder[T],
    link_of: Callable[[T], Link | None],
    reading: Reading,
) -> Iterator[tuple[str, T]]:
    """Yield the records from the root (or `reading.start`) to the newest, each with the position that resumes at it.

    `link_of` is called once for every record, in the file's order. It returns None for a record outside the tree.
    Raises `StartOver` if the branch no longer passes through `reading.start`.
    """
    start = int(reading.start.partition(":")[0]) if reading.start else 0
    nodes: dict[str, _Node[T]] = {}
    leaf: _Node[T] | None = None
    for offset, rank, record in _ranked_records(path, decoder, reading.skipped, start):
        link = link_of(record)
        if not link or link.id in nodes:
            continue
        held_record = record if offset - start < HELD else None
        leaf = _Node(link=link, previous=leaf, offset=offset, rank=rank, record=held_record)
        nodes[link.id or f"@{offset}.{rank}"] = leaf

    chain = _ancestry(leaf, nodes, reading)
    chain = _summaries_first(chain, reading)
    if reading.start and (not chain or _position(chain[0]) != reading.start):
        raise StartOver
    yield from zip(map(_position, chain), _records(chain, path, decoder), strict=True)


def _position(node: _Node[T]) -> str:
    return f"{node.offset}:{node.rank}:{node.link.id}"


def _ranked_records(path: str, decoder: Decoder[T], skipped: Counter[str], start: int) -> Iterator[tuple[int, int, T]]:
    """Yield each record with its line's offset and its rank on that line."""
    previous_offset = -1
    rank = 0
    for offset, record in jsonl.records(path, decoder, skipped, start):
        rank = rank + 1 if offset == previous_offset else 0
        previous_offset = offset
        yield offset, rank, record


def _ancestry(leaf: _Node[T] | None, nodes: dict[str, _Node[T]], reading: Reading) -> list[_Node[T]]:
    """Return the path from the root to `leaf`. A broken or circular link is joined to the record before."""
    seen: dict[_Node[T], None] = {}  # an ordered set
    node = leaf
    while node:
        seen[node] = None
        parent_id = node.link.parent
        if parent_id is None:
            break
        if reading.start and parent_id and parent_id not in nodes:  # the parent lies before the part that was read
            break
        parent = nodes.get(parent_id)
        if not parent or parent in seen:
            parent = node.previous
            while parent and parent in seen:
                parent = parent.previous
            if parent and parent_id:
                reading.skipped[MISSING_PARENT] += 1
        node = parent
    return list(reversed(seen))


def _summaries_first(chain: list[_Node[T]], reading: Reading) -> list[_Node[T]]:
    """Move each summary ahead of the earlier records that the model still saw after it."""
    numbers = {node.link.id: number for number, node in enumerate(chain)}
    places: dict[_Node[T], float] = {node: number for number, node in enumerate(chain)}
    last_summary_place = -1.0
    for node in chain:
        first_kept = node.link.ahead_of
        if not first_kept:
            continue
        if reading.start and first_kept not in numbers:
            raise StartOver
        just_ahead = numbers.get(first_kept, len(chain)) - 0.5
        place = min(just_ahead, places[node])
        # Never move ahead of an earlier summary, which would then look like the latest.
        last_summary_place = max(place, last_summary_place)
        places[node] = last_summary_place
    return sorted(chain, key=places.__getitem__)


def _records(chain: list[_Node[T]], path: str, decoder: Decoder[T]) -> Iterator[T]:
    """Yield each node's record. Those not in memory are read in one more pass, which seeks only over gaps."""
    remaining: Iterator[tuple[int, int, T]] = iter(())
    last_read = None
    for node in chain:
        if node.record is not None:
            yield node.record
            continue
        if not last_read or node.previous is not last_read:
            remaining = _ranked_records(path, decoder, Counter(), node.offset)
        last_read = node
        yield _advance_to(node, remaining)


def _advance_to(node: _Node[T], remaining: Iterator[tuple[int, int, T]]) -> T:
    """Read on to a node's record. Raises OSError if the record is no longer where it was."""
    for offset, rank, record in remaining:
        if offset == node.offset and rank == node.rank:
            return record
    raise OSError("it was rewritten while it was being read")
