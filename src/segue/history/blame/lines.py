"""Say which conversation wrote each line of a file."""

import os
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.times import file_time
from segue.core.wording import counted
from segue.history.blame.cache import Progress
from segue.history.blame.credits import Credit, Credits
from segue.history.blame.evidence import Evidence, Finding
from segue.history.blame.repository import UNSHALLOW_HINT, Commit, FileDiff, Line, Repository
from segue.history.stores import Failure

MAX_NEIGHBOURS = 200  # lines on each side of a range that are matched too, since a run may reach past the range


class BlameRun(NamedTuple):
    """The lines from `start` to `end`, counted from 1, which come from one commit and one edit.

    `commit` and `committed_at` are None for uncommitted lines. `conversation` is None if it is unknown.
    """

    start: int
    end: int
    commit: str | None
    committed_at: datetime | None
    conversation: Credit | None


class Blame(NamedTuple):
    """The runs of a file's lines, in order. `path` is relative to `repository`, the top of the working copy.

    `commit` is the commit whose version of the file the line numbers refer to, or None if the file has uncommitted
    changes. `failures` lists the stores and conversations that could not be read, and a shallow clone's
    missing history.
    """

    repository: str
    path: str
    commit: str | None
    runs: list[BlameRun]
    failures: list[Failure]


def blame(
    path: str | os.PathLike[str],
    *,
    lines: tuple[int, int] | None = None,
    commit: str | None = None,
    cwd: str | os.PathLike[str] | None = None,
    links: bool = True,
    progress: Progress | None = None,
) -> Blame:
    """Find the commit, the conversation and the prompt behind each line of a file.

    `lines` is the first and the last line to look at, counted from 1. The file is read from disk, or as it was in
    `commit`. A relative `path` starts at `cwd`. Set `links` to False to ignore git-ai's notes and Entire's trailers.
    """
    repository, relative_path = _locate(path, cwd)
    revision = repository.resolve(commit) if commit is not None else None
    texts = repository.text_of(relative_path, revision)
    first, last = _checked_range(lines, len(texts), relative_path)
    origins = repository.origins(relative_path, revision, first, last) if texts else {}

    nearby = range(max(first - MAX_NEIGHBOURS, 1), min(last + MAX_NEIGHBOURS, len(texts)) + 1)
    file_lines = [Line(number, texts[number - 1], origins.get(number)) for number in nearby]
    file = FileDiff(path=relative_path, old_path=relative_path, lines=file_lines, removed=[])
    commits = {origin.commit for origin in origins.values() if origin.commit}
    evidence = Evidence(repository, [file], commits, links, progress)
    cut_off = set(filter(repository.is_cut_off, commits))
    failures = evidence.conversations.failures
    if cut_off:
        message = f"This is a shallow clone, so some lines may be older than the commit shown. {UNSHALLOW_HINT}"
        failures.append(Failure(tool="git", id=None, code="unreadable", message=message))

    if revision:
        shown_commit: str | None = revision.id
    else:
        shown_commit = repository.head if repository.is_committed(relative_path) else None
    return Blame(
        repository=str(repository.root),
        path=relative_path,
        commit=shown_commit,
        runs=_runs(file, evidence, cut_off),
        failures=failures,
    )


def _runs(file: FileDiff, evidence: Evidence, cut_off: set[Commit]) -> list[BlameRun]:
    """Join the neighbouring lines that have the same commit and the same finding.

    The commits in `cut_off` may not have added their lines, so the conversations that made them are not credited.
    """
    written = evidence.written(file)

    def answer_for(line: Line) -> tuple[Commit | None, Finding | None]:
        commit = line.origin.commit if line.origin else None
        if line.number in written or not commit or commit in cut_off:
            return commit, written.get(line.number)
        behind_commit = [*evidence.trailers(commit), evidence.committer(commit)]
        return commit, behind_commit[0]

    asked = [line for line in file.lines if line.origin]
    groups = [(answer, list(group)) for answer, group in groupby(asked, key=answer_for)]
    credits = Credits(evidence.conversations, (finding for (_, finding), _ in groups if finding))
    return [
        BlameRun(
            start=group[0].number,
            end=group[-1].number,
            commit=commit.id if commit else None,
            committed_at=file_time(commit.committed_at) if commit else None,
            conversation=credits.of(finding, len(group)) if finding else None,
        )
        for (commit, finding), group in groups
    ]


def _locate(path: str | os.PathLike[str], cwd: str | os.PathLike[str] | None) -> tuple[Repository, str]:
    """Return the repository that a file is in, and the file's path in it. The file may have been deleted."""
    given = os.path.join(os.path.expanduser(cwd or "."), os.path.expanduser(path))
    if "\0" in given:
        raise SegueError("usage", "The path has a null character in it.", "Give the path of a file.")
    file = Path(os.path.realpath(given))
    if file.is_dir():
        raise SegueError("usage", f"{file} is a folder.", "Give the path of a file.")
    repository = Repository(next(folder for folder in file.parents if folder.is_dir()))
    return repository, Path(os.path.relpath(file, repository.root)).as_posix()


def _checked_range(lines: tuple[int, int] | None, count: int, path: str) -> tuple[int, int]:
    """Return the first and the last line to look at. A range may end past the file's end, but may not start there."""
    if lines is None:
        return 1, count
    first, last = lines
    if not 1 <= first <= last:
        hint = "Give the first line and then the last, counted from 1, as in 40,60."
        raise SegueError("usage", f"{first},{last} is not a range of lines.", hint)
    if first > count:
        raise SegueError("usage", f"{path} has only {counted(count, 'line', 'lines')}.", "Give lines that it has.")
    return first, min(last, count)
