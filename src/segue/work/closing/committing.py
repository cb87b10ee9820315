"""Commit a session's own files by name. Whatever else the user has edited or staged stays as it is."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.git import ask, git
from segue.guard.scope import is_in_scope
from segue.session.journal import Journal, uncommitted
from segue.work.checking.gate import TEST_FILE
from segue.work.checking.review import TRAILER
from segue.work.closing.result import Commit
from segue.work.plan import TYPES, Task, is_conventional
from segue.work.worktree import CACHES, commit_of, identity

UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
DOCUMENT = r"\.(md|rst|adoc)$|^docs/"


def own_files(root: Path, journal: Journal, include: Sequence[str]) -> tuple[list[str], list[str]]:
    """The uncommitted files that the session changed, or that are in the scope `include`; and the others."""
    own, others = list[str](), list[str]()
    for path in sorted(uncommitted(root)):
        if CACHES.isdisjoint(path.split("/")):
            is_own = is_in_scope(path, include) or journal.is_its_work(root, path)
            (own if is_own and not is_nested(root, path) else others).append(path)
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


def require_calm(root: Path) -> None:
    folder = root / (ask(root, "rev-parse", "--git-dir") or ".git")
    if any((folder / name).exists() for name in UNDER_WAY) or ask(root, "ls-files", "--unmerged"):
        raise SegueError("busy", "A merge or a rebase is under way here.", "Finish or abort it, and close again.")


def trial_commit(root: Path, files: list[str]) -> str | None:
    """HEAD with these files, as a commit that no ref has."""
    head = commit_of(root, "HEAD")
    if not files:
        return head
    with _index(root, files) as (variables, tree):
        parents = [f"-p{head}"] if head else []
        return git(root, "commit-tree", *parents, "-m", "Trial", tree, variables=variables).decode().strip()


def make_commit(root: Path, commit: Commit, builders: Sequence[str]) -> list[str]:
    """With the user's hooks and signature. Gives the files that it holds, to which a hook may have added.

    After a kill it may be there already, and only the index is behind.
    """
    files = commit.files
    with _index(root, files) as (variables, tree):
        if tree != ask(root, "rev-parse", "HEAD^{tree}"):
            message = f"{commit.message}\n\n" + "".join(f"{TRAILER}: {name}\n" for name in builders)
            git(root, "commit", "--quiet", "--file=-", stdin=message.encode(errors="replace"), variables=variables)
            added = git(root, "diff-tree", "-r", "-z", "--name-only", "--no-renames", tree, "HEAD^{tree}")
            files = [*files, *filter(None, os.fsdecode(added).split("\0"))]
    literal = _listed([f":(literal){path}" for path in files])
    git(root, "reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", stdin=literal)
    return files


@contextmanager
def _index(root: Path, files: list[str]) -> Iterator[tuple[dict[str, str], str]]:
    """An index of HEAD and these files, and its tree. A file that was untracked and ignored on purpose stays out.

    Each starts from its entry in the user's index, which decides its mode and line ends where the disk cannot.
    """
    known = set(git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split(b"\0"))
    kept = {name for path in files if (name := os.fsencode(path)) in known and os.path.lexists(root / path)}
    entries = (each for each in git(root, "ls-files", "-z", "--stage").split(b"\0") if each.partition(b"\t")[2] in kept)
    steps = {
        "--force-remove -z --stdin": _listed(files),
        "--replace -z --index-info": b"".join(each + b"\0" for each in entries),
        "--add --remove --replace -z --stdin": b"".join(name + b"\0" for name in sorted(kept)),
    }
    with tempfile.TemporaryDirectory() as scratch:
        variables = {"GIT_INDEX_FILE": f"{scratch}/index", **identity(root)}
        git(root, "read-tree", commit_of(root, "HEAD") or "--empty", variables=variables)
        for options, listed in steps.items():
            git(root, "update-index", *options.split(), stdin=listed, variables=variables)
        yield variables, git(root, "write-tree", variables=variables).decode().strip()


def _listed(paths: list[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def _subject(paths: list[str], session_type: str) -> str:
    kind = "chore" if session_type == "housekeeping" else "feat"
    for name, pattern in (("docs", DOCUMENT), ("test", TEST_FILE)):
        if all(re.search(pattern, path) for path in paths):
            kind = name
    names = [" ".join(os.path.basename(path).split())[:24] for path in paths[:2]]
    return f"{kind}: update {', '.join(names)}" + f" and {len(paths) - 2} more" * (len(paths) > 2)
