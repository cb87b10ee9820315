"""Find the programs in a shell command, and recognise a command that could not start."""

import os
import re
import shlex
import shutil
from pathlib import Path

SEPARATORS = {"&&", "||", ";", "|", "&", "("}
PREFIXES = {"!", "env", "exec", "time", "command"}  # the program is the word after these
ASSIGNMENT = re.compile(r"\w+=.*", re.DOTALL)
SHELL_WORDS = {"cd", ".", "source", "export", "set", "eval", "if", "for", "while", "case", "{"}
BUILT_IN = {":", "exit", "true", "false", "test", "[", "echo", "unset", "umask", "ulimit", "trap"}

# What a shell or a launcher prints when it finds nothing to run. A test's own failure looks like none of these.
NOT_STARTED = re.compile(
    r"""
      ^It\ exited\ with\ 12[67]\.\Z                        # the shell: not found, or not executable
    | ^\S*python[\d.]*:\ No\ module\ named\ \S+$           # python -m
    | ^error:\ Failed\ to\ spawn:                          # uv run
    | ^Command\ not\ found:                                # poetry run
    | ^npm\ (error|ERR!)\ Missing\ script:
    | ERR_PNPM_NO_SCRIPT
    | ^error\ Command\ ".*"\ not\ found\.                  # Yarn 1
    | Couldn't\ find\ (a\ script\ named|the\ node_modules\ state\ file)   # later Yarns
    | ^make:\ \*\*\*\ (No\ rule\ to\ make\ target\ \S+\.\ |.*\ Error\ 12[67]$)
    """,
    re.MULTILINE | re.VERBOSE,
)


def programs_in(command: str) -> list[str]:
    """Return the first word of each part of a command, as far as that can be told without running it."""
    lexer = shlex.shlex(command.replace("\n", " ; "), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:  # an open quote, which the shell will report
        return []

    programs = []
    expects_program = True
    for word in words:
        if word in SEPARATORS:
            expects_program = True
        elif expects_program and word not in PREFIXES and not ASSIGNMENT.fullmatch(word):
            programs.append(word)
            expects_program = False
    return programs


def missing_program(command: str, folder: Path) -> str | None:
    """Return the first program of a command that is not installed, or None. Nothing is run."""
    for program in programs_in(command):
        if program in SHELL_WORDS or program.startswith("-") or re.search("[$`]", program):
            return None  # what follows depends on the shell's state
        named = str(folder / os.path.expanduser(program)) if "/" in program else program
        if program not in BUILT_IN and not shutil.which(named):
            return program
    return None


def could_not_start(output: str) -> bool:
    """Say whether a failed check's output shows that the check never ran."""
    return bool(NOT_STARTED.search(output))
