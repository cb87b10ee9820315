"""Find the programs in a shell command, and recognise a command that could not start."""

import os
import re
import shlex
from pathlib import Path

from segue.core.coerce import as_dict
from segue.core.system import find_program
from segue.work.environment.node import manifest_of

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
    """Return the program of each part of a command, as far as that can be told without running it."""
    return [words[0] for words in _parts(command)]


def missing_part(command: str, folder: Path) -> str | None:
    """Name the first program or package script that a command needs and `folder` lacks, if any. Nothing is run."""
    for program, *arguments in _parts(command):
        if program in SHELL_WORDS or program.startswith("-") or re.search("[$`]", program):
            return None  # what follows depends on the shell's state
        named = str(folder / os.path.expanduser(program)) if "/" in program else program
        if program not in BUILT_IN and not find_program(named):
            return program
        script = _npm_script(program, arguments)
        if script and script not in as_dict(manifest_of(folder).get("scripts")):
            return f'the script "{script}" in package.json'
        if arguments[:1] in (["install"], ["ci"], ["sync"]) or "venv" in arguments:
            return None  # this part may install the programs of the next parts
    return None


def _npm_script(program: str, arguments: list[str]) -> str | None:
    """Return the script that a plain npm command runs. With any option, the script may be another package's."""
    match [program, *arguments]:
        case ["npm", "test"]:
            return "test"
        case ["npm", "run", script]:
            return script
    return None


def _parts(command: str) -> list[list[str]]:
    """Split a command at `&&` and the like. Each part is a program and its arguments."""
    lexer = shlex.shlex(command.replace("\n", " ; "), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:  # an open quote, which the shell will report
        return []

    parts: list[list[str]] = [[]]
    for word in words:
        is_before_program = not parts[-1] and (word in PREFIXES or ASSIGNMENT.fullmatch(word))
        if word in SEPARATORS:
            parts.append([])
        elif not is_before_program:
            parts[-1].append(word)
    return [part for part in parts if part]


def could_not_start(output: str) -> bool:
    """Say whether a failed check's output shows that the check never ran."""
    return bool(NOT_STARTED.search(output))
