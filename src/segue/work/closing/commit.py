"""Commit a session's own files by name. Whatever else the user has edited or staged stays as it is."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.git import commit_of, entries, git, try_git
from segue.guard.scope import is_in_scope
from segue.session.journal import Journal, key_of, uncommitted
from segue.work.checking.gate import TEST_FILE
from segue.work.checking.review import TRAILER
from segue.work.closing.result import Commit
from segue.work.plan import TYPES, Task, is_conventional
from segue.work.worktree import CACHES, identity

UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
DOCUMENT = r"\.(md|rst|adoc)$|^docs/"


def own_files(root: Path, journal: Journal, include: Sequence[str]) -> tuple[list[str], list[str]]:
    """The uncommitted files that the session changed, or that are in the scope `include`; and the others."""
    own, others, states = list[str](), list[str](), uncommitted(root)
    new = {path for path, state in states.items() if state == "??" or "A" in state}
    held_back = {path for path in states if is_nested(root, path)}
    if any(states[path].startswith("A") for path in held_back):  # a new submodule is not half committed
        held_back.add(".gitmodules")
    for path in sorted(states):
        if path not in new or CACHES.isdisjoint(path.split("/")):
            is_own = is_in_scope(path, include) or journal.is_its_work(root, path)
            (own if is_own and path not in held_back else others).append(path)
    return own, others


def is_nested(root: Path, path: str) -> bool:
    """Of a submodule, a commit would hold no edit, and only a pointer that may be stale or unpushed."""
    return not (root / path).is_symlink() and os.path.lexists(root / path / ".git")


def planned_commits(files: list[str], tasks: Sequence[Task], session_type: str, message: str | None) -> list[Commit]:
    """One with `message`. Else one for each unfinished task whose files they are, and one for the rest."""
    if message is not None and not is_conventional(message := message.strip()):
        hint = f'Write it as in "fix(cart): round the total". The types are {", ".join(TYPES)}.'
        raise SegueError("usage", "The message is not a Conventional Commit's.", hint)
    groups: dict[str | None, list[str]] = {}
    for path in files:
        subject = next((task.subject() for task in tasks if is_in_scope(path, task.scope)), None)
        groups.setdefault(message or subject, []).append(path)
    return [Commit(subject or _subject(paths, session_type), paths) for subject, paths in groups.items()]


def require_no_merge_in_progress(root: Path) -> None:
    folder = root / (try_git(root, "rev-parse", "--git-dir") or ".git")
    if any((folder / name).exists() for name in UNDER_WAY) or try_git(root, "ls-files", "--unmerged"):
        raise SegueError("busy", "A merge or a rebase is under way here.", "Finish or abort it, and close again.")


def require_none_taken(root: Path, journal: Journal, include: Sequence[str]) -> None:
    """A repeat does not push the older edits that a hook committed, unless the user says so."""
    if not journal.taken:
        return
    changed = committed_since(root, journal.start)
    if taken := sorted(path for path in changed if key_of(path) in journal.taken and not is_in_scope(path, include)):
        hint = "Take them out of that commit, or name them with --include. Then close again."
        raise SegueError("blocked", f"A hook committed your older edits too: {', '.join(taken[:20])}.", hint)


def committed_since(root: Path, start: str | None) -> set[str]:
    """The files in which HEAD differs from `start`. Either may be before the first commit."""
    listed = ("diff-tree", "-r", start) if start else ("ls-tree", "-r")
    return entries(root, *listed, "--name-only", "HEAD") if commit_of(root, "HEAD") else set()


def trial_commit(root: Path, files: list[str]) -> str | None:
    """HEAD with these files, as a commit that no ref has."""
    head = commit_of(root, "HEAD")
    if not files:
        return head
    with _index(root, files) as (variables, tree):
        parents = [f"-p{head}"] if head else []
        return git(root, "commit-tree", *parents, "-m", "Trial", tree, variables=variables).decode().strip()


def make_commit(root: Path, commit: Commit, builders: Sequence[str]) -> None:
    """With the user's hooks and signature. What a hook adds to it goes into the user's index too.

    After a kill it may be there already, and only the index is behind.
    """
    files = commit.files
    with _index(root, files) as (variables, tree):
        if tree != try_git(root, "rev-parse", "HEAD^{tree}"):
            message = f"{commit.message}\n\n" + "".join(f"{TRAILER}: {name}\n" for name in builders)
            git(root, "commit", "--quiet", "--file=-", stdin=message.encode(errors="replace"), variables=variables)
            added = entries(root, "diff-tree", "-r", "--name-only", "--no-renames", tree, "HEAD^{tree}")
            files = [*files, *added]
    literal = _listed([f":(literal){path}" for path in files])
    git(root, "reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", stdin=literal)


@contextmanager
def _index(root: Path, files: list[str]) -> Iterator[tuple[dict[str, str], str]]:
    """An index of HEAD and these files, and its tree. A file that was untracked and ignored on purpose stays out.

    Each starts from its entry in the user's index, which decides its mode and line ends where the disk cannot.
    A file that the user's git does not look at, as in a sparse checkout, is not read from disk here or by a hook.
    """
    known = entries(root, "ls-files", "--cached", "--others", "--exclude-standard")
    gone = entries(root, "diff-files", "--name-only", "--diff-filter=D")
    kept = known.intersection(files) - gone
    unseen = {each[2:] for each in entries(root, "ls-files", "-v") if each[:1] in "Ssh"}
    staged = (each for each in entries(root, "ls-files", "--stage") if each.partition("\t")[2] in kept)
    with tempfile.TemporaryDirectory() as scratch:
        variables = {"GIT_INDEX_FILE": f"{scratch}/index", **identity(root)}

        def update(options: str, lines: Iterable[str]) -> None:
            git(root, "update-index", "-z", *options.split(), stdin=_listed(lines), variables=variables)

        git(root, "read-tree", commit_of(root, "HEAD") or "--empty", variables=variables)
        update("--force-remove --stdin", files)
        update("--replace --index-info", staged)
        update("--add --remove --replace --stdin", sorted(kept - unseen))
        update("--skip-worktree --stdin", unseen & entries(root, "ls-files", variables=variables))
        yield variables, git(root, "write-tree", variables=variables).decode().strip()


def _listed(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def _subject(paths: list[str], session_type: str) -> str:
    kind = "chore" if session_type == "housekeeping" else "feat"
    for name, pattern in (("docs", DOCUMENT), ("test", TEST_FILE)):
        if all(re.search(pattern, path) for path in paths):
            kind = name
    names = [" ".join(os.path.basename(path).split())[:24] for path in paths[:2]]
    return f"{kind}: update {', '.join(names)}" + f" and {len(paths) - 2} more" * (len(paths) > 2)
