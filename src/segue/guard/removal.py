"""Recursive, forced removal of anything but what can be made again."""

import os
from fnmatch import fnmatch
from pathlib import Path

from segue.core.workcopy import WorkCopy
from segue.guard.arguments import Arguments
from segue.guard.questions import ask_git
from segue.guard.shell import UNKNOWN, Command

TEMPORARY = ("/tmp", "/var/tmp", "/var/folders", "/dev/shm")
DISPOSABLE = (
    "node_modules bower_components .venv venv .tox .nox vendor Pods dist build _build out target obj coverage htmlcov"
    " tmp temp .tmp .cache .*_cache .*-cache __pycache__ *.egg-info *.pyc *.log *.tmp .eggs .hypothesis .coverage .next"
    " .nuxt .nyc_output .output .svelte-kit .turbo .vite .vercel .gradle .terraform .DS_Store test-results".split()
)
NEVER = {".git", ".segue"}


def judge_removal(command: Command, workcopy: WorkCopy) -> str | None:
    given = Arguments(command.words[1:])
    if not (given.has("-r", "-R", "--recursive") and given.has("-f", "--force")):
        return None
    for target in filter(None, given.operands):
        if not all(_is_disposable(target, cwd, workcopy) for cwd in filter(None, (command.cwd, command.if_cd_failed))):
            return (
                f"{target.replace(UNKNOWN, '…')} is not known to be a temporary, dependency, build or git-ignored "
                "folder, so it may hold work. Use git rm -r for tracked files, or move it to a temporary folder."
            )
    return None


def _is_disposable(target: str, cwd: str, workcopy: WorkCopy) -> bool:
    known, unknown, rest = os.path.join(cwd, target).partition(UNKNOWN)
    if unknown and (target.startswith(UNKNOWN) or ".." in rest or UNKNOWN in cwd):
        return ".." not in rest and _has_disposable_name(Path(rest.replace(UNKNOWN, "x")).parts[1:])
    folder, name = os.path.split(known + "*" * bool(unknown))
    # Removing a link leaves what it points to, unless a slash follows its name.
    path = Path(os.path.realpath(folder), name) if name not in ("", ".", "..") else Path(os.path.realpath(known))
    worktrees = _worktrees(workcopy)
    if any(_covers(path, each) for each in worktrees):
        return False
    if root := max((each for each in worktrees if path.is_relative_to(each)), default=None):
        return not NEVER & set(path.relative_to(root).parts) and _is_output(path.relative_to(root), root)
    climbs_out = not os.path.isabs(target) and Path(os.path.realpath(cwd)).is_relative_to(workcopy.root)
    is_cache = ".cache" in path.parts or (len(path.parts) > 2 and _has_disposable_name(path.parts[-1:]))
    return is_cache or (_is_temporary(path) and not climbs_out)


def _worktrees(workcopy: WorkCopy) -> list[Path]:
    """Another agent may be at work in one, even in an ignored or a temporary folder."""
    rows = (ask_git(str(workcopy.root), "worktree", "list", "--porcelain") or "").split("\n")
    return [
        workcopy.root,
        *(Path(row.removeprefix("worktree ")).resolve() for row in rows if row.startswith("worktree ")),
    ]


def _covers(pattern: Path, folder: Path) -> bool:
    return len(pattern.parts) <= len(folder.parts) and all(
        name == wanted or fnmatch(name, wanted) for name, wanted in zip(folder.parts, pattern.parts, strict=False)
    )


def _is_temporary(path: Path) -> bool:
    home = Path.home().resolve()
    for folder in (Path(each).resolve() for each in (*TEMPORARY, os.environ.get("TMPDIR") or "/tmp")):
        is_home = home.is_relative_to(path) or (path.is_relative_to(home) and not folder.is_relative_to(home))
        if folder in path.parents and not is_home:
            return True
    return False


def _has_disposable_name(parts: tuple[str, ...]) -> bool:
    return any(fnmatch(part, pattern) for part in parts for pattern in DISPOSABLE)


def _is_output(inside: Path, root: Path) -> bool:
    """Named like output, or ignored by git; and in either case with no tracked file in it."""
    is_output = _has_disposable_name(inside.parts)
    if not is_output:
        folder = inside.parent if (root / inside).is_file() else inside  # an ignored file may be the only .env
        is_output = bool(folder.parts and ask_git(str(root), "check-ignore", "--", f"./{folder}/"))
    return is_output and not ask_git(str(root), "ls-files", "--", f"./{inside}")
