"""Copy what is installed in the user's checkout into a worktree, and move the paths in the copy.

These are real copies. A link, hard or symbolic, would let a builder or a check change the user's own files.
"""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

from segue.core.errors import SegueError
from segue.core.system import is_macos
from segue.work.agents.supervising import Watch, supervise
from segue.work.environment.layout import Layout

# With this option, a file system that can share blocks between files copies at once and uses no more space.
CLONE_OPTION = "-c" if is_macos() else "--reflink=auto"
MAX_REWRITTEN_BYTES = 8 << 20
NAME_CHARACTER = rb"[\w.~%+@\x80-\xff-]"


class Copier:
    """Copies files for one worktree, and knows where each of the user's paths has moved to."""

    def __init__(self, layout: Layout, watch: Watch) -> None:
        self.layout = layout
        self.watch = watch
        self.moves = {str(checkout): str(layout.worktree) for checkout in layout.checkouts}

    def copy_from_checkout(self, source: Path) -> Path | None:
        """Copy a file or folder to the same place in the worktree, and return the copy.

        Return None if there is nothing to copy, or if the worktree has that path already.
        """
        target = self.layout.worktree / source.relative_to(self.layout.checkout)
        if not source.exists() or os.path.lexists(target):
            return None
        if not target.parent.resolve().is_relative_to(self.layout.worktree):  # a committed link leads elsewhere
            return None
        self.copy(source, target)
        return target

    def copy(self, source: Path, target: Path) -> None:
        """Copy `source` to `target`. Links in the copy that led into the checkout then lead into the worktree."""
        real_source = source.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        self._run_cp(real_source, target)
        if not target.is_dir():
            return
        self.moves[str(source)] = str(target)
        self.moves[str(real_source)] = str(target)
        for link in links_in(target):
            self._move_link(link, real_source / link.relative_to(target), real_source, target)

    def moved(self, text: str) -> str:
        """Return `text` with each of the user's paths replaced by the worktree's."""
        return move_paths(text, self.moves)

    def rewrite(self, files: Iterable[Path]) -> None:
        """Move the paths in each of these text files. Links, folders and binary files are skipped."""
        for file in files:
            if file.is_symlink() or not file.is_file() or file.stat().st_size > MAX_REWRITTEN_BYTES:
                continue
            old = file.read_bytes()
            if b"\0" in old:
                continue
            new = os.fsencode(self.moved(os.fsdecode(old)))
            if new != old:
                replace_content(file, new)

    def _run_cp(self, source: Path, target: Path) -> None:
        """Copy with `cp`, which can clone files, and which a stopped or killed run does not leave running."""
        for options in ([CLONE_OPTION], []):  # not every `cp` or file system can clone
            command = ["cp", "-RPp", *options, str(source), str(target)]
            ended = supervise(command, self.layout.worktree, lambda line: None, self.watch)
            if ended.status == 0:
                return
            shutil.rmtree(target, ignore_errors=True)
            if ended.was_stopped:
                break
        message = f"Cannot copy {source} into the worktree. {ended.errors.strip()}"
        raise SegueError("setup_failed", message, "Check the free space and the permissions.")

    def _move_link(self, link: Path, original: Path, source: Path, target: Path) -> None:
        """Make a copied link lead to the counterpart of what `original` leads to, or else to the same place."""
        named = Path(os.path.normpath(original.parent / os.readlink(original)))
        if named.is_relative_to(source):
            wanted = target / named.relative_to(source)
        else:
            twin = self.layout.twin_of(named)
            wanted = twin if twin and not _is_program(original) else named
        current = Path(os.path.normpath(link.parent / os.readlink(link)))
        if current != wanted:
            link.unlink()
            link.symlink_to(wanted)


def move_paths(text: str, moves: dict[str, str]) -> str:
    """Replace each whole path in `moves`, also where it starts a longer path or is part of a `file:` URL."""
    replacements = {}
    for old, new in moves.items():
        replacements[os.fsencode(old)] = os.fsencode(new)
        replacements[os.fsencode(new)] = os.fsencode(new)  # a path that has moved already must not move again
        replacements[_as_url(old)] = _as_url(new)
    longest_first = sorted(replacements, key=len, reverse=True)
    any_path = b"|".join(re.escape(path) for path in longest_first)
    pattern = b"(?<!%b)(?:%b)(?!%b)" % (NAME_CHARACTER, any_path, NAME_CHARACTER)
    return os.fsdecode(re.sub(pattern, lambda found: replacements[found[0]], os.fsencode(text)))


def replace_content(file: Path, content: bytes) -> None:
    """Give a copied file new content and keep its mode, even if it is read-only."""
    mode = file.stat().st_mode
    file.unlink()
    file.write_bytes(content)
    file.chmod(mode)


def hide_from_git(folder: Path) -> None:
    """Make git ignore a copied folder, whatever the repository's own ignore rules say."""
    ignore_file = folder / ".gitignore"
    ignore_file.unlink(missing_ok=True)
    ignore_file.write_text("*\n")


def links_in(folder: Path) -> Iterator[Path]:
    """Yield every symbolic link below `folder`. No link is followed."""
    with os.scandir(folder) as scan:
        entries = list(scan)
    for entry in entries:
        if entry.is_symlink():
            yield Path(entry.path)
        elif entry.is_dir():
            yield from links_in(Path(entry.path))


def _is_program(link: Path) -> bool:
    """Say whether a link is a virtualenv's Python, which stays where it is even if that is inside the checkout."""
    return link.parent.name == "bin" and link.name.startswith("python")


def _as_url(path: str) -> bytes:
    return f"file://{quote(os.fsencode(path))}".encode()
