"""Push a session's branch, and describe it in a pull request. Each step looks before it acts."""

import re
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.git import GitError, ask, git, repository_of
from segue.forge import text
from segue.forge.protocol import Forge, PullRequest
from segue.session.journal import Journal
from segue.work.closing.result import Closing
from segue.work.worktree import commit_of, is_ancestor

PUSH_SECONDS = 600


def current_branch(root: Path) -> str | None:
    return (ask(root, "symbolic-ref", "-q", "HEAD") or "").removeprefix("refs/heads/") or None


def trunks(root: Path) -> list[str]:
    """As far as can be told without asking the origin."""
    named = (ask(root, "symbolic-ref", "-q", "refs/remotes/origin/HEAD") or "").removeprefix("refs/remotes/origin/")
    return [*filter(None, [named]), "main", "master"]


def branch_for(root: Path, journal: Journal, trunk_names: list[str]) -> str:
    """The current one, unless that is a trunk on a server: work gets there by a pull request."""
    current, origin = current_branch(root), repository_of(root)
    is_shared = current in trunk_names and origin and not origin.startswith("local/")
    return current if current and not is_shared else f"segue/{journal.type}-{journal.session_id[:6]}"


def switch_to(root: Path, branch: str) -> None:
    if current_branch(root) != branch:
        git(root, "switch", "--quiet", "--no-track", "--create", branch)


def is_ahead(root: Path, journal: Journal, trunk_names: list[str]) -> bool:
    """Whether HEAD has anything for the origin's trunk. Older commits on the local trunk are not the session's."""
    head, there = commit_of(root, "HEAD"), (commit_of(root, f"refs/remotes/origin/{name}") for name in trunk_names)
    if not head or (head == journal.start and current_branch(root) in trunk_names):
        return False
    return not any(trunk and is_ancestor(root, head, trunk) for trunk in there)


def push(root: Path, branch: str) -> None:
    """Never by force."""
    ref = f"refs/heads/{branch}"
    try:
        git(
            root,
            "push",
            "--quiet",
            "--set-upstream",
            "--no-follow-tags",
            "origin",
            f"{ref}:{ref}",
            timeout=PUSH_SECONDS,
        )
    except GitError as error:
        hint = "The work is committed. Mend what git reports, and close again."
        raise SegueError("push_failed", f"Cannot push {branch}. {error.message}", hint) from None


def open_or_update(forge: Forge, root: Path, journal: Journal, closing: Closing, base: str) -> PullRequest:
    """Each session has a block of its own in the description. The rest of that is left as people wrote it."""
    branch, begin, end = closing.branch or "", f"<!-- segue-session {closing.session_id[:12]} -->", "<!-- segue-end -->"
    subjects = _subjects(root, journal)
    block = "\n\n".join([begin, *_description(closing, subjects), end])
    if not (pull := forge.pull_from(branch)):
        return forge.open_pull(branch, base, text.title(next(iter(subjects), branch)), block)
    old = pull.body.replace("\r\n", "\n")
    body, count = re.subn(f"{begin}.*?{end}", lambda _: block, old, count=1, flags=re.DOTALL)
    if (body := body if count else f"{old}\n\n{block}".lstrip()) != old:
        forge.describe_pull(pull.number, body)
    return pull


def _subjects(root: Path, journal: Journal) -> list[str]:
    span = f"{journal.start}..HEAD" if journal.start else "HEAD"
    listed = ask(root, "log", "--reverse", "--no-merges", "--format=%s", span, "--")
    return (listed or ask(root, "log", "-1", "--format=%s") or "").splitlines()


def _description(closing: Closing, subjects: list[str]) -> list[str]:
    tasks = [f"{each.state.replace('_', ' ')}: {each.title}\n    {each.evidence}" for each in closing.tasks]
    parts = ["Tasks:", text.literal("\n".join(tasks), 10_000)] if tasks else []
    parts += ["Commits:", text.literal("\n".join(subjects), 5_000), f"Gate: {closing.gate}."]
    return parts + [f"Closes #{each}" if each.isdecimal() else f"Solves {each}" for each in closing.solved]
