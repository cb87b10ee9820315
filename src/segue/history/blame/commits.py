"""Say which conversations are behind a commit."""

import os
from collections import Counter
from typing import NamedTuple

from segue.conversation.overview import Source
from segue.history.blame.cache import Progress
from segue.history.blame.credits import Credit, Credits
from segue.history.blame.evidence import Evidence, Finding
from segue.history.blame.lines import findings_by_line
from segue.history.blame.repository import Repository
from segue.history.stores import Failure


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
        for number, finding in sorted(findings_by_line(file, evidence).items()):
            if finding:
                written.append(finding)
                _add_line(ranges, CommitRange(file.path, number, number, *finding.source))

    committer = evidence.committer(asked)
    best = _best_first(written, removed, evidence.trailers(asked), committer)
    credits = Credits(evidence.conversations, best)
    lines_by_source = Counter(finding.source for finding in written)
    return CommitBlame(
        commit=asked.id,
        lines=sum(line.origin is not None for file in files for line in file.lines),
        conversations=[credits.of(finding, lines_by_source[finding.source]) for finding in best],
        ranges=ranges,
        failures=evidence.conversations.failures,
    )


def _best_first(
    written: list[Finding], removed: list[Finding], trailers: list[Finding], committer: Finding | None
) -> list[Finding]:
    """Return one finding for each conversation: its edit with the most lines, or else its link to the commit.

    Conversations with a recorded link come first. Then come those that changed the most lines.
    """
    strongest: dict[Source, Finding] = {}
    for finding in [*_commonest_first(written), *_commonest_first(removed), *trailers, committer]:
        if finding:
            strongest.setdefault(finding.source, finding)

    linked = {finding.source for finding in written + trailers if finding.rule in ("git-ai", "entire")}
    changed_lines = Counter(finding.source for finding in written + removed)
    order = sorted(strongest, key=lambda source: (source in linked, changed_lines[source]), reverse=True)
    return [strongest[source] for source in order]


def _commonest_first(findings: list[Finding]) -> list[Finding]:
    """Return each finding once, ordered by how many lines it accounts for."""
    # Counted by message, because hashing a finding would hash every line of its edit.
    places = [(one.source, one.rule, one.sighting and one.sighting.event.moment.message) for one in findings]
    finding_at = dict(zip(places, findings, strict=True))
    return [finding_at[place] for place, _ in Counter(places).most_common()]


def _add_line(ranges: list[CommitRange], line: CommitRange) -> None:
    """Add a range of one line, or extend the last range if the line continues it."""
    last = ranges[-1] if ranges else None
    if last and (last.path, last.end + 1, last.tool, last.id) == (line.path, line.start, line.tool, line.id):
        ranges[-1] = last._replace(end=line.end)
    else:
        ranges.append(line)
