"""Run the repository's own checks, and say which tree they were run on."""

import os
import re
import shlex
import tempfile
import time
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from segue.conversation.secrets import Redactor
from segue.core.errors import SegueError
from segue.core.git import git, try_git
from segue.core.terminal import inert
from segue.core.workcopy import WorkCopy
from segue.session.lease import Folder
from segue.session.settings import session_settings
from segue.work.agents.supervising import Watch, supervise
from segue.work.settings import run_settings

VARIANTS = ("baseline", "incremental", "full", "files")
TEST_FILE = r"(^|/)(test_[^/]*|[^/]*([._](test|spec)|Tests?))\.\w+$|(^|/)__tests__/"
TAKES_FILES = r"\b(pytest|jest|vitest|mocha|rspec|phpunit)\b|^(npm|pnpm|yarn|bun) "
KEPT_LINES, KEPT_WIDTH = 150, 2000


class Check(NamedTuple):
    """`output` is the end of what a failed check printed, redacted."""

    name: str
    command: str
    passed: bool
    seconds: float
    output: str


class Gate(NamedTuple):
    """`tree` is git's id for the files as they were when the checks began, uncommitted work included."""

    status: Literal["passed", "failed", "unchecked"]
    tree: str
    checks: list[Check]

    def failures(self) -> str:
        return "\n\n".join(f"$ {each.command}\n{each.output}" for each in self.checks if not each.passed)


def gate(variant: str = "full", files: Sequence[str] = (), *, since: str = "HEAD", cwd: Folder = None) -> Gate:
    """Only `full` lints. `incremental` narrows the tests to the files changed `since`, and `files` to those given."""
    if variant not in VARIANTS or bool(files) != (variant == "files"):
        problem = (
            "Files are named for the kind files, and for no other."
            if variant in VARIANTS
            else "That is not a kind of gate."
        )
        raise SegueError("usage", problem, "Give baseline, incremental, full or files FILE...")
    workcopy = WorkCopy.at(cwd)
    workcopy.require_git()
    commands = {
        name: command
        for name, command in session_settings(workcopy.owner()).gate.items()
        if name != "lint" or variant == "full"
    }
    paths = [os.path.relpath(Path(cwd or ".", each).resolve(), workcopy.root) for each in files]
    if variant == "incremental":
        paths = _changed_tests(workcopy.root, since)
    if paths and "test" in commands:
        commands["test"] = _narrowed(commands["test"], paths)
    return run_gate(commands, workcopy.root, tree_of(workcopy.root), run_settings(workcopy.owner()).gate_minutes)


def run_gate(commands: Mapping[str, str], folder: Path, tree: str, minutes: float, watch: Watch = Watch()) -> Gate:
    checks = [run_check(name, command, folder, minutes, watch) for name, command in commands.items() if command.strip()]
    return Gate("unchecked" if not checks else "passed" if all(c.passed for c in checks) else "failed", tree, checks)


def run_check(name: str, command: str, folder: Path, minutes: float, watch: Watch) -> Check:
    lines, start = deque[bytes](maxlen=KEPT_LINES), time.monotonic()
    timed = watch._replace(should_stop=lambda: time.monotonic() - start > minutes * 60 or watch.should_stop())
    ended = supervise(
        ["sh", "-c", f"exec 2>&1\n{command}"], folder, lambda line: lines.append(line[:KEPT_WIDTH]), timed
    )
    seconds = round(time.monotonic() - start, 2)
    if not (ended.status or ended.was_stopped):
        return Check(name, command, True, seconds, "")
    end = f"It timed out after {seconds:g} seconds." if ended.was_stopped else f"It exited with {ended.status}."
    output = Redactor(os.environ).text(inert(b"\n".join(lines).decode(errors="replace") + ended.errors))
    return Check(name, command, False, seconds, f"{output}\n{end}".lstrip("\n"))


def tree_of(root: Path) -> str:
    """Nothing is written to the repository, so this works in an agent's sandbox and stores no stray secret."""
    objects = root / os.fsdecode(git(root, "rev-parse", "--git-path", "objects").rstrip(b"\n"))
    with tempfile.TemporaryDirectory() as scratch:
        own = {"GIT_INDEX_FILE": f"{scratch}/index", "GIT_OBJECT_DIRECTORY": scratch}
        own["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = str(objects)
        git(root, "read-tree", try_git(root, "rev-parse", "-q", "--verify", "HEAD") or "--empty", variables=own)
        git(root, "add", "--all", variables=own)
        return git(root, "write-tree", variables=own).decode().strip()


def _changed_tests(root: Path, since: str) -> list[str]:
    listed = git(root, "diff", "--name-only", "-z", "--diff-filter=d", "--end-of-options", since, "--")
    listed += git(root, "ls-files", "-z", "--others", "--exclude-standard")
    return [path for path in os.fsdecode(listed).split("\0") if re.search(TEST_FILE, path)]


def _narrowed(command: str, paths: list[str]) -> str:
    """A command that is not known to take files runs whole."""
    if re.search(r"[;&|<>#\n]", command) or not re.search(TAKES_FILES, command):
        return command
    dashes = ["--"] if command.startswith("npm ") and " -- " not in command else []
    return f"{command} {shlex.join([*dashes, *(f'./{path}' for path in paths)])}"
