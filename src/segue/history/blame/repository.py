"""Ask git where each line of a file came from, and what a commit changed. Nothing here writes to the repository."""

import codecs
import os
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from segue.core import git
from segue.core.errors import SegueError
from segue.core.safe_git import QuietGit

MAX_FILE_BYTES = 5_000_000
CONTEXT_LINES = 3
UNSHALLOW_HINT = "Run git fetch --unshallow."

BLAME_HEADER = re.compile(r"(?P<commit>[0-9a-f]{40,64}) (?P<old>\d+) (?P<new>\d+)")
HUNK_HEADER = re.compile(r"@@ -\S+ \+(?P<start>\d+)")
COMMIT_FORMAT = "%H%n%at%n%ct%n%P%n%(trailers:key=Entire-Checkpoint,valueonly,unfold,separator=%x20)%n%s"
# The user's settings must not change the form of a diff.
DIFF_OPTIONS = ("-p", "-w", "-M", f"-U{CONTEXT_LINES}", "--no-ext-diff", "--no-textconv", "--no-color", "--no-prefix")


class Commit(NamedTuple):
    """A commit. Times are in Unix seconds, and `checkpoints` are the ids in its Entire trailers."""

    id: str
    authored_at: int
    committed_at: int
    parents: tuple[str, ...]
    checkpoints: tuple[str, ...]
    subject: str


class Origin(NamedTuple):
    """Where a line was added: the commit, and the line's path and number in it. An uncommitted line has no commit."""

    commit: Commit | None
    path: str
    number: int


class Line(NamedTuple):
    """A line of a file. `origin` is None for a line that only stands beside the lines that were asked about."""

    number: int
    text: str
    origin: Origin | None


class FileDiff(NamedTuple):
    """What a commit did to a file. `lines` are the added lines, among a few unchanged lines."""

    path: str
    old_path: str
    lines: list[Line]
    removed: list[str]


