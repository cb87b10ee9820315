"""The files that probes look at."""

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

MAX_SIZE, MAX_LINE = 1 << 20, 2000


class Source:
    """One file. A link, or one that is gone, has no size; those, binary and huge ones have no text."""

    def __init__(self, root: Path, name: str) -> None:
        self.root, self.name, self.path = root, name, root / name
        self.suffix = self.path.suffix.lower()
        self.size, self.text, self.is_unreadable = 0, "", False
        try:
            status = self.path.lstat()
            if stat.S_ISREG(status.st_mode) and os.path.realpath(self.path) == str(self.path):
                self.size = status.st_size
                if self.size <= MAX_SIZE and b"\0" not in (content := self.path.read_bytes()):
                    self.text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
        except OSError as error:
            self.is_unreadable = not isinstance(error, FileNotFoundError | NotADirectoryError)
        self.lines = self.text.removesuffix("\n").split("\n") if self.text else []
        self._keys: list[tuple[str, int]] | None = None

    @property
    def is_minified(self) -> bool:
        return sum(len(line) for line in self.lines if len(line) > MAX_LINE) > len(self.text) / 2

    @cached_property
    def redacted(self) -> list[str]:
        """The lines without their secrets. A private key leaves its mark on its first line, and the others empty."""
        pieces, done = [], 0
        for start, end, kind in sorted(private_keys(self.text)):
            if start >= done:
                pieces += [self.text[done:start], f"<REDACTED:{kind}>"]
            pieces.append("\n" * self.text.count("\n", max(start, done), end))
            done = max(done, end)
        text = "".join([*pieces, self.text[done:]])
        lines = Redactor().text(text).split("\n")
        # Anything else that is hidden across lines would shift those below it.
        return lines if len(lines) == text.count("\n") + 1 else list(map(Redactor().text, text.split("\n")))

    def id_at(self, probe: str, number: int, match: str = "") -> str:
        """By the line's text and not its number, so that it holds when the line moves. Equal lines are counted."""
        if self._keys is None:
            self._keys, seen = [], Counter[str]()
            for line, safe in zip(self.lines, self.redacted, strict=False):
                # One byte of a hash cannot give a secret away, but nearly always shows that it was replaced.
                key = " ".join(safe.split()) + (id_of(line.strip())[:2] if safe != line else "")
                self._keys.append((key, seen[key]))
                seen[key] += 1
        return id_of(probe, self.name, match, *self._keys[number - 1])

    def finding(self, probe: str, number: int, severity: str, title: str, match: str = "") -> Finding:
        """`match` tells apart several on one line."""
        id = self.id_at(probe, number, match)
        return Finding(id, probe, severity, well_formed(self.name), number, title_of(title))


def listed(root: Path, exclude: Sequence[str] = ()) -> list[str]:
    """All that git does not ignore, tracked or not. `exclude` is read as .gitignore is."""
    patterns = [f"--exclude={each}" for each in (f"/{FOLDER}/", *exclude)]
    tracked = entries(root, "ls-files", "--cached") - entries(root, "ls-files", "--cached", "--ignored", *patterns)
    return sorted(tracked | entries(root, "ls-files", "--others", "--exclude-standard", *patterns))


def changed_since(root: Path, ref: str) -> set[str]:
    """Since HEAD parted from `ref`, committed or not."""
    if ref.startswith("-") or "\0" in ref or not (base := try_git(root, "merge-base", ref, "HEAD")):
        raise SegueError(
            "not_found", f"{ref} is no commit that shares history with HEAD.", "Name a branch, tag or commit."
        )
    return entries(root, "diff-tree", "-r", "--name-only", base, "HEAD").union(uncommitted(root))
