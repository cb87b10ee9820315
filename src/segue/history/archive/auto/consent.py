"""Record which projects may be pushed to a remote archive without asking.

The record is in the archive's own folder, among the user's data. So a yes holds for one remote only, and no file in a
repository can give it.
"""

import os
from pathlib import Path

import msgspec

from segue.core import git
from segue.core.errors import SegueError, cause
from segue.core.files import write_atomically
from segue.core.paths import workspace_key
from segue.core.workcopy import WorkCopy
from segue.history.archive.repository import Repository

FILE = "auto-consent.json"
VERSION = 1


class Consent(msgspec.Struct):
    """The user's answers for one remote.

    `projects` has each approved project's origin, by the project's folder. `held` has the paths of the entries that
    were waiting to be sent when a yes was withdrawn.
    """

    version: int = VERSION
    projects: dict[str, str | None] = {}
    held: list[str] = []


class Coverage:
    """Says which workspaces are archived automatically: all for a private archive, and approved ones for a remote."""

    def __init__(self, repository: Repository, also: Path | None = None) -> None:
        """`also` is a project to count as approved, for a preview."""
        self._is_private = not repository.url
        self._answers: dict[str, bool] = {}
        self._roots: set[str] = set()
        self.consent = load(repository)
        folders = [str(also)] if also else []
        for folder, origin in self.consent.projects.items():
            is_same_project = os.path.isdir(folder) and git.repository_of(folder) == origin
            if is_same_project:
                folders.append(folder)
        for folder in folders:
            self._roots.update(map(workspace_key, [folder, *_worktrees_of(folder)]))

    def covers(self, workspace: str | None) -> bool:
        """Say whether the conversations of a workspace are archived automatically."""
        if self._is_private:
            return True
        if not workspace or not os.path.isabs(workspace):
            return False
        if workspace not in self._answers:
            self._answers[workspace] = self._is_approved(Path(workspace))
        return self._answers[workspace]

    def _is_approved(self, workspace: Path) -> bool:
        if not os.path.isdir(workspace):
            # Tools remove their worktrees at the end. Any other missing folder may have been another project.
            owner = _owner_of_removed_worktree(workspace)
            if not owner:
                return False
            workspace = owner
        return workspace_key(str(project_at(workspace).root)) in self._roots


def project_at(folder: str | os.PathLike[str]) -> WorkCopy:
    """Return the project around a folder. A repository of dotfiles does not make one project of the home folder."""
    workcopy = WorkCopy.at(folder)
    if workcopy.root != Path.home().resolve():
        return workcopy
    own = Path(folder).resolve()
    return WorkCopy(root=own, main=own, is_git=False)


def load(repository: Repository) -> Consent:
    """Read the answers for an archive. Raises `unreadable` if the record is damaged or is a newer Segue's."""
    path = repository.folder / FILE
    try:
        consent = msgspec.json.decode(path.read_bytes(), type=Consent)
    except FileNotFoundError:
        return Consent()
    except (OSError, ValueError) as error:
        hint = "Delete that file, and run segue archive auto on in each project again."
        raise SegueError("unreadable", f"Cannot read {path}: {cause(error)}", hint) from None
    if consent.version > VERSION:
        raise SegueError("unreadable", f"{path} was written by a newer Segue.", "Upgrade Segue.")
    return consent


def give(repository: Repository, project: Path) -> None:
    """Approve automatic pushes of a project to this archive."""
    with repository.locked():
        consent = load(repository)
        consent.projects[str(project)] = git.repository_of(project)
        _save(repository, consent)


def withdraw(repository: Repository, project: Path | None) -> None:
    """Withdraw the yes of a project, or of every project. Entries that are still waiting are held back."""
    with repository.locked():
        consent = load(repository)
        kept = {folder: origin for folder, origin in consent.projects.items() if project and Path(folder) != project}
        if kept != consent.projects:
            _save(repository, Consent(projects=kept, held=list(repository.unsent())))


def release_sent(repository: Repository) -> None:
    """Forget the held entries that the user has since sent by hand."""
    with repository.locked():
        consent = load(repository)
        waiting = repository.unsent()
        still_held = [path for path in consent.held if path in waiting]
        if still_held != consent.held:
            _save(repository, Consent(projects=consent.projects, held=still_held))


def _save(repository: Repository, consent: Consent) -> None:
    write_atomically(repository.folder / FILE, [msgspec.json.encode(consent)])


def _owner_of_removed_worktree(workspace: Path) -> Path | None:
    """Return PROJECT if a missing folder is `PROJECT/.TOOL/worktrees/NAME`, and that repository is still there.

    A tool's worktrees in the home folder may be of any project, so they have no owner.
    """
    tool_folder = workspace.parent.parent
    is_tools_worktree = workspace.parent.name == "worktrees" and tool_folder.name.startswith(".")
    project = tool_folder.parent
    if is_tools_worktree and os.path.isdir(project) and project_at(project).is_git:
        return project
    return None


def _worktrees_of(folder: str) -> list[str]:
    """Return the worktrees that a repository lists, and that name that repository in turn.

    Any folder can claim to be a worktree. And git goes on listing a deleted worktree, whose path another project may
    have taken. So neither side's word is enough.
    """
    if not project_at(folder).is_git and not os.path.isfile(os.path.join(folder, "HEAD")):  # nor a bare repository
        return []
    listing = git.try_git(folder, "worktree", "list", "--porcelain") or ""
    listed = [line.removeprefix("worktree ") for line in listing.splitlines() if line.startswith("worktree ")]
    existing = filter(os.path.isdir, listed)
    project = workspace_key(folder)
    return [worktree for worktree in existing if workspace_key(str(WorkCopy.at(worktree).main)) == project]
