"""Read the instruction files that the earlier agents loaded and the next agent will not load by itself.

The files come from this machine's disk. A repository may be anyone's, so its imports and links are followed only
inside it. Otherwise a `CLAUDE.md` could send any file of the user's to a model.
"""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from segue.conversation.handover.state import Rule
from segue.conversation.secrets import Redactor
from segue.core.paths import is_repository
from segue.tools.instructions import Instructions
from segue.tools.tool import Tool

MAX_FILE_SIZE = 256 * 1024
MAX_FILES = 100
MAX_IMPORT_DEPTH = 5  # as in Claude Code and Gemini CLI
CUT_SHORT = "\n[The rest of this file is left out.]"
IMPORT = re.compile(r"(?<!\S)@(?P<path>(?:\\ |\S)+)")
CODE = re.compile(r"^```.*?^```|`[^`\n]*`", re.DOTALL | re.MULTILINE)  # an @ in code is not an import


class _Source(NamedTuple):
    """A file to load. Its real path and its imports must lie in `boundary`. The user's own files have no boundary."""

    path: Path
    boundary: Path | None
    follows_imports: bool
    depth: int = 0


def missing_rules(sources: Iterable[Tool], target: Tool | None, workspace: str) -> tuple[Rule, ...]:
    """Return the files that any of `sources` loads in `workspace` and `target` does not, with secrets redacted."""
    if target and not target.instructions.loads_on_resume:  # so its own files are missing too
        return missing_rules([*sources, target], None, workspace)

    files: dict[Path, Rule] = {}
    for source in sources:
        files |= _loaded_by(source.instructions, Path(workspace))
    if not files:
        return ()

    known_texts = set()  # a linked or duplicated file need not be sent again
    if target:
        known_texts = {rule.text for rule in _loaded_by(target.instructions, Path(workspace)).values()}
    redactor = Redactor(os.environ)
    missing = []
    for rule in files.values():
        has_own_words = bool(IMPORT.sub("", rule.text).strip())
        if has_own_words and rule.text not in known_texts:
            known_texts.add(rule.text)
            missing.append(rule._replace(text=redactor.text(rule.text)))
    return tuple(missing)


def _loaded_by(instructions: Instructions, workspace: Path) -> dict[Path, Rule]:
    """Return what a tool loads, by real path. Each file comes before its imports."""
    loaded: dict[Path, Rule] = {}
    waiting = list(_sources(instructions, workspace))
    while waiting and len(loaded) < MAX_FILES:
        source = waiting.pop(0)
        real_path = _allowed_path(source)
        if not real_path or real_path in loaded:
            continue
        text = _read(real_path)
        loaded[real_path] = Rule(path=os.path.normpath(source.path), text=text)
        if source.follows_imports and source.depth < MAX_IMPORT_DEPTH:
            imports = _imports(text, source.path.parent)
            waiting[:0] = [source._replace(path=path, depth=source.depth + 1) for path in imports]
    return loaded


def _sources(instructions: Instructions, workspace: Path) -> Iterator[_Source]:
    """Yield the files that a tool starts from: the user's, the project's from the top down, then its memory."""
    follows_imports = instructions.follows_imports
    for path in _matches(instructions.personal_folder(), instructions.personal_files):
        yield _Source(path, boundary=None, follows_imports=follows_imports)

    folders = [workspace, *workspace.parents]
    repository = next(filter(is_repository, folders), workspace)
    for folder in reversed(folders):
        is_inside = folder.is_relative_to(repository)
        if is_inside or instructions.reads_above_repository:
            for path in _matches(folder, instructions.project_files):
                yield _Source(path, boundary=repository if is_inside else folder, follows_imports=follows_imports)

    for path in instructions.memory_files(repository):
        yield _Source(path, boundary=path.parent, follows_imports=False)


def _matches(folder: Path, groups: tuple[tuple[str, ...], ...]) -> Iterator[Path]:
    """Yield the files that the first matching pattern of each group names."""
    for alternatives in groups:
        for pattern in alternatives:
            try:
                found = sorted(folder.glob(pattern))
            except OSError:
                continue
            if found:
                yield from found
                break


def _allowed_path(source: _Source) -> Path | None:
    """Return the real path of a regular file inside its boundary, or else None. Git's own folder is outside."""
    try:
        real_path = source.path.resolve()
        if not real_path.is_file():  # reading a pipe or a device might never end
            return None
        if source.boundary is None:
            return real_path
        inner_path = real_path.relative_to(source.boundary.resolve())
    except (OSError, ValueError, RuntimeError):  # RuntimeError is a loop of links
        return None
    return None if ".git" in map(str.lower, inner_path.parts) else real_path


def _read(path: Path) -> str:
    """Return a file's text. An unreadable or binary file gives no text."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_FILE_SIZE + 1)
    except OSError:
        return ""
    if "\0" in text:
        return ""
    if len(text) > MAX_FILE_SIZE:
        whole_lines, _, _ = text.rpartition("\n")  # half of a secret would not be recognised
        return whole_lines + CUT_SHORT
    return text.strip()


def _imports(text: str, folder: Path) -> list[Path]:
    """Return the paths that a file imports. A mention such as `@reviewers` gives a path that does not exist."""
    names = IMPORT.findall(CODE.sub(" ", text))
    paths = []
    for name in list(dict.fromkeys(names))[:MAX_FILES]:
        path = name.replace("\\ ", " ").rstrip(".,;:)")
        paths.append(folder / os.path.expanduser(path))
    return paths
