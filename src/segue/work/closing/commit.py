"""Commit a session's files by name. Whatever else the user has edited or staged stays as it is."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.git import commit_of, entries, git, join_entries, scratch_index, try_git
from segue.core.wording import list_names
from segue.guard.scope import is_in_scope
from segue.work.checking.gate import TEST_FILE
from segue.work.checking.review import TRAILER
from segue.work.closing.result import Commit
from segue.work.plan import TYPES, Task, is_conventional
from segue.work.worktree import identity

# What git keeps in its folder while a merge, cherry-pick, revert or rebase is unfinished.
IN_PROGRESS_MARKERS = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
# How `git ls-files -v` tags the files that are marked skip-worktree or assume-unchanged.
UNWATCHED_TAGS = ("S", "s", "h")
DOCUMENT_FILE = r"\.(md|rst|adoc)$|^docs/"
NAMES_IN_SUBJECT = 2
MAX_NAME_LENGTH = 24


class TemporaryIndex(NamedTuple):
    """An index that is not the user's. Git uses it when run with `variables`."""

    variables: dict[str, str]
    tree: str


def require_no_merge_in_progress(root: Path) -> None:
    """Refuse to close during a merge, a rebase or the like, or while a conflict is unresolved."""
    git_folder = root / (try_git(root, "rev-parse", "--git-dir") or ".git")
    has_marker = any((git_folder / name).exists() for name in IN_PROGRESS_MARKERS)
    if has_marker or try_git(root, "ls-files", "--unmerged"):
        raise SegueError("busy", "A merge or a rebase is in progress here.", "Finish or abort it, and close again.")


def planned_commits(files: list[str], tasks: Sequence[Task], session_type: str, message: str | None) -> list[Commit]:
    """Group `files` into commits.

    With a `message`, there is one commit. Otherwise each of the unfinished `tasks` gets a commit for the files in its
    scope, and the remaining files share one more.
    """
    if message is not None:
        message = message.strip()
        if not is_conventional(message):
            hint = f'Write it as in "fix(cart): round the total". The types are {", ".join(TYPES)}.'
            raise SegueError("usage", "The message does not follow Conventional Commits.", hint)

    files_by_message: dict[str | None, list[str]] = {}
    for path in files:
        key = message or _subject_of_owning_task(path, tasks)
        files_by_message.setdefault(key, []).append(path)
    return [
        Commit(message=subject or _default_subject(paths, session_type), files=paths)
        for subject, paths in files_by_message.items()
    ]


def trial_commit(root: Path, files: list[str]) -> str | None:
    """Return a commit of `files` on top of HEAD, made without running a hook or moving a branch.

    With no files, return HEAD, which is None in a repository without commits.
    """
    head = commit_of(root, "HEAD")
    if not files:
        return head
    parents = ["-p", head] if head else []
    with _index_with(root, files) as index:
        output = git(root, "commit-tree", *parents, "-m", "Trial", index.tree, variables=index.variables)
    return output.decode().strip()


def make_commit(root: Path, commit: Commit, builders: Sequence[str]) -> None:
    """Make a real commit, with the user's hooks and signature, and update the user's index to match."""
    files = list(commit.files)
    with _index_with(root, files) as index:
        # After a kill the commit may exist already, and then only the user's index is behind.
        if index.tree != try_git(root, "rev-parse", "HEAD^{tree}"):
            trailers = "".join(f"{TRAILER}: {name}\n" for name in builders)
            message = f"{commit.message}\n\n{trailers}".encode(errors="replace")
            git(root, "commit", "--quiet", "--file=-", stdin=message, variables=index.variables)
            changed_by_hooks = entries(
                root, "diff-tree", "-r", "--name-only", "--no-renames", index.tree, "HEAD^{tree}"
            )
            files += changed_by_hooks

    pathspecs = join_entries(f":(literal){path}" for path in files)
    git(root, "reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", stdin=pathspecs)


@contextmanager
def _index_with(root: Path, files: list[str]) -> Iterator[TemporaryIndex]:
    """Yield a temporary index that has HEAD, with `files` as they are now.

    A file that the user has untracked and ignored on purpose is removed, although it is still on disk.
    """
    visible = entries(root, "ls-files", "--cached", "--others", "--exclude-standard")
    deleted = entries(root, "diff-files", "--name-only", "--diff-filter=D")
    present = visible.intersection(files) - deleted
    unwatched = _unwatched_files(root)
    user_entries = _index_entries(root, present)

    with scratch_index() as index_variables:
        variables = index_variables | identity(root)

        def update_index(options: list[str], lines: Iterable[str]) -> None:
            git(root, "update-index", "-z", *options, stdin=join_entries(lines), variables=variables)

        git(root, "read-tree", commit_of(root, "HEAD") or "--empty", variables=variables)
        update_index(["--force-remove", "--stdin"], files)
        # The entry in the user's index decides a file's mode and line ends, where the disk cannot.
        update_index(["--replace", "--index-info"], user_entries)
        update_index(["--add", "--remove", "--replace", "--stdin"], sorted(present - unwatched))
        # Mark the unwatched files here too, so that a hook does not read them from disk either.
        indexed = entries(root, "ls-files", variables=variables)
        update_index(["--skip-worktree", "--stdin"], unwatched & indexed)

        tree = git(root, "write-tree", variables=variables).decode().strip()
        yield TemporaryIndex(variables=variables, tree=tree)


def _unwatched_files(root: Path) -> set[str]:
    """Return the files that the user's git does not read from disk, as in a sparse checkout."""
    unwatched = set()
    for entry in entries(root, "ls-files", "-v"):
        tag, _, path = entry.partition(" ")
        if tag in UNWATCHED_TAGS:
            unwatched.add(path)
    return unwatched


def _index_entries(root: Path, paths: set[str]) -> list[str]:
    """Return the entries for `paths` in the user's index, in the form that `update-index --index-info` reads."""
    found = []
    for entry in entries(root, "ls-files", "--stage"):
        _, _, path = entry.partition("\t")
        if path in paths:
            found.append(entry)
    return found


def _subject_of_owning_task(path: str, tasks: Sequence[Task]) -> str | None:
    for task in tasks:
        if is_in_scope(path, task.scope):
            return task.subject()
    return None


def _default_subject(paths: list[str], session_type: str) -> str:
    """Make up a subject such as "docs: update README.md"."""
    if all(re.search(TEST_FILE, path) for path in paths):
        commit_type = "test"
    elif all(re.search(DOCUMENT_FILE, path) for path in paths):
        commit_type = "docs"
    elif session_type == "housekeeping":
        commit_type = "chore"
    else:
        commit_type = "feat"
    names = [_short_name(path) for path in paths]
    return f"{commit_type}: update {list_names(names, NAMES_IN_SUBJECT)}"


def _short_name(path: str) -> str:
    words = os.path.basename(path).split()  # A line break in a file's name would end the subject.
    return " ".join(words)[:MAX_NAME_LENGTH]
