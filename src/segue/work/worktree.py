"""A task's worktree. Segue makes every commit in it, and trusts nothing that an agent did to git there."""

import os
import shutil
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile

from segue.core.errors import SegueError
from segue.core.git import GitError, commit_of, git, join_entries, split_entries, try_git
from segue.core.processes import is_gone, known_as
from segue.core.workcopy import WORKTREES, WorkCopy, state_file
from segue.mail.snapshots import IDENTITY

SET_ASIDE = "refs/segue/set-aside"
OWNERS = "worktree-owners"  # in `.segue/`: for each temporary worktree, the process that made it
CACHES = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", "node_modules", ".venv"}
SUBMODULE_MODE = "160000"
STATUS_PREFIX = len("XY ")  # what `git status --porcelain` puts before each path


def identity(root: Path) -> dict[str, str]:
    """Return the variables that name Segue as a commit's author, or none if git knows who the user is."""
    return {} if try_git(root, "var", "GIT_COMMITTER_IDENT") else IDENTITY


def require_writable_git(root: Path) -> None:
    """Raise `write_failed` if the `.git` folder cannot be written.

    Call this before saving anything, because git's own refusal would come half way, and does not say what to do.
    """
    folder = _git_folder(root)
    try:
        TemporaryFile(dir=folder).close()
    except OSError as error:
        hint = "Check the permissions. In an agent's sandbox, use Segue's MCP tools, or run this outside it."
        raise SegueError("write_failed", f"Cannot write in {folder}: {error.strerror}.", hint) from None


