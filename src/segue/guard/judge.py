"""Decide whether a shell command may run."""

import os
import shlex
from fnmatch import fnmatchcase
from typing import NamedTuple

from segue.core.settings import Settings, project_settings
from segue.core.workcopy import WorkCopy
from segue.guard.git_rules import folder_of, judge_git
from segue.guard.removal import judge_removal
from segue.guard.shell import UNKNOWN, Command, Scope
from segue.guard.sql import judge_sql
from segue.guard.wrappers import every_command

MAX_LENGTH = 1 << 20


class GuardPolicy(NamedTuple):
    """Patterns from the settings, as words that may have wildcards."""

    allow: tuple[list[str], ...] = ()
    deny: tuple[list[str], ...] = ()

    @classmethod
    def of(cls, settings: Settings) -> "GuardPolicy":
        section = settings.section("guard", {"allow": list, "deny": list})

        def patterns(key: str) -> tuple[list[str], ...]:
            try:
                return tuple(filter(None, map(shlex.split, section.texts(key))))
            except ValueError:
                raise section.invalid(key, "has a quote that is not closed", "Write it as for a shell.") from None

        return cls(patterns("allow"), patterns("deny"))


def check_command(command: str, *, cwd: str | os.PathLike[str] | None = None) -> str | None:
    """Why the guard would deny this shell command in `cwd`, with a safer way. None if it may run."""
    workcopy = WorkCopy.at(cwd)
    return judge(command, os.path.abspath(cwd or "."), workcopy, GuardPolicy.of(project_settings(workcopy)))


def judge(script: str, cwd: str, workcopy: WorkCopy | None, policy: GuardPolicy) -> str | None:
    """With no `copy`, only the commands that reach into a repository which is set up are judged."""
    if len(script) > MAX_LENGTH:
        return (
            workcopy and "The command is over the limit of 1 MiB, and cannot be checked. Write files with an edit tool."
        )
    for command in every_command(script, Scope(cwd)):
        if (own := workcopy or _reached(command)) and not any(_is_exactly(command, each) for each in policy.allow):
            if pattern := next((each for each in policy.deny if _contains(command, each)), None):
                return f"This repository's settings deny `{shlex.join(pattern)}`. Ask the user to run it."
            if reason := _built_in(command, own):
                return reason
    return None


def _reached(command: Command) -> WorkCopy | None:
    folder = folder_of(command) if command.words[0] == "git" else command.cwd
    return workcopy if UNKNOWN not in folder and (workcopy := WorkCopy.at(folder)).is_set_up() else None


def _built_in(command: Command, workcopy: WorkCopy) -> str | None:
    if command.words[0] == "git":
        return judge_git(command)
    return judge_removal(command, workcopy) if command.words[0] == "rm" else judge_sql(command)


def _is_exactly(command: Command, pattern: list[str]) -> bool:
    return len(pattern) == len(command.words) and all(map(fnmatchcase, command.words, pattern))


def _contains(command: Command, pattern: list[str]) -> bool:
    """The program, with the pattern's other words in their order and anything between."""
    words = iter(command.words[1:])
    is_program = fnmatchcase(command.words[0], os.path.basename(pattern[0]))
    return is_program and all(any(fnmatchcase(word, wanted) for word in words) for wanted in pattern[1:])
