"""Match Gemini CLI's project folders to workspaces. A conversation itself holds only a hash of its workspace.

    projects.json                  the registry: {"projects": {"/home/me/my_app": "my-app"}}
    tmp/my-app/.project_root       the marker, which names the workspace; history/my-app/ has one too
    tmp/<SHA-256 of the path>/     an older version's folder, which names no workspace

A project folder's name, such as `my-app`, is called a slug.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from segue.core.coerce import as_dict, as_text
from segue.core.errors import SegueError
from segue.core.files import write_new
from segue.core.jsonl import loads
from segue.core.leftovers import scratch_folder
from segue.core.locks import locked
from segue.core.paths import state_dir

MARKER = ".project_root"
LOCK_SECONDS = 10

# The workspace of an older version's folder is guessed from the paths near the start of a conversation.
SEARCHED_BYTES = 256 * 1024
MAX_PATHS_TRIED = 200
PATH_IN_JSON = re.compile(r'(?<![\w/<])(?:/[^"\\\n]{1,300}|[A-Za-z]:(?:\\\\[^"\\\n]{1,100}){1,30})')


def path_hash(workspace: str) -> str:
    """Return Gemini CLI's `projectHash` for a workspace."""
    return hashlib.sha256(workspace.encode(errors="replace")).hexdigest()


def project_of(path: str) -> Path:
    """Return the project folder that holds a conversation's file, or a sub-agent's."""
    folder = Path(path).parent
    return folder.parent if folder.name == "chats" else folder.parents[1]


def root_of(path: str) -> Path:
    """Return the `.gemini` folder that holds a conversation's file. On macOS, that may be the sandbox's folder."""
    return project_of(path).parents[1]


def workspace_of(root: Path, path: str, project_hash: str) -> str | None:
    """Find a conversation's workspace: from the marker, else the registry, else by guessing what was hashed."""
    project = project_of(path)
    workspace = _marked_workspace(project) or _registered_workspace(root, project.name)
    if workspace:
        return workspace
    for guess in _guess_workspaces(root, path):
        if path_hash(guess) in (project_hash, project.name):
            return guess
    return None


@contextmanager
def claim_project(root: Path, workspace: str) -> Iterator[tuple[Path, list[str]]]:
    """Yield the project folder that Gemini CLI will use for `workspace`, and warnings for the user.

    Only the marker is written, since Gemini CLI fills in its registry from that. If the caller fails, a new folder
    that is still empty is removed.
    """
    busy = SegueError("copy_busy", "Another command is writing to Gemini CLI.", "Run again when it has finished.")
    with locked(state_dir() / "locks" / "gemini-projects.lock", LOCK_SECONDS, busy):
        normalized = os.path.normcase(workspace)
        project = root / "tmp" / _choose_slug(root, normalized)
        is_new = not (project / MARKER).exists()
        if is_new:
            write_new(project / MARKER, [os.fsencode(normalized)])
        try:
            warnings = _migrate(root / "tmp" / path_hash(workspace), project)
            yield project, warnings
        except BaseException:
            with suppress(OSError):
                if is_new and _has_only_marker(project):
                    shutil.rmtree(project)
            raise


def _choose_slug(root: Path, workspace: str) -> str:
    """Choose a slug as Gemini CLI does: the registered slug, else a marked folder's, else a new slug."""
    registry = _read_registry(root)
    known_slugs = [registry.get(workspace)]
    for marker in root.glob(f"*/*/{MARKER}"):
        if os.path.normcase(_marked_workspace(marker.parent)) == workspace:
            known_slugs.append(marker.parent.name)
    for known_slug in known_slugs:
        if known_slug and _is_available(root, known_slug, workspace):
            return known_slug

    name = os.path.basename(workspace).lower()
    base = re.sub("[^a-z0-9]+", "-", name).strip("-") or "project"
    slug = base
    number = 0
    while slug in registry.values() or not _is_available(root, slug, workspace):
        number += 1
        slug = f"{base}-{number}"
    return slug


def _is_available(root: Path, slug: str, workspace: str) -> bool:
    """Say whether no marker gives this slug to a different workspace."""
    for base in ("tmp", "history"):
        owner = os.path.normcase(_marked_workspace(root / base / slug))
        if owner not in ("", workspace):
            return False
    return True


def _migrate(older: Path, project: Path) -> list[str]:
    """Copy an older version's folder into a new project folder, and return a warning that says so.

    Gemini CLI does this itself, but only while the new folder is empty. Adding a conversation first would therefore
    hide the older conversations.
    """
    if not (older.is_dir() and _has_only_marker(project)):
        return []
    with scratch_folder(".draft-", project.parent) as stage:
        staged = Path(stage, "older")
        shutil.copytree(older, staged, symlinks=True, ignore=shutil.ignore_patterns(MARKER))
        chats_first = sorted(staged.iterdir(), key=lambda path: path.name != "chats")
        for path in chats_first:
            path.rename(project / path.name)
    return [f"Copied {older} to {project}, as Gemini CLI does at its next start. A rollback does not undo this."]


def _has_only_marker(project: Path) -> bool:
    return os.listdir(project) == [MARKER]


def _marked_workspace(project: Path) -> str:
    """Return the workspace that a folder's marker names, or "" if there is no marker."""
    try:
        data = (project / MARKER).read_bytes()
    except OSError:
        return ""
    return data.decode("utf-8-sig", "replace").strip()


def _registered_workspace(root: Path, wanted_slug: str) -> str:
    for workspace, slug in _read_registry(root).items():
        if slug == wanted_slug:
            return workspace
    return ""


def _read_registry(root: Path) -> dict[str, str]:
    """Return each workspace's slug. Malformed slugs are ignored, because a slug becomes part of a path."""
    try:
        registry = as_dict(loads((root / "projects.json").read_bytes()))
    except OSError:
        return {}
    slugs = {}
    for workspace, slug in as_dict(registry.get("projects")).items():
        if re.fullmatch("[a-z0-9-]+", as_text(slug)):
            slugs[workspace] = slug
    return slugs


def _guess_workspaces(root: Path, path: str) -> Iterator[str]:
    """Yield the registered workspaces, the folders that the conversation mentions, and the current folders."""
    yield from _read_registry(root)

    with open(path, "rb") as file:
        text = file.read(SEARCHED_BYTES).decode(errors="replace")
    distinct_paths = dict.fromkeys(PATH_IN_JSON.findall(text))
    for escaped in islice(distinct_paths, MAX_PATHS_TRIED):
        mentioned = escaped.replace("\\\\", "\\")
        # The workspace may end at any separator, or at a space where the sentence continues.
        for boundary in re.finditer(r"[/\\ ]|$", mentioned):
            yield mentioned[: boundary.start()]

    with suppress(OSError):
        current = Path.cwd()
        for folder in (current, *current.parents):
            yield str(folder)
