"""Say which conversations are behind a commit."""

import os
from collections import Counter
from typing import NamedTuple

from segue.conversation.overview import Source
from segue.history.blame.cache import Progress
from segue.history.blame.credits import Credit, Credits
from segue.history.blame.evidence import Evidence, Finding
from segue.history.blame.repository import Repository
from segue.history.stores import Failure

MIN_SHARE = 0.2  # of a commit's lines
MIN_EDIT_LINES = 2


class CommitRange(NamedTuple):
    """Lines that a commit added and that one conversation wrote. They are numbered as in that commit."""

    path: str
    start: int
    end: int
    tool: str
    id: str


class CommitBlame(NamedTuple):
    """The conversations behind a commit, best first. The list is empty if they are unknown.

    `lines` counts the lines that the commit added. Each conversation's `lines` counts those that it wrote, and `ranges`
    says where those are. `failures` lists the stores and conversations that could not be read.
    """

    commit: str
    lines: int
    conversations: list[Credit]
    ranges: list[CommitRange]
    failures: list[Failure]


def blame_commit(
    commit: str, *, cwd: str | os.PathLike[str] | None = None, links: bool = True, progress: Progress | None = None
) -> CommitBlame:
    """Find the conversations behind a commit, in the repository that `cwd` is in.

    `commit` is an id, a branch or any other name that git takes. A merge is compared with its first parent.
    Set `links` to False to ignore git-ai's notes and Entire's trailers.
    """
    repository = Repository(os.path.abspath(os.path.expanduser(cwd or ".")))
    asked = repository.resolve(commit)
    files = repository.diff(asked)
    evidence = Evidence(repository, files, [asked], links, progress)

    written: list[Finding] = []
    removed: list[Finding] = []
    ranges: list[CommitRange] = []
    for file in files:
        removed += evidence.removers(file, asked)
        for number, finding in sorted(evidence.written(file).items()):
            if finding:
                written.append(finding)
                _add_line(ranges, CommitRange(file.path, number, number, *finding.source))

    added_count = sum(line.origin is not None for file in files for line in file.lines)
    size = added_count or sum(len(file.removed) for file in files)
    best = _best_first(written, removed, evidence.trailers(asked), evidence.committer(asked), size)
    credits = Credits(evidence.conversations, best)
    lines_by_source = Counter(finding.source for finding in written)
    return CommitBlame(
        commit=asked.id,
        lines=added_count,
        conversations=[credits.of(finding, lines_by_source[finding.source]) for finding in best],
        ranges=ranges if best else [],
        failures=evidence.conversations.failures,
    )


def _best_first(
    written: list[Finding], removed: list[Finding], trailers: list[Finding], committer: Finding | None, size: int
) -> list[Finding]:
    """Return one finding for each conversation: its edit with the most lines, or else its link to the commit.

    Conversations with a recorded link come first. Then come those with a real part in the commit's `size` lines, and
    then the conversation that made the commit. A few matching lines may be chance, so they follow, and name nobody
    on their own.
    """
    strongest: dict[Source, Finding] = {}
    for finding in [*_commonest_first(written), *_commonest_first(removed), *trailers, committer]:
        if finding:
            strongest.setdefault(finding.source, finding)

    changed_lines = Counter(finding.source for finding in written + removed)
    linked = {finding.source for finding in written + trailers if finding.rule in ("git-ai", "entire")}
    main = {source for source, count in changed_lines.items() if count >= size * MIN_SHARE}
    main |= _with_whole_edits(written)
    if not (linked or main or committer):
        return []

    def rank(source: Source) -> tuple[bool, bool, bool, int]:
        only_committed = source not in main and committer is not None and committer.source == source
        return source in linked, source in main, only_committed, changed_lines[source]

    return [strongest[source] for source in sorted(strongest, key=rank, reverse=True)]


def _with_whole_edits(written: list[Finding]) -> set[Source]:
    """Return the conversations with an edit of several lines that is in the commit in full, however large that is."""
    sources = set()
    for finding, count in Counter(written).items():
        change = finding.sighting.event.change if finding.sighting else None
        if change and finding.rule == "edit" and count >= len(change.added) >= MIN_EDIT_LINES:
            sources.add(finding.source)
    return sources


def _commonest_first(findings: list[Finding]) -> list[Finding]:
    """Return each finding once, ordered by how many lines it accounts for."""
    return [finding for finding, _ in Counter(findings).most_common()]


def _add_line(ranges: list[CommitRange], line: CommitRange) -> None:
    """Add a range of one line, or extend the last range if the line continues it."""
    last = ranges[-1] if ranges else None
    if last and (last.path, last.end + 1, last.tool, last.id) == (line.path, line.start, line.tool, line.id):
        ranges[-1] = last._replace(end=line.end)
    else:
        ranges.append(line)
