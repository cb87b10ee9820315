"""List and read the files that probes look at."""

import os
import stat
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from segue.conversation.secret_shapes import private_keys
from segue.conversation.secrets import Redactor
from segue.core.coerce import well_formed
from segue.core.errors import SegueError
from segue.core.git import entries, try_git
from segue.core.workcopy import FOLDER
from segue.session.journal import uncommitted
from segue.work.discovery.findings import Finding, id_of, title_of

MEBIBYTE = 1024 * 1024
MAX_SIZE = MEBIBYTE
MAX_LINE = 2000
# One byte of a hash cannot give a secret away, but nearly always shows that the secret was replaced.
SECRET_HASH_DIGITS = 2


class Source:
    """One file of the repository, named by its path from the root.

    A binary or oversized file has no text. A symbolic link or a missing file has no size either.
    """

    def __init__(self, root: Path, name: str) -> None:
        self.root = root
        self.name = name
        self.path = root / name
        self.suffix = self.path.suffix.lower()
        self.size = 0
        self.text = ""
        self.is_unreadable = False
        try:
            self._read()
        except (FileNotFoundError, NotADirectoryError):
            pass  # Git still lists a file that was deleted.
        except OSError:
            self.is_unreadable = True
        self.lines = self.text.removesuffix("\n").split("\n") if self.text else []

    @property
    def is_minified(self) -> bool:
        """Say whether most of the text is in very long lines."""
        in_long_lines = sum(len(line) for line in self.lines if len(line) > MAX_LINE)
        return in_long_lines > len(self.text) / 2

    @cached_property
    def redacted(self) -> list[str]:
        """Return the lines without their secrets. Every line keeps its number."""
        text = _without_private_keys(self.text)
        lines = text.split("\n")
        redacted = Redactor().text(text).split("\n")
        if len(redacted) == len(lines):
            return redacted
        # Another secret spans lines, and hiding it whole has shifted the lines below it.
        redactor = Redactor()
        return [redactor.text(line) for line in lines]

    def id_at(self, probe: str, number: int, match: str = "") -> str:
        """Return the id of a finding on a line. It depends on the line's text, so it holds when the line moves."""
        text, occurrence = self._line_keys[number - 1]
        return id_of(probe, self.name, match, text, occurrence)

    def finding(self, probe: str, number: int, severity: str, title: str, match: str = "") -> Finding:
        """Make a finding on line `number`. `match` tells apart several findings on one line."""
        return Finding(
            id=self.id_at(probe, number, match),
            probe=probe,
            severity=severity,
            file=well_formed(self.name),
            line=number,
            title=title_of(title),
        )

    def _read(self) -> None:
        status = self.path.lstat()
        if not stat.S_ISREG(status.st_mode) or os.path.realpath(self.path) != str(self.path):
            return  # A link, in the file's name or in a folder above it, may lead out of the repository.
        self.size = status.st_size
        if self.size > MAX_SIZE:
            return
        content = self.path.read_bytes()
        if b"\0" not in content:
            self.text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n")

    @cached_property
    def _line_keys(self) -> list[tuple[str, int]]:
        """Identify each line by its redacted text, and by how many equal lines come before it."""
        keys = []
        times_seen = Counter[str]()
        for line, redacted in zip(self.lines, self.redacted, strict=False):
            text = " ".join(redacted.split())
            if redacted != line:
                text += id_of(line.strip())[:SECRET_HASH_DIGITS]
            keys.append((text, times_seen[text]))
            times_seen[text] += 1
        return keys


def list_files(root: Path, exclude: Sequence[str] = ()) -> list[str]:
    """Return every file that git does not ignore, tracked or not. `exclude` has patterns as in .gitignore."""
    options = [f"--exclude={pattern}" for pattern in (f"/{FOLDER}/", *exclude)]
    tracked = entries(root, "ls-files", "--cached")
    tracked_but_excluded = entries(root, "ls-files", "--cached", "--ignored", *options)
    untracked = entries(root, "ls-files", "--others", "--exclude-standard", *options)
    return sorted((tracked - tracked_but_excluded) | untracked)


def changed_since(root: Path, ref: str) -> set[str]:
    """Return the files that have changed since HEAD left the history of `ref`, committed or not."""
    is_safe_argument = not ref.startswith("-") and "\0" not in ref
    fork_point = try_git(root, "merge-base", ref, "HEAD") if is_safe_argument else None
    if not fork_point:
        message = f"{ref} is not a commit that shares history with HEAD."
        raise SegueError("not_found", message, "Name a branch, tag or commit.")
    committed = entries(root, "diff-tree", "-r", "--name-only", fork_point, "HEAD")
    return committed.union(uncommitted(root))


def _without_private_keys(text: str) -> str:
    """Replace each private key with a mark on its first line, and leave its other lines empty."""
    pieces = []
    position = 0
    for start, end, kind in sorted(private_keys(text)):
        if start >= position:  # Otherwise this key overlaps the previous key, which has the mark.
            pieces += [text[position:start], f"<REDACTED:{kind}>"]
        line_breaks = text.count("\n", max(start, position), end)
        pieces.append("\n" * line_breaks)
        position = max(position, end)
    pieces.append(text[position:])
    return "".join(pieces)
