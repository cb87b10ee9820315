"""Choose the branch for a session's work, and push it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.git import GitError, commit_of, current_branch, git, push, repository_of, trunk_names, try_git
from segue.session.journal import TYPES, Journal

ORIGIN_TIMEOUT_SECONDS = 60
BRANCH_ID_LENGTH = 6
SESSION_BRANCH = re.compile(rf"segue/(?:{'|'.join(TYPES)})-(?P<id>[0-9a-f]{{{BRANCH_ID_LENGTH}}})")


def choose_branch(root: Path, journal: Journal, trunks: list[str]) -> str:
    """Return the branch for the session's work, which is normally the current branch.

    On a detached HEAD, or on a trunk whose origin is a server, return a new name such as `segue/feature-1a2b3c`.
    Work reaches a shared trunk only through a pull request.
    """
    current = current_branch(root)
    is_shared_trunk = current in trunks and _is_origin_on_server(root)
    if current and not is_shared_trunk:
        return current
    first_session_id = journal.ids()[0]  # A session that carries on another keeps that session's branch.
    return f"segue/{journal.type}-{first_session_id[:BRANCH_ID_LENGTH]}"


def is_from_earlier_session(branch: str, journal: Journal) -> bool:
    """Say whether `choose_branch` named this branch for another session."""
    match = SESSION_BRANCH.fullmatch(branch)
    first_session_id = journal.ids()[0]
    return match is not None and not first_session_id.startswith(match["id"])


def require_session_branch(root: Path, journal: Journal) -> None:
    """Refuse if an earlier attempt committed on a branch that still exists, and the user has switched away.

    Otherwise the branch that the user is on now would be pushed as the session's work.
    """
    branch = journal.branch
    if branch and branch != current_branch(root) and commit_of(root, f"refs/heads/{branch}"):
        hint = f"Run git switch {branch}, and close again."
        raise SegueError("blocked", f"This session's work is on {branch}.", hint)


def require_clear_upstream(root: Path, branch: str, trunks: list[str]) -> None:
    """Refuse a branch that tracks a branch of another name on the origin, unless that is a trunk.

    The work may be meant for the tracked branch, or only be built on it.
    """
    remote = try_git(root, "config", f"branch.{branch}.remote")
    upstream_ref = try_git(root, "config", f"branch.{branch}.merge") or ""
    upstream = upstream_ref.removeprefix("refs/heads/")
    if remote == "origin" and upstream != branch and upstream not in trunks:
        hint = (
            f"To add to {upstream}, run git branch -m {upstream}. "
            "To push a separate branch, run git branch --unset-upstream."
        )
        raise SegueError("ambiguous", f"{branch} tracks the origin's {upstream}.", hint)


def ask_origin_for_trunk(root: Path) -> str | None:
    """Contact the origin, and return its default branch if it has one."""
    listing = git(root, "ls-remote", "--symref", "origin", "HEAD", timeout=ORIGIN_TIMEOUT_SECONDS)
    match = re.search(r"(?m)^ref: refs/heads/(.+)\tHEAD$", listing.decode(errors="replace"))
    return match[1] if match else None


def require_branch_on_origin(root: Path) -> None:
    """Refuse to push to an empty repository on a server, where the session's branch would become the trunk."""
    if not _is_origin_on_server(root):
        return
    if not git(root, "ls-remote", "--heads", "origin", timeout=ORIGIN_TIMEOUT_SECONDS):
        hint = 'Push a first commit, as in: git commit --only --allow-empty -m "chore: begin"; git push -u origin HEAD'
        raise SegueError("blocked", "The origin has no branch yet, so a pull request would have no base.", hint)


def switch_to(root: Path, branch: str) -> None:
    """Create `branch` at HEAD and switch to it, unless it is the current branch."""
    if current_branch(root) != branch:
        git(root, "switch", "--quiet", "--no-track", "--create", branch)


def commits_before_session(root: Path, journal: Journal) -> list[str]:
    """Return the names whose history is not the session's: the commit that it began at, and the origin's trunks.

    Some may not exist, so give them to git with `--ignore-missing`.
    """
    trunks = [f"refs/remotes/origin/{name}" for name in trunk_names(root)]
    return [journal.start, *trunks] if journal.start else trunks


def has_session_commits(root: Path, journal: Journal) -> bool:
    """Say whether HEAD has commits that were made in the session. Those that it pulled or switched to do not count."""
    since = f"--since=@{int(journal.began_at.timestamp())}"
    excluded = commits_before_session(root, journal)
    newest = try_git(root, "rev-list", "--ignore-missing", "-1", since, "HEAD", "--not", *excluded, "--")
    return newest is not None


def older_unpushed_subjects(root: Path, journal: Journal) -> list[str]:
    """Return the subjects of the commits in HEAD that are older than the session, and that the origin lacks."""
    if not repository_of(root):
        return []

    def unpushed(*revisions: str) -> list[str]:
        log = try_git(root, "log", "--format=%s", *revisions, "--not", "--remotes=origin", "--")
        return log.splitlines() if log else []

    # By date, which also covers a branch that the session switched to.
    second_before_session = int(journal.began_at.timestamp()) - 1
    subjects = unpushed("HEAD", f"--until=@{second_before_session}")
    # By ancestry too: git's dates are whole seconds, and miss a commit from the second in which the session began.
    if shared := try_git(root, "merge-base", "HEAD", journal.start or ""):
        subjects += unpushed(shared)
    return list(dict.fromkeys(subjects))


@contextmanager
def reporting_push_failure() -> Iterator[None]:
    """Report a git error as `push_failed`, and tell the user that the work is safe."""
    try:
        yield
    except GitError as error:
        hint = "The work is committed. Fix what git reports, and close again."
        raise SegueError("push_failed", f"Cannot push. {error.message}", hint) from None


def push_branch(root: Path, branch: str) -> None:
    """Push `branch` to the origin, never by force. Make it track the origin, unless it tracks another remote."""
    remote = try_git(root, "config", f"branch.{branch}.remote")
    options = ["--set-upstream"] if remote in (None, "origin") else []
    push(root, f"refs/heads/{branch}:refs/heads/{branch}", *options)


def _is_origin_on_server(root: Path) -> bool:
    """Say whether there is an origin, and it is not a folder on this machine."""
    repository = repository_of(root) or ""
    return bool(repository) and not repository.startswith("local/")
