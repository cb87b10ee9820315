"""The base class that says which instruction files a tool loads when it starts. `history/rules.py` reads them."""

from pathlib import Path
from typing import ClassVar

from segue.tools.store import Store


class Instructions:
    """Names a tool's instruction files. A tool whose folder has no `instructions.py` loads `AGENTS.md` alone."""

    project_files: ClassVar[tuple[tuple[str, ...], ...]] = (("AGENTS.md",),)
    """Glob patterns, tried in each folder from the repository's top down to the workspace.

    Each inner tuple lists alternatives, of which the first that matches is loaded.
    """

    personal_files: ClassVar[tuple[tuple[str, ...], ...]] = ()
    """Patterns of the same form, tried in `personal_folder`."""

    follows_imports: ClassVar[bool] = False
    """Whether `@path` in a file loads that path too."""

    reads_above_repository: ClassVar[bool] = False
    """Whether `project_files` are also tried in the folders above the repository."""

    loads_on_resume: ClassVar[bool] = True
    """Whether the files are also loaded into a resumed copy. If not, the handover note carries them."""

    def __init__(self, store: Store) -> None:
        self.store = store

    def personal_folder(self) -> Path:
        """Return the folder of the user's own instructions, which hold for every project."""
        return self.store.root

    def memory_files(self, repository: Path) -> list[Path]:
        """Return the notes that the agent keeps for itself about a repository. The files need not exist."""
        return []