class Worktree:
    """A git worktree in `.segue/worktrees/`, which need not exist yet. With no `branch`, its HEAD is detached.

    `prepared` holds the files, and the ignored folders, that the set-up command made. They are never committed.
    """

    def __init__(self, workcopy: WorkCopy, name: str, branch: str | None, prepared: Collection[str] = ()) -> None:
        self.workcopy = workcopy
        self.branch = branch
        self.prepared = set(prepared)
        self.path = state_file(workcopy.root, f"{WORKTREES}/{name}", create=True)
        self.git_dir = _git_folder(workcopy.root) / "worktrees" / name
        # Git is told both folders. Otherwise, if an agent lost or edited the worktree's `.git` file, git would act on
        # the user's own working copy.
        self._variables = {
            "GIT_DIR": str(self.git_dir),
            "GIT_WORK_TREE": str(self.path),
            "GIT_LITERAL_PATHSPECS": "1",
            **identity(workcopy.root),
        }

    def git(self, *arguments: str, paths: Iterable[str] = ()) -> str:
        """Run git in the worktree, and return its output. `paths` go to its standard input, as `-z` expects them."""
        output = git(self.path, *arguments, stdin=join_entries(paths), variables=self._variables)
        return os.fsdecode(output).rstrip("\n")

    @property
    def private_folder(self) -> Path:
        """A folder for what Segue keeps about this worktree. It is outside the worktree, and is removed with it."""
        return self.git_dir / "segue"

    def exists(self) -> bool:
        """Say whether the worktree's folder is there."""
        return self.path.is_dir()

    def create(self, commit: str) -> None:
        """Check out `commit` in a new worktree. This removes any earlier one, which must hold no agent's work."""
        root = self.workcopy.root
        self.remove()
        head_options = ["--detach"]
        if not self.branch:  # it lasts for one command, so whoever finds it after a kill may remove it
            clear_abandoned_worktrees(self.workcopy)
            owner_file = state_file(root, f"{OWNERS}/{self.path.name}", create=True)
            owner_file.write_text(known_as(os.getpid()) or "")
        if self.branch:
            head_options = ["-B", self.branch]
            old_tip = commit_of(root, f"refs/heads/{self.branch}")
            if old_tip and old_tip != commit:  # the branch is about to be reset, so its commits are kept
                git(root, "update-ref", self._new_set_aside_ref(), old_tip)
        no_hooks = f"core.hooksPath={os.devnull}"  # hooks would run with no keeper to stop them
        git(root, "-c", no_hooks, "worktree", "add", "--quiet", *head_options, str(self.path), commit)

    def remove(self) -> None:
        """Delete the worktree's files, and git's record of it. Its branch stays."""
        shutil.rmtree(self.path, ignore_errors=True)
        shutil.rmtree(self.git_dir, ignore_errors=True)
        state_file(self.workcopy.root, f"{OWNERS}/{self.path.name}").unlink(missing_ok=True)

    def reclaim(self, head: str) -> None:
        """Put the branch and the index at `head`, and keep the files. An agent's own commits become plain edits."""
        # The caller holds the task's lock, so an index lock can only have been left by a kill.
        (self.git_dir / "index.lock").unlink(missing_ok=True)
        if self.branch:
            self.git("symbolic-ref", "HEAD", f"refs/heads/{self.branch}")
        self.git("reset", "--quiet", "--mixed", head)

    def mark_prepared(self) -> list[str]:
        """Record every untracked file as the set-up command's. Put back the tracked files it changed, and list them."""
        ignored = self._list("ls-files", "--others", "--exclude-standard", "--ignored", "--directory")
        self.prepared = {*self._untracked(), *ignored}
        edited = self._list("diff", "--name-only", "HEAD")
        self.git("reset", "--quiet", "--hard")
        return edited

    def stage(self) -> str:
        """Stage the files as they are now, and return their tree. Submodules stay as they were."""
        new_files = [path for path in self._untracked() if not self._is_cache_or_prepared(path)]
        for path in new_files:
            if path.endswith("/"):  # git lists a folder only if it is a repository
                raise GitError(f"{self.path / path} is a repository of its own, which a commit cannot hold.")

        submodules = self._submodule_entries()
        self.git("add", "--update")
        if submodules:  # undoes what `add` did to them
            self.git("update-index", "-z", "--index-info", paths=submodules)
        self.git("update-index", "--add", "--replace", "-z", "--stdin", paths=new_files)
        return self.git("write-tree")

    def stage_edits(self) -> None:
        """Stage the changes to the files that are in the index. New files and submodules stay as they were."""
        edited = self._list("diff", "--name-only", "--ignore-submodules=all")
        self.git("update-index", "--remove", "-z", "--stdin", paths=edited)

    def unstage_new_files(self, commit: str) -> None:
        """Take the files that `commit` lacks out of the index. They stay on disk."""
        added = self._list("diff-index", "--cached", "--no-renames", "--name-only", "--diff-filter=A", commit)
        self.git("update-index", "--force-remove", "-z", "--stdin", paths=added)

    def tree(self, commit: str) -> str:
        """Return a commit's tree."""
        return self.git("rev-parse", f"{commit}^{{tree}}")

    def changed(self, old: str, new: str) -> list[str]:
        """Return the paths that differ between two commits or trees. A rename gives both of its paths."""
        return self._list("diff-tree", "-r", "--no-renames", "--name-only", old, new)

    def commit(self, tree: str, parents: list[str], message: str) -> str:
        """Make an unsigned commit for Segue's own use, and return its id. No branch moves, and no hook runs."""
        parent_options = [f"-p{parent}" for parent in dict.fromkeys(parents)]
        return self.git("commit-tree", *parent_options, "-m", message, tree)

    def set_aside(self, tree: str, parent: str) -> str:
        """Keep `tree` under a new private ref, before some of it is undone. Return the ref."""
        ref = self._new_set_aside_ref()
        commit = self.commit(tree, [parent], "Set aside")
        self.git("update-ref", ref, commit)
        return ref

    def undo(self, paths: list[str], source: str) -> None:
        """Put these staged paths back as the commit `source` has them, deleting those that it lacks."""
        from_stdin = ["--pathspec-from-file=-", "--pathspec-file-nul"]
        added = set(self._list("diff-index", "--cached", "--name-only", "--diff-filter=A", source))
        to_delete = set(paths) & added
        to_restore = set(paths) - added
        if to_delete:  # first, because a new file may stand where an old file or folder must go
            self.git("rm", "--quiet", "--force", *from_stdin, paths=to_delete)
        if to_restore:
            self.git("restore", f"--source={source}", "--staged", "--worktree", *from_stdin, paths=to_restore)

    def restore(self, head: str) -> str | None:
        """Reset the files to those of `head`. If they differed, set them aside first, and return that ref."""
        self.reclaim(head)
        tree = self.stage()
        if tree == self.tree(head):
            return None
        kept_ref = self.set_aside(tree, head)
        self.git("reset", "--quiet", "--hard", head)
        return kept_ref

    def merge(self, commit: str) -> list[str]:
        """Merge `commit` into the files without committing, and return the paths that conflict."""
        try:
            self.git("merge", "--quiet", "--no-ff", "--no-commit", "--no-verify-signatures", commit)
        except GitError:
            conflicts = self._list("diff", "--name-only", "--diff-filter=U")
            if not conflicts:
                raise
            return conflicts
        return []

    def changed_submodules(self) -> list[str]:
        """Return the submodules that hold changes. Those cannot be committed, and would be lost with the worktree."""
        status = self._list("status", "--porcelain", "--ignore-submodules=none")
        dirty = {entry[STATUS_PREFIX:] for entry in status}
        changed = []
        for entry in self._submodule_entries():
            _, _, path = entry.partition("\t")
            folder = self.path / path
            # Git does not report files in a submodule that was never checked out.
            has_stray_files = any(folder.glob("*")) and not (folder / ".git").exists()
            if path in dirty or has_stray_files:
                changed.append(path)
        return changed

    def left_out(self, since: float) -> list[str]:
        """Return the files written since a Unix time that no commit will hold, smallest first. Call `stage` first."""
        without_caches = [f"--exclude={name}" for name in CACHES]
        names = self._list("ls-files", "--others", *without_caches)
        stats = {name: (self.path / name).lstat() for name in names}
        recent = [name for name in names if stats[name].st_mtime >= since]
        return sorted(recent, key=lambda name: stats[name].st_size)

    def has_markers(self, path: str) -> bool:
        """Say whether a line of the file starts with a conflict marker."""
        file = self.path / path
        return file.is_file() and b"\n<<<<<<< " in b"\n" + file.read_bytes()

    def _list(self, command: str, *arguments: str) -> list[str]:
        """Run a git command under `-z`, and return the entries that it lists."""
        return split_entries(self.git(command, "-z", *arguments))

    def _untracked(self) -> list[str]:
        return self._list("ls-files", "--others", "--exclude-standard")

    def _is_cache_or_prepared(self, path: str) -> bool:
        """Say whether an untracked file is in a cache, or was made by the set-up command."""
        if any(part in CACHES for part in path.split("/")):
            return True
        folders = [f"{parent}/" for parent in PurePosixPath(path).parents]
        return any(name in self.prepared for name in [path, *folders])

    def _submodule_entries(self) -> list[str]:
        """Return the index's entries for submodules. Each is a mode, a commit and a stage, then a tab and a path."""
        entries = self._list("ls-files", "--stage")
        return [entry for entry in entries if entry.startswith(f"{SUBMODULE_MODE} ")]

    def _new_set_aside_ref(self) -> str:
        return f"{SET_ASIDE}/{self.path.name}-{time.time_ns()}"


def clear_abandoned_worktrees(workcopy: WorkCopy) -> None:
    """Remove the temporary worktrees, for a review, a merge or a gate, whose process was killed."""
    for owner_file in state_file(workcopy.root, OWNERS).glob("*"):
        with suppress(OSError, ValueError):
            if is_gone(owner_file.read_text()):
                Worktree(workcopy, owner_file.name, branch=None).remove()


def _git_folder(root: Path) -> Path:
    """Return the `.git` folder that all the repository's worktrees share."""
    printed = git(root, "rev-parse", "--git-common-dir").rstrip(b"\n")
    return (root / os.fsdecode(printed)).resolve()
