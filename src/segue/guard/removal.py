"""Recursive removal of what may hold work.

`rm -rf` may remove only what can be made again. `rm -r` may also remove folders in which git tracks nothing.
"""

import os
from fnmatch import fnmatch
from pathlib import Path

from segue.core.workcopy import WorkCopy
from segue.guard.arguments import Arguments
from segue.guard.command import UNKNOWN, Command
from segue.guard.questions import Questions

TEMPORARY = ("/tmp", "/var/tmp", "/var/folders", "/dev/shm")
DISPOSABLE = (
    "node_modules bower_components .venv venv .tox .nox vendor Pods dist build _build out target obj coverage htmlcov"
    " tmp temp .tmp .cache .*_cache .*-cache __pycache__ *.egg-info *.pyc *.log *.tmp .eggs .hypothesis .coverage .next"
    " .nuxt .nyc_output .output .svelte-kit .turbo .vite .vercel .gradle .terraform .DS_Store test-results".split()
)
LOCK_FILES = (
    "*.lock *.lockb *.lockfile *-lock.json *-lock.yaml *.lock.json *.lock.hcl npm-shrinkwrap.json go.sum"
    " Package.resolved".split()
)
NEVER = {".git", ".segue"}
SAFER_WAYS = "Use git rm -r for tracked files, or move it to a temporary folder."


def judge_removal(command: Command, workcopy: WorkCopy, questions: Questions) -> str | None:
    """Return why an `rm` command is denied, or None if it may run."""
    given = Arguments(command.words[1:])
    if not given.has("-r", "-R", "--recursive"):
        return None

    is_forced = given.has("-f", "--force")
    folders = [folder for folder in (command.cwd, command.if_cd_failed) if folder]
    for word in filter(None, given.operands):
        shown = word.replace(UNKNOWN, "…")
        for cwd in folders:
            questions.budget.spend(len(cwd) + len(word))
            target = _Target(word, cwd, workcopy, questions)
            if target.is_disposable() or (_is_lock_file(word) and questions.has_no_edits(command, cwd, word)):
                continue
            if is_forced:
                kinds = "a temporary, dependency, build or git-ignored folder"
                return f"{shown} is not known to be {kinds}, so it may hold work. {SAFER_WAYS}"
            if target.may_hold_tracked_work():
                return f"{shown} may hold tracked files or a repository. {SAFER_WAYS}"
    return None


class _Target:
    """One operand of `rm`, in the folder where the command runs."""

    def __init__(self, word: str, cwd: str, workcopy: WorkCopy, questions: Questions) -> None:
        self.word = word
        self.cwd = cwd
        self.workcopy = workcopy
        self.questions = questions

        known_start, unknown, self.rest = os.path.join(cwd, word).partition(UNKNOWN)
        # An unknown end, as in /tmp/build-$$, is as good as a wildcard. Any other unknown part could lead anywhere.
        self.could_be_anywhere = bool(unknown) and (word.startswith(UNKNOWN) or ".." in self.rest or UNKNOWN in cwd)
        self.path = _resolved(known_start + "*" if unknown else known_start)

    def is_disposable(self) -> bool:
        """Say whether the target is sure to hold only what can be made again."""
        if self.could_be_anywhere:
            known_names = Path(self.rest.replace(UNKNOWN, "x")).parts[1:]
            return ".." not in self.rest and _has_disposable_name(known_names)
        if self._covers_worktree():
            return False

        enclosing = [worktree for worktree in self._worktrees() if self.path.is_relative_to(worktree)]
        if enclosing:
            return self._is_output_of(max(enclosing))

        names = self.path.parts
        is_cache = ".cache" in names or (len(names) > 2 and _has_disposable_name(names[-1:]))
        starts_in_project = Path(os.path.realpath(self.cwd)).is_relative_to(self.workcopy.root)
        climbs_out = starts_in_project and not os.path.isabs(self.word)
        return is_cache or (_is_temporary(self.path) and not climbs_out)

    def may_hold_tracked_work(self) -> bool:
        """Say whether the target may be or hold tracked files, a repository, or git's or Segue's own folder."""
        if self.could_be_anywhere or self._covers_worktree() or (self.path / ".git").exists():
            return True
        is_own_folder = self.path.name.startswith(".") and any(fnmatch(name, self.path.name) for name in NEVER)
        if is_own_folder or ".git" in self.path.parts:
            return True
        folder = next((parent for parent in self.path.parents if os.path.isdir(parent)), self.path)
        pattern = f"./{self.path.relative_to(folder).as_posix()}"
        return bool(self.questions.ask_git(str(folder), "ls-files", "--", pattern, f"{pattern}/*"))

    def _worktrees(self) -> list[Path]:
        """Return the repository's worktrees. An agent may be at work in one, even in an ignored or temporary folder."""
        listing = self.questions.ask_git(str(self.workcopy.root), "worktree", "list", "--porcelain") or ""
        worktrees = [self.workcopy.root]
        for row in listing.split("\n"):
            if row.startswith("worktree "):
                worktrees.append(Path(row.removeprefix("worktree ")).resolve())
        return worktrees

    def _covers_worktree(self) -> bool:
        return any(_covers(self.path, worktree) for worktree in self._worktrees())

    def _is_output_of(self, root: Path) -> bool:
        """Say whether the target is named like output or is ignored by git, and holds no tracked file."""
        inside = self.path.relative_to(root)
        if not NEVER.isdisjoint(inside.parts):
            return False
        if not _has_disposable_name(inside.parts):
            folder = inside.parent if self.path.is_file() else inside  # an ignored file may be the only .env
            is_ignored = folder.parts and self.questions.ask_git(str(root), "check-ignore", "--", f"./{folder}/")
            if not is_ignored:
                return False
        return not self.questions.ask_git(str(root), "ls-files", "--", f"./{inside}")


def _resolved(path: str) -> Path:
    """Resolve the links on the way to `path`. Removing a link leaves what it points to, unless a slash follows it."""
    folder, name = os.path.split(path)
    if name in ("", ".", ".."):
        return Path(os.path.realpath(path))
    return Path(os.path.realpath(folder), name)


def _covers(pattern: Path, folder: Path) -> bool:
    """Say whether removing what `pattern` matches would remove `folder`."""
    if len(pattern.parts) > len(folder.parts):
        return False
    pairs = zip(folder.parts, pattern.parts, strict=False)
    return all(name == wanted or fnmatch(name, wanted) for name, wanted in pairs)


def _is_temporary(path: Path) -> bool:
    """Say whether `path` lies in a folder for temporary files. A home folder that lies there does not count."""
    home = Path.home().resolve()
    named = [os.environ.get(variable) for variable in ("TMPDIR", "TEMP", "TMP")]
    for name in (*TEMPORARY, *filter(None, named)):
        folder = Path(name).resolve()
        holds_home = home.is_relative_to(path)
        is_in_home = path.is_relative_to(home) and not folder.is_relative_to(home)
        if folder in path.parents and not holds_home and not is_in_home:
            return True
    return False


def _has_disposable_name(names: tuple[str, ...]) -> bool:
    return any(fnmatch(name, pattern) for name in names for pattern in DISPOSABLE)


def _is_lock_file(word: str) -> bool:
    return any(fnmatch(os.path.basename(word), pattern) for pattern in LOCK_FILES)
