"""Match the lines of a file with the edits that added them.

A run is a stretch of lines that a file and an edit have in the same order, leaving blank lines aside. A short line
such as `}` is in every edit, so a line matches only inside a run that is long enough to mean something.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from segue.history.blame.cache import Sighting
from segue.history.blame.events import Change
from segue.history.blame.hashes import Hashes, hash_of, squeezed
from segue.history.blame.repository import Line

# Lengths are in characters, without white space.
MIN_START_LENGTH = 6  # of a line from which a run is looked for
MIN_RUN_LENGTH = 16
MAX_REPEATS = 32  # a line that is more common than this starts no run, which keeps the work linear


class Match(NamedTuple):
    """An edit that added a line, and the size of the run that the line is in."""

    sighting: Sighting
    run_lines: int
    run_length: int
    is_whole_edit: bool  # the file has every line that the edit added


def matches(lines: list[Line], edits: list[Sighting]) -> dict[int, list[Match]]:
    """Return the edits that added each line, by the line's number. `edits` are oldest first."""
    filled = [(line.number, text) for line in lines if (text := squeezed(line.text))]
    numbers = [number for number, _ in filled]
    lengths = [len(text) for _, text in filled]
    hashes = tuple(hash_of(text) for _, text in filled)

    counts = Counter(hashes)
    starts: dict[int, list[int]] = {}
    for place, line_hash in enumerate(hashes):
        if lengths[place] >= MIN_START_LENGTH and counts[line_hash] <= MAX_REPEATS:
            starts.setdefault(line_hash, []).append(place)

    found: dict[int, list[Match]] = {}
    for sighting, change in _without_carried_lines(edits):
        is_whole_edit = change.added <= counts.keys()
        for run in _runs(hashes, starts, change.lines):
            match = Match(sighting, len(run), sum(lengths[run.start : run.stop]), is_whole_edit)
            if match.run_length < MIN_RUN_LENGTH:
                continue
            for place in run:
                if hashes[place] in change.added:
                    found.setdefault(numbers[place], []).append(match)
    return found


def _runs(file: Hashes, starts: dict[int, list[int]], edit: Hashes) -> Iterator[range]:
    """Yield the places in `file` of each run that it shares with `edit`. `starts` has the places of each line."""
    reached: dict[int, int] = {}  # where the last run ended, for each distance between the two texts
    tries: Counter[int] = Counter()
    for edit_place, line_hash in enumerate(edit):
        if line_hash not in starts or tries[line_hash] >= MAX_REPEATS:
            continue
        tries[line_hash] += 1
        for place in starts[line_hash]:
            distance = edit_place - place
            if place < reached.get(distance, 0):
                continue
            first = place
            while first > 0 and first + distance > 0 and file[first - 1] == edit[first - 1 + distance]:
                first -= 1
            end = place + 1
            while end < len(file) and end + distance < len(edit) and file[end] == edit[end + distance]:
                end += 1
            reached[distance] = end
            yield range(first, end)


def _without_carried_lines(edits: list[Sighting]) -> Iterator[tuple[Sighting, Change]]:
    """Yield each edit with its change. A whole-file write did not add the earlier edits that it repeats in full."""
    earlier: dict[Hashes, list[Change]] = {}
    for sighting in edits:
        change = sighting.event.change
        if not change:
            continue
        to_same_file = earlier.setdefault(change.path, [])
        added = change.added
        if change.is_whole_file:
            content = frozenset(change.lines)
            added = added.difference(*(other.added for other in to_same_file if other.added <= content))
        to_same_file.append(change)
        yield sighting, change._replace(added=added)
