"""Recognise the shell commands that write a file from a here-document, and those that make a commit."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from segue.history.blame.hashes import hash_of, squeezed

SHORT_COMMIT_LENGTH = 7  # git prints at least this much of an id, unless it is told otherwise
MAX_SCRIPT_PATHS = 8

HERE_DOCUMENT = re.compile(r"(?<!<)<<-? ?\\?['\"]?(?P<end>\w+)")
REDIRECTION = re.compile(r"(?:(?<![\d&])>>?|\btee(?: -a)? ) *(?P<path>'[^']+'|\"[^\"]+\"|[^\s'\";&|<>]+)")
PRINTS_ITS_INPUT = re.compile(r"\b(?:cat|tee)\b")
SCRIPT_WRITES = re.compile(r"\.write(?:_text|lines|FileSync)?\(")
QUOTED_PATH = re.compile(r"['\"](?P<path>[\w./-]{1,200}\.\w{1,10})['\"]")
GIT_COMMIT = re.compile(r"\bgit(?: -[cC] \S+| --[\w-]+)* commit\b")
# As in `[main 3f2a9c1] Fix the total`, or `[main (root-commit) 3f2a9c1] Start`.
COMMIT_SUMMARY = re.compile(r"^\[[^\n]{1,300}? (?P<id>[0-9a-f]{7,64})\] (?P<subject>.+)$", re.MULTILINE)


class HereDocument(NamedTuple):
    """Text that a command wrote to a file. With `is_script`, the text is a program that has the written lines in it."""

    path: str
    text: str
    is_script: bool


def here_documents(command: str) -> Iterator[HereDocument]:
    """Yield each here-document that `cat` or `tee` saves to a file, or that is a script which writes files."""
    if "<<" not in command:
        return
    lines = iter(command.split("\n"))
    for opening in lines:
        start = HERE_DOCUMENT.search(opening)
        if not start:
            continue
        body = []
        for line in lines:
            if line.strip() == start["end"]:
                break
            body.append(line)
        text = "\n".join(body)

        redirection = REDIRECTION.search(opening)
        if redirection and PRINTS_ITS_INPUT.search(opening):
            yield HereDocument(redirection["path"].strip("'\""), text, is_script=False)
        elif SCRIPT_WRITES.search(text):
            paths = list(dict.fromkeys(QUOTED_PATH.findall(text)))
            for path in paths[:MAX_SCRIPT_PATHS]:
                yield HereDocument(path, text, is_script=True)


def is_commit(command: str) -> bool:
    """Say whether a command runs `git commit`."""
    return GIT_COMMIT.search(command) is not None


def printed_commits(output: str) -> list[int]:
    """Return the `commit_hash` of each commit that `git commit` reported in its output."""
    return [commit_hash(summary["id"], summary["subject"]) for summary in COMMIT_SUMMARY.finditer(output)]


def possible_subjects(command: str) -> list[int]:
    """Return the `subject_hash` of each line and each quoted text in a command. One is the commit's subject."""
    pieces = []
    for line in command.split("\n"):
        pieces += [line, *line.split('"'), *line.split("'")]
    return [subject_hash(piece) for piece in set(pieces) if piece.strip()]


def commit_hash(commit_id: str, subject: str) -> int:
    """Return the hash of a commit's short id together with its subject."""
    return hash_of(commit_id[:SHORT_COMMIT_LENGTH] + squeezed(subject))


def subject_hash(subject: str) -> int:
    """Return the hash of a commit's subject."""
    return hash_of(squeezed(subject))
