"""Decide whether a shell command may run."""

import os
import shlex
from fnmatch import fnmatchcase
from typing import NamedTuple

from segue.core.settings import Settings, project_settings
from segue.core.workcopy import WorkCopy
from segue.guard.budget import Budget, TooComplex
from segue.guard.command import UNKNOWN, Changes, Command, Scope
from segue.guard.git_rules import folder_of, judge_git, makes_no_edits
from segue.guard.questions import Questions
from segue.guard.removal import judge_removal
from segue.guard.sql import judge_sql
from segue.guard.wrappers import Language, every_command, runs_inline_script

MAX_LENGTH = 1 << 20
TOO_LONG = "The command is over the limit of 1 MiB, and cannot be checked. Write files with an edit tool."
TOO_COMPLEX = "The command is too complex to check. Split it into smaller commands."

# These write no file, except through a redirection. Removing a file leaves no edit in it.
MAKE_NO_EDITS = frozenset(
    ": [ cat cd diff echo false grep head ls popd printf pushd pwd rm set sleep tail test true wc which"
    " get-childitem get-content remove-item set-location".split()
)


class GuardPolicy(NamedTuple):
    """A repository's own rules. Each pattern is a command's words, which may have wildcards."""

    allow: tuple[list[str], ...] = ()
    deny: tuple[list[str], ...] = ()

    @classmethod
    def of(cls, settings: Settings) -> "GuardPolicy":
        """Read the `[guard]` table of a repository's settings."""
        section = settings.section("guard", {"allow": list, "deny": list})
        return cls(allow=_read_patterns(section, "allow"), deny=_read_patterns(section, "deny"))


def check_command(command: str, *, cwd: str | os.PathLike[str] | None = None, powershell: bool = False) -> str | None:
    """Return why the guard would deny this shell command in `cwd`, with a safer way. Returns None if it may run.

    The command is read as a POSIX shell would read it, or with `powershell` as PowerShell would.
    """
    workcopy = WorkCopy.at(cwd)
    policy = GuardPolicy.of(project_settings(workcopy))
    return judge(command, os.path.abspath(cwd or "."), workcopy, policy, powershell)


def judge(
    script: str, cwd: str, workcopy: WorkCopy | None, policy: GuardPolicy, powershell: bool = False
) -> str | None:
    """Return why a script is denied, or None if it may run. A script that cannot be checked is denied.

    Without a `workcopy`, the script starts where Segue is not set up. Then only the commands that reach into a
    repository which is set up are judged.
    """
    if len(script) > MAX_LENGTH:
        return TOO_LONG if workcopy else None
    try:
        return _first_objection(script, cwd, workcopy, policy, "powershell" if powershell else "posix")
    except (TooComplex, MemoryError, RecursionError):
        return TOO_COMPLEX if workcopy else None
    except (OSError, ValueError):  # such as a path that is too long, or has a character that no file name can
        return "The command cannot be checked. Write it more simply." if workcopy else None


def _first_objection(
    script: str, cwd: str, workcopy: WorkCopy | None, policy: GuardPolicy, language: Language
) -> str | None:
    budget = Budget()
    changes = Changes()
    questions = Questions(budget, changes)
    for command in every_command(script, Scope(cwd, budget, changes), language):
        guarded = workcopy or _workcopy_reached(command)
        reason = _objection(command, guarded, policy, questions) if guarded else None
        if reason:
            return reason
        if not _makes_no_edits(command):
            changes.note_any_file()
    return None


def _objection(command: Command, workcopy: WorkCopy, policy: GuardPolicy, questions: Questions) -> str | None:
    """Judge one command: first by the repository's own rules, then by the built-in rules."""
    if any(_is_exactly(command, pattern) for pattern in policy.allow):
        return None
    for pattern in policy.deny:
        if _contains(command, pattern):
            return f"This repository's settings deny `{shlex.join(pattern)}`. Ask the user to run it."

    program = command.words[0]
    if program == "git":
        return judge_git(command, questions)
    if program == "rm":
        return judge_removal(command, workcopy, questions)
    return judge_sql(command)


def _workcopy_reached(command: Command) -> WorkCopy | None:
    """Return the working copy in which a command acts, if Segue is set up there."""
    folder = folder_of(command) if command.words[0] == "git" else command.cwd
    if UNKNOWN in folder:
        return None
    workcopy = WorkCopy.at(folder)
    return workcopy if workcopy.is_set_up() else None


def _makes_no_edits(command: Command) -> bool:
    program = command.words[0]
    if program == "git":
        return makes_no_edits(command)
    return program.lower() in MAKE_NO_EDITS or runs_inline_script(command)


def pattern_words(pattern: str) -> list[str]:
    """Split an allowed or denied command into words. A pasted no-break space counts as a space."""
    return shlex.split(pattern.replace("\N{NO-BREAK SPACE}", " "))


def _read_patterns(section: Settings, key: str) -> tuple[list[str], ...]:
    try:
        patterns = [pattern_words(text) for text in section.texts(key)]
    except ValueError:
        raise section.invalid(key, "has a quote that is not closed", "Write it as for a shell.") from None
    return tuple(pattern for pattern in patterns if pattern)


def _is_exactly(command: Command, pattern: list[str]) -> bool:
    return len(pattern) == len(command.words) and all(map(fnmatchcase, command.words, pattern))


def _contains(command: Command, pattern: list[str]) -> bool:
    """Say whether the command runs the pattern's program, with the pattern's other words in their order."""
    program, *wanted_words = pattern
    if not fnmatchcase(command.words[0], os.path.basename(program)):
        return False
    remaining = iter(command.words[1:])  # each search goes on after the last match
    return all(any(fnmatchcase(word, wanted) for word in remaining) for wanted in wanted_words)