class Repository:
    """The working copy that a folder is in."""

    def __init__(self, folder: str | Path) -> None:
        top = git.top_level(folder)
        if not top:
            hint = "Run segue blame in a git repository."
            raise SegueError("invalid_workspace", f"{folder} is not in a git repository.", hint)
        self.root = Path(top)
        self.git = QuietGit(self.root)

    def resolve(self, name: str) -> Commit:
        """Return the commit that an id, a branch or another name points at. Raises `not_found`."""
        commit_id = git.commit_of(self.root, name) if "\0" not in name else None
        if not commit_id:
            raise SegueError("not_found", f"{name} is not a commit in {self.root}.", "Run git log to see the commits.")
        return self.commits([commit_id])[commit_id]

    @cached_property
    def head(self) -> str | None:
        """The id of the commit that is checked out, or None before the first commit."""
        return git.commit_of(self.root, "HEAD")

    @cached_property
    def tracked_paths(self) -> list[str]:
        """The paths of the tracked files."""
        return git.split_entries(self.git("ls-files", "-z"))

    def commits(self, ids: Iterable[str]) -> dict[str, Commit]:
        """Describe commits, by their full ids."""
        wanted = "".join(f"{commit_id}\n" for commit_id in ids).encode()
        if not wanted:
            return {}
        options = ("-z", "--no-walk", "--stdin", "--no-notes", "--encoding=UTF-8", f"--format={COMMIT_FORMAT}")
        commits = {}
        for entry in git.split_entries(self.git("log", *options, stdin=wanted)):
            commit_id, authored_at, committed_at, parents, checkpoints, subject = entry.split("\n", 5)
            commits[commit_id] = Commit(
                id=commit_id,
                authored_at=int(authored_at or 0),
                committed_at=int(committed_at or 0),
                parents=tuple(parents.split()),
                checkpoints=tuple(checkpoints.split()),
                subject=os.fsencode(subject).decode(errors="replace"),
            )
        return commits

    def is_cut_off(self, commit: Commit) -> bool:
        """Say whether a shallow clone lacks a commit's parents. Git then gives every older line to that commit."""
        if commit.parents:
            return False
        header, _, _ = git.git(self.root, "cat-file", "commit", commit.id).partition(b"\n\n")
        return b"\nparent " in header

    def objects(self, names: list[str]) -> list[bytes | None]:
        """Return the content of each named object, such as `HEAD:README.md`, or None if there is no such object."""
        if not names:
            return []
        request = b"".join(os.fsencode(name) + b"\n" for name in names)
        output = git.git(self.root, "cat-file", "--batch=%(objectsize)", stdin=request)
        contents: list[bytes | None] = []
        position = 0
        for _ in names:
            header_end = output.index(b"\n", position)
            size = output[position:header_end]
            position = header_end + 1
            if size.isdigit():
                contents.append(output[position : position + int(size)])
                position += int(size) + 1
            else:
                contents.append(None)
        return contents

    def text_of(self, path: str, commit: Commit | None) -> list[str]:
        """Return a file's lines, at a commit or else as the file is on disk. A binary or huge file is refused."""
        data = self._stored_file(path, commit) if commit else self._file_on_disk(path)
        if len(data) > MAX_FILE_BYTES:
            message = f"{path} is larger than {MAX_FILE_BYTES // 1_000_000} MB."
            raise SegueError("too_large", message, "Use git blame, and then segue blame --commit.")
        if b"\0" in data:
            message = f"{path} is a binary file or is in UTF-16, so git cannot tell its lines apart."
            raise SegueError("usage", message, "Use git log, and then segue blame --commit.")
        return os.fsdecode(data).removesuffix("\n").split("\n") if data else []

    def origins(self, path: str, commit: Commit | None, first: int, last: int) -> dict[int, Origin]:
        """Return the origin of each line from `first` to `last`, following moves, copies and renames."""
        if not commit and not self._has_history(path):
            return {number: Origin(None, path, number) for number in range(first, last + 1)}

        revision = [commit.id] if commit else []
        options = ("--porcelain", "-w", "-M", "-C", "--no-textconv", f"-L{first},{last}")
        places = {}
        paths: dict[str, str] = {}  # git names a commit's file once, and again only if the commit has several
        header = None
        for row in self._blame(*options, *revision, "--", path).split("\n"):
            if header is None:
                header = BLAME_HEADER.match(row)
            elif row.startswith("filename "):
                paths[header["commit"]] = _unquoted(row.removeprefix("filename "))
            elif row.startswith("\t"):  # the line's text, which ends its entry
                places[int(header["new"])] = (header["commit"], paths[header["commit"]], int(header["old"]))
                header = None

        commits = self.commits(commit_id for commit_id in paths if commit_id.strip("0"))
        return {
            number: Origin(commits.get(commit_id), old_path, old_number)
            for number, (commit_id, old_path, old_number) in places.items()
        }

    def is_committed(self, path: str) -> bool:
        """Say whether a file on disk is the same as in the commit that is checked out."""
        options = ("--porcelain", "--ignored", "--untracked-files=all")
        return not self.git("--literal-pathspecs", "status", *options, "--", path)

    def diff(self, commit: Commit) -> list[FileDiff]:
        """Return what a commit changed in each text file. A merge is compared with its first parent."""
        if self.is_cut_off(commit):
            message = f"This shallow clone lacks the parent of {commit.id[:10]}, so that commit's changes are unknown."
            raise SegueError("not_found", message, UNSHALLOW_HINT)
        sides = [commit.parents[0], commit.id] if commit.parents else ["--root", commit.id]
        patch = self.git("diff-tree", "-r", "--no-commit-id", *DIFF_OPTIONS, *sides)
        diffs = [_file_diff(section, commit) for section in f"\n{patch}".split("\ndiff --git ")[1:]]
        return [diff for diff in diffs if diff.path]

    def _blame(self, *arguments: str) -> str:
        """Run `git blame`, even if the file that the setting `blame.ignoreRevsFile` names is missing."""
        try:
            return self.git("blame", *arguments)
        except git.GitError:
            return self.git("blame", "--no-ignore-revs-file", *arguments)

    def _has_history(self, path: str) -> bool:
        """Say whether a file is in the index or the last commit. `git blame` refuses any other file."""
        return bool(self.head and self.git("--literal-pathspecs", "ls-files", "--with-tree=HEAD", "--", path))

    def _stored_file(self, path: str, commit: Commit) -> bytes:
        try:
            return git.git(self.root, "cat-file", "blob", f"{commit.id}:{path}")
        except git.GitError:
            hint = "Give the path that the file had in that commit."
            raise SegueError("not_found", f"The commit {commit.id[:10]} has no file {path}.", hint) from None

    def _file_on_disk(self, path: str) -> bytes:
        file = self.root / path
        if not file.is_file():
            hint = "Give the path of a file. Use -L for its lines, and --commit for a commit or a deleted file."
            raise SegueError("not_found", f"{file} is not a file.", hint)
        with file.open("rb") as opened:
            return opened.read(MAX_FILE_BYTES + 1)


def _file_diff(section: str, commit: Commit) -> FileDiff:
    """Read one file's part of a patch. The path is empty if no line changed, as for a binary file."""
    header, _, hunks = section.partition("\n@@")
    paths = [_unquoted(row[4:].removesuffix("\t")) for row in header.split("\n") if row.startswith(("--- ", "+++ "))]
    paths = [path for path in paths if path != "/dev/null"] or [""]
    diff = FileDiff(path=paths[-1], old_path=paths[0], lines=[], removed=[])
    number = 0
    for row in f"@@{hunks}".split("\n"):
        if hunk := HUNK_HEADER.match(row):
            number = int(hunk["start"])
        elif row.startswith("-"):
            diff.removed.append(row[1:])
        elif not row.startswith(("\\", "@@")):
            origin = Origin(commit, diff.path, number) if row.startswith("+") else None
            diff.lines.append(Line(number, row[1:], origin))
            number += 1
    return diff


def _unquoted(path: str) -> str:
    """Undo the quotes and escapes that git puts on a path with unusual characters."""
    if not path.startswith('"'):
        return path
    one_character_a_byte = codecs.decode(os.fsencode(path[1:-1]), "unicode_escape")
    return os.fsdecode(one_character_a_byte.encode("latin-1"))
