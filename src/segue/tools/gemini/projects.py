"""Which folder under `tmp/` belongs to which workspace. A conversation itself holds only a hash of the path."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count, islice
from pathlib import Path

from segue.core.coerce import as_dict, as_text
from segue.core.errors import SegueError
from segue.core.files import write_new
from segue.core.jsonl import loads
from segue.core.locks import locked
from segue.core.paths import state_dir

MARKER = ".project_root"
LOCK_SECONDS = 10
SEARCHED = 1 << 18  # bytes of a conversation in which its workspace is looked for
PATH = re.compile(r'(?<![\w/<])(?:/[^"\\\n]{1,300}|[A-Za-z]:(?:\\\\[^"\\\n]{1,100}){1,30})')


def path_hash(workspace: str) -> str:
    return hashlib.sha256(workspace.encode(errors="replace")).hexdigest()


def project_of(path: str) -> Path:
    """The folder that holds a conversation's file, or a sub-agent's."""
    folder = Path(path).parent
    return folder.parent if folder.name == "chats" else folder.parents[1]


def workspace_of(root: Path, path: str, wanted_hash: str) -> str | None:
    project = project_of(path)
    if owner := _owner(project) or next((key for key, slug in _registry(root).items() if slug == project.name), ""):
        return owner
    return next((each for each in _guesses(root, path) if path_hash(each) in (wanted_hash, project.name)), None)


@contextmanager
def claimed(root: Path, workspace: str) -> Iterator[tuple[Path, list[str]]]:
    """The folder that Gemini CLI will take for `workspace`, and warnings. It fills in its registry from the marker."""
    busy = SegueError("copy_busy", "Another command is writing to Gemini CLI.", "Run again when it has finished.")
    with locked(state_dir() / "locks" / "gemini-projects.lock", LOCK_SECONDS, busy):
        owner = os.path.normcase(workspace)
        project = _folder_for(root, owner)
        if is_new := not (project / MARKER).exists():
            write_new(project / MARKER, [os.fsencode(owner)])
        try:
            yield project, _bring_over(root / "tmp" / path_hash(workspace), project)
        except BaseException:
            with suppress(OSError):
                if is_new and _is_bare(project):
                    shutil.rmtree(project)
            raise


def _folder_for(root: Path, owner: str) -> Path:
    registry, projects = _registry(root), root / "tmp"

    def is_free(slug: str) -> bool:
        return all(os.path.normcase(_owner(root / base / slug)) in ("", owner) for base in ("tmp", "history"))

    marked = (path.parent for path in root.glob(f"*/*/{MARKER}") if os.path.normcase(_owner(path.parent)) == owner)
    if slug := next(filter(is_free, filter(None, [registry.get(owner), *(each.name for each in marked)])), None):
        return projects / slug
    name = re.sub("[^a-z0-9]+", "-", os.path.basename(owner).lower()).strip("-") or "project"
    slugs = (f"{name}-{number}" if number else name for number in count())
    return projects / next(slug for slug in slugs if slug not in registry.values() and is_free(slug))


def _bring_over(older: Path, project: Path) -> list[str]:
    """Gemini CLI copies an older version's folder only into a bare one, so adding to that would hide the older."""
    if older.is_dir() and _is_bare(project):
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=project.parent) as stage:
            draft = shutil.copytree(older, Path(stage, "older"), symlinks=True, ignore=shutil.ignore_patterns(MARKER))
            for path in sorted(Path(draft).iterdir(), key=lambda path: path.name != "chats"):
                path.rename(project / path.name)
        return [f"Copied {older} to {project}, as Gemini CLI does at its next start. A rollback leaves that there."]
    return []


def _is_bare(project: Path) -> bool:
    return os.listdir(project) == [MARKER]


def _owner(project: Path) -> str:
    try:
        return (project / MARKER).read_bytes().decode("utf-8-sig", "replace").strip()
    except OSError:
        return ""


def _registry(root: Path) -> dict[str, str]:
    """Each workspace's folder name."""
    with suppress(OSError):
        projects = as_dict(as_dict(loads((root / "projects.json").read_bytes())).get("projects"))
        return {key: slug for key, slug in projects.items() if re.fullmatch("[a-z0-9-]+", as_text(slug))}
    return {}


def _guesses(root: Path, path: str) -> Iterator[str]:
    """The workspaces that Gemini CLI knows, the folders of the paths that the conversation names, and this one."""
    yield from _registry(root)
    with open(path, "rb") as file:
        text = file.read(SEARCHED).decode(errors="replace")
    for named in islice(dict.fromkeys(PATH.findall(text)), 200):
        named = named.replace("\\\\", "\\")
        yield from (named[: end.start()] for end in re.finditer(r"[/\\ ]|$", named))
    with suppress(OSError):
        yield from map(str, (Path.cwd(), *Path.cwd().parents))
