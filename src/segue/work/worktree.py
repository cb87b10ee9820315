"""A task's worktree. Segue makes every commit in it, and trusts nothing that an agent did to git there."""

import os
import shutil
import time
from collections.abc import Collection, Iterable
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile

from segue.core.errors import SegueError
from segue.core.git import GitError, commit_of, git, try_git
from segue.core.workcopy import WORKTREES, WorkCopy, state_file
from segue.mail.snapshots import IDENTITY

SET_ASIDE = "refs/segue/set-aside"
CACHES = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", "node_modules", ".venv"}


def identity(root: Path) -> dict[str, str]:
    """Variables for a commit: none if git knows the user."""
    return {} if try_git(root, "var", "GIT_COMMITTER_IDENT") else IDENTITY


def require_writable_git(root: Path) -> None:
    """Asked before anything is saved, since git's own refusal comes half way and does not name the way out."""
    folder = _git_folder(root)
    try:
        TemporaryFile(dir=folder).close()
    except OSError as error:
        hint = "Check the permissions. In an agent's sandbox, use Segue's MCP tools, or run this outside it."
        raise SegueError("write_failed", f"Cannot write in {folder}: {error.strerror}.", hint) from None


class Worktree:
    """`prepared` has the files, and ignored folders, that the set-up command made. They are never committed."""

    def __init__(self, workcopy: WorkCopy, name: str, branch: str | None, prepared: Collection[str] = ()) -> None:
        self.workcopy, self.branch, self.prepared = workcopy, branch, set(prepared)
        self.path = state_file(workcopy.root, f"{WORKTREES}/{name}", create=True)
        # Named outright: were the `.git` file here lost or edited, git would act on the user's own working copy.
        self._own = _git_folder(workcopy.root) / "worktrees" / name
        self._variables = {"GIT_DIR": str(self._own), "GIT_WORK_TREE": str(self.path), "GIT_LITERAL_PATHSPECS": "1"}
        self._variables |= identity(workcopy.root)

    def git(self, *arguments: str, paths: Iterable[str] = ()) -> str:
        stdin = b"".join(os.fsencode(path) + b"\0" for path in paths)
        return os.fsdecode(git(self.path, *arguments, stdin=stdin, variables=self._variables)).rstrip("\n")

    def exists(self) -> bool:
        return self.path.is_dir()

    def create(self, commit: str) -> None:
        """Any earlier try is removed, so call this only while no agent has worked here."""
        self.remove()
        which = ["-B", self.branch] if self.branch else ["--detach"]
        if self.branch and (tip := commit_of(self.workcopy.root, f"refs/heads/{self.branch}")) not in (None, commit):
            git(self.workcopy.root, "update-ref", self._new_ref(), tip or "")
        # Without hooks, which no keeper would end.
        git(
            self.workcopy.root,
            "-c",
            f"core.hooksPath={os.devnull}",
            "worktree",
            "add",
            "--quiet",
            *which,
            str(self.path),
            commit,
        )

    def remove(self) -> None:
        for folder in (self.path, self._own):
            shutil.rmtree(folder, ignore_errors=True)

    def reclaim(self, head: str) -> None:
        """Put the branch and the index at `head`, and keep the files. An agent's own commits become plain edits."""
        (self._own / "index.lock").unlink(missing_ok=True)  # the caller holds the writer's lock, so a kill left it
        if self.branch:
            self.git("symbolic-ref", "HEAD", f"refs/heads/{self.branch}")
        self.git("reset", "--quiet", "--mixed", head)

    def mark_prepared(self) -> list[str]:
        """Take all that is untracked now for the set-up's. Tracked files that it changed are put back, and named."""
        others = ["ls-files", "-z", "--others", "--exclude-standard"]
        self.prepared = set(_paths(self.git(*others) + self.git(*others, "--ignored", "--directory")))
        edited = _paths(self.git("diff", "-z", "--name-only", "HEAD"))
        self.git("reset", "--quiet", "--hard")
        return edited

    def stage(self) -> str:
        """The tree of the files as they are now. Submodules stay as they were."""
        untracked = _paths(self.git("ls-files", "-z", "--others", "--exclude-standard"))
        new, links = [path for path in untracked if not self._is_incidental(path)], self._links()
        if nested := next((path for path in new if path.endswith("/")), None):
            raise GitError(f"{self.path / nested} is a repository of its own, which a commit cannot hold.")
        self.git("add", "--update")
        if links:
            self.git("update-index", "-z", "--index-info", paths=links)
        self.git("update-index", "--add", "--replace", "-z", "--stdin", paths=new)
        return self.git("write-tree")

    def tree(self, commit: str) -> str:
        return self.git("rev-parse", f"{commit}^{{tree}}")

    def changed(self, old: str, new: str) -> list[str]:
        return _paths(self.git("diff-tree", "-r", "-z", "--no-renames", "--name-only", old, new))

    def commit(self, tree: str, parents: list[str], message: str) -> str:
        return self.git("commit-tree", *(f"-p{each}" for each in dict.fromkeys(parents)), "-m", message, tree)

    def set_aside(self, tree: str, parent: str) -> str:
        """Keep `tree` under a private ref before some of it is undone."""
        self.git("update-ref", ref := self._new_ref(), self.commit(tree, [parent], "Set aside"))
        return ref

    def undo(self, paths: list[str], source: str) -> None:
        listed = ["--pathspec-from-file=-", "--pathspec-file-nul"]
        added = set(_paths(self.git("diff-index", "--cached", "-z", "--name-only", "--diff-filter=A", source)))
        if new := added.intersection(paths):  # first, since one may stand where an old one is to go
            self.git("rm", "--quiet", "--force", *listed, paths=new)
        if old := set(paths) - added:
            self.git("restore", f"--source={source}", "--staged", "--worktree", *listed, paths=old)

    def restore(self, head: str) -> str | None:
        """Make the files those of `head`. If anything else was there, it is set aside under the ref returned."""
        self.reclaim(head)
        if (tree := self.stage()) == self.tree(head):
            return None
        kept = self.set_aside(tree, head)
        self.git("reset", "--quiet", "--hard", head)
        return kept

    def merge(self, commit: str) -> list[str]:
        """Bring `commit` into the files, and name those that conflict."""
        try:
            self.git("merge", "--quiet", "--no-ff", "--no-commit", "--no-verify-signatures", commit)
        except GitError:
            if conflicts := _paths(self.git("diff", "--name-only", "-z", "--diff-filter=U")):
                return conflicts
            raise
        return []

    def changed_submodules(self) -> list[str]:
        """Work in one could not be committed, and would be lost with the worktree."""
        dirty = [each[3:] for each in _paths(self.git("status", "--porcelain", "-z", "--ignore-submodules=none"))]
        return [
            path
            for path in (link.partition("\t")[2] for link in self._links())
            if path in dirty or (any((self.path / path).glob("*")) and not (self.path / path / ".git").exists())
        ]

    def left_out(self, since: float) -> list[str]:
        """Files written since then that no commit will hold, smallest first. Call it after `stage`."""
        names = _paths(self.git("ls-files", "-z", "--others", *(f"--exclude={name}" for name in CACHES)))
        stats = {name: (self.path / name).lstat() for name in names}
        return sorted((name for name in names if stats[name].st_mtime >= since), key=lambda name: stats[name].st_size)

    def has_markers(self, path: str) -> bool:
        return (file := self.path / path).is_file() and b"\n<<<<<<< " in b"\n" + file.read_bytes()

    def _is_incidental(self, path: str) -> bool:
        folders = (f"{parent}/" for parent in PurePosixPath(path).parents)
        return not (CACHES.isdisjoint(path.split("/")) and self.prepared.isdisjoint([path, *folders]))

    def _links(self) -> list[str]:
        return [entry for entry in _paths(self.git("ls-files", "-z", "--stage")) if entry.startswith("160000 ")]

    def _new_ref(self) -> str:
        return f"{SET_ASIDE}/{self.path.name}-{time.time_ns()}"


def _git_folder(root: Path) -> Path:
    return (root / os.fsdecode(git(root, "rev-parse", "--git-common-dir").rstrip(b"\n"))).resolve()


def _paths(listed: str) -> list[str]:
    return [path for path in listed.split("\0") if path]
