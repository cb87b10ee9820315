"""Choose which commits a review covers."""

from pathlib import Path
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.git import commit_of, git, trunk_names, try_git


class Span(NamedTuple):
    """The commits after `base`, up to and including `commit`. Both are full ids."""

    base: str
    commit: str
    warnings: list[str]


def span_of(root: Path, ref: str, base: str | None) -> Span:
    """Return the commits that `ref` adds to `base`.

    Without `base`, compare with the current branch, or else with the nearest trunk. If `ref` adds nothing to either,
    cover its last commit alone, and warn about that.
    """
    commit = _require_commit(root, ref)
    if base:
        start = _fork_point(root, _require_commit(root, base), commit)
    else:
        start = _fork_point(root, "HEAD", commit) or _nearest_trunk_fork(root, commit)
    if start:
        return Span(base=start, commit=commit, warnings=[])

    parent = commit_of(root, f"{commit}^")
    if base or not parent:
        raise SegueError("not_found", f"{ref} has no commits to review.", "Commit the work, or give --base.")
    warning = (
        f"Only the last commit was reviewed, because Segue found no trunk that {ref} is ahead of. "
        "To review more, give --base."
    )
    return Span(base=parent, commit=commit, warnings=[warning])


def _require_commit(root: Path, name: str) -> str:
    commit = commit_of(root, name)
    if not commit:
        raise SegueError("not_found", f"{name} is not a commit here.", "Name a branch, a tag or a commit.")
    return commit


def _fork_point(root: Path, other: str, commit: str) -> str | None:
    """Return where `commit` left the history of `other`. Return None if it never left, or if they are unrelated."""
    shared = try_git(root, "merge-base", other, commit)
    return None if shared == commit else shared


def _nearest_trunk_fork(root: Path, commit: str) -> str | None:
    """Return the latest point at which `commit` left a trunk, local or on the origin.

    A branch off `develop` also left `main` at some point, but the commits in between are not the branch's own.
    """
    forks = []
    for name in trunk_names(root):
        refs = (f"refs/remotes/origin/{name}", f"refs/heads/{name}")
        shared = [try_git(root, "merge-base", ref, commit) for ref in refs]
        forks += [fork for fork in shared if fork and fork != commit]
        if commit in shared:
            break  # The commit is on this trunk. A less likely trunk, such as an old `develop`, is not its target.

    def commits_since(fork: str) -> int:
        return int(git(root, "rev-list", "--count", f"{fork}..{commit}"))

    return min(forks, key=commits_since, default=None)
