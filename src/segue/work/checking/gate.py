"""Run the repository's own checks, and say which files they ran on."""

import os
import re
import shlex
import time
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from segue.conversation.secrets import Redactor
from segue.core.errors import SegueError
from segue.core.git import commit_of, git, scratch_index, split_entries
from segue.core.system import refuse_on_windows
from segue.core.terminal import inert
from segue.core.workcopy import WorkCopy
from segue.session.lease import Folder
from segue.session.settings import session_settings
from segue.work.agents.supervising import Watch, supervise
from segue.work.environment.provide import WorktreeEnvironment
from segue.work.settings import run_settings
from segue.work.worktree import Worktree

VARIANTS = ("baseline", "incremental", "full", "files")
TEST_FILE = r"(^|/)(test_[^/]*|[^/]*([._](test|spec)|Tests?))\.\w+$|(^|/)__tests__/"
RUNNER_THAT_TAKES_FILES = r"\b(pytest|jest|vitest|mocha|rspec|phpunit)\b|^(npm|pnpm|yarn|bun) "
SHELL_SYNTAX = r"[;&|<>#\n]"
MAX_OUTPUT_LINES = 150
MAX_LINE_BYTES = 2000


class Check(NamedTuple):
    """The result of one command. If it failed, `output` is the end of what it printed, with secrets redacted."""

    name: str
    command: str
    passed: bool
    seconds: float
    output: str


class Gate(NamedTuple):
    """The result of all checks. `tree` is git's id for the files as the checks found them, committed or not."""

    status: Literal["passed", "failed", "unchecked"]
    tree: str
    checks: list[Check]

    def failures(self) -> str:
        """Return each failed command with its output, as a terminal would show them."""
        failed = [check for check in self.checks if not check.passed]
        return "\n\n".join(f"$ {check.command}\n{check.output}" for check in failed)


def gate(variant: str = "full", files: Sequence[str] = (), *, since: str = "HEAD", cwd: Folder = None) -> Gate:
    """Run the repository's test, lint and typecheck commands.

    The variant `full` runs all three, and the others skip the linter. `baseline` runs all tests, `incremental` runs
    the test files that changed `since` a commit, and `files` runs the given test files.
    """
    hint = "Give baseline, incremental, full or files FILE..."
    if variant not in VARIANTS:
        raise SegueError("usage", f"{variant} is not a kind of gate.", hint)
    if variant == "files" and not files:
        raise SegueError("usage", "The kind files needs at least one file.", hint)
    if variant != "files" and files:
        raise SegueError("usage", f"The kind {variant} takes no files.", hint)

    refuse_on_windows("Running checks")
    workcopy = WorkCopy.at(cwd)
    workcopy.require_git()
    owner = workcopy.owner()  # In a task's worktree, use the user's settings: a builder can edit its own copy.
    commands = dict(session_settings(owner).gate)
    if variant != "full":
        commands.pop("lint", None)

    if variant == "incremental":
        test_files = _changed_tests(workcopy.root, since)
    else:
        test_files = [os.path.relpath(Path(cwd or ".", file).resolve(), workcopy.root) for file in files]
    if test_files and "test" in commands:
        commands["test"] = _with_files(commands["test"], test_files)

    variables = {}
    if workcopy != owner:  # the caller's own virtualenv would lead to the user's code, and not to the task's
        worktree = Worktree(owner, workcopy.root.name, branch=None)
        variables = WorktreeEnvironment(worktree).variables()
    minutes = run_settings(owner).gate_minutes
    return run_gate(commands, workcopy.root, tree_of(workcopy.root), minutes, variables=variables)


def run_gate(
    commands: Mapping[str, str],
    folder: Path,
    tree: str,
    minutes: float,
    watch: Watch = Watch(),
    variables: Mapping[str, str] = {},
) -> Gate:
    """Run each of `commands` in `folder`, even after one has failed. Each may take `minutes`."""
    checks = []
    for name, command in commands.items():
        if command.strip():
            checks.append(run_check(name, command, folder, minutes, watch, variables))
    if not checks:
        return Gate(status="unchecked", tree=tree, checks=[])
    all_passed = all(check.passed for check in checks)
    return Gate(status="passed" if all_passed else "failed", tree=tree, checks=checks)


def run_check(
    name: str, command: str, folder: Path, minutes: float, watch: Watch, variables: Mapping[str, str] = {}
) -> Check:
    """Run one shell command in `folder`. Stop it after `minutes`, or when `watch` says so."""
    last_lines: deque[bytes] = deque(maxlen=MAX_OUTPUT_LINES)
    started = time.monotonic()

    def keep_line(line: bytes) -> None:
        last_lines.append(line[:MAX_LINE_BYTES])

    def should_stop() -> object:
        is_overdue = time.monotonic() - started > minutes * 60
        return is_overdue or watch.should_stop()

    script = f"exec 2>&1\n{command}"
    timed_watch = watch._replace(should_stop=should_stop)
    ended = supervise(["sh", "-c", script], folder, keep_line, timed_watch, variables=variables)
    seconds = round(time.monotonic() - started, 2)
    if not (ended.status or ended.was_stopped):
        return Check(name=name, command=command, passed=True, seconds=seconds, output="")

    printed = b"\n".join(last_lines).decode(errors="replace") + ended.errors
    redacted = Redactor(os.environ).text(inert(printed))
    reason = f"It timed out after {seconds:g} seconds." if ended.was_stopped else f"It exited with {ended.status}."
    output = f"{redacted}\n{reason}".lstrip("\n")
    return Check(name=name, command=command, passed=False, seconds=seconds, output=output)


def tree_of(root: Path) -> str:
    """Return git's id for the files as they are now, committed or not.

    Nothing is written to the repository, so this works in an agent's sandbox and stores no stray secret.
    """
    objects_path = git(root, "rev-parse", "--git-path", "objects").rstrip(b"\n")
    with scratch_index() as variables:
        # Git writes new objects beside the temporary index, and still reads the repository's objects.
        variables["GIT_OBJECT_DIRECTORY"] = os.path.dirname(variables["GIT_INDEX_FILE"])
        variables["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = str(root / os.fsdecode(objects_path))
        git(root, "read-tree", commit_of(root, "HEAD") or "--empty", variables=variables)
        git(root, "add", "--all", variables=variables)
        return git(root, "write-tree", variables=variables).decode().strip()


def _changed_tests(root: Path, since: str) -> list[str]:
    """Return the test files that differ from the commit `since`, untracked files included."""
    changed = git(root, "diff", "--name-only", "-z", "--diff-filter=d", "--end-of-options", since, "--")
    untracked = git(root, "ls-files", "-z", "--others", "--exclude-standard")
    return [path for path in split_entries(changed + untracked) if re.search(TEST_FILE, path)]


def _with_files(command: str, paths: list[str]) -> str:
    """Add `paths` to a test command. A command that is not known to take files stays as it is, and runs all tests."""
    if re.search(SHELL_SYNTAX, command) or not re.search(RUNNER_THAT_TAKES_FILES, command):
        return command
    arguments = [f"./{path}" for path in paths]  # With ./, no name can pass for an option.
    if command.startswith("npm ") and " -- " not in command:
        arguments.insert(0, "--")
    return f"{command} {shlex.join(arguments)}"
