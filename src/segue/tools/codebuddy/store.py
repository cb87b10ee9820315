"""Find CodeBuddy Code's conversations.

They are under `~/.codebuddy`:

    projects/<workspace's folder>/<id>.jsonl                     a conversation
    projects/<workspace's folder>/<id>/subagents/<name>.jsonl    a sub-agent
    projects/<workspace's folder>/<id>/tool-results/             output that was too large for a record
    blobs/<first two digits>/<SHA-256>.<extension>               images, shared by all conversations
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from segue.tools.store import Ref, Store, files

SUBAGENTS = "subagents"
MAX_DEPTH = 3  # folders between `projects` and a file


class CodeBuddyStore(Store):
    """Lists CodeBuddy Code's conversations."""

    variable = "CODEBUDDY_CONFIG_DIR"

    def default_root(self) -> Path:
        """Return `~/.codebuddy`."""
        return Path.home() / ".codebuddy"

    def scan(self, problems: list[str]) -> Iterator[Ref]:
        """Yield every conversation and sub-agent."""
        return self.scan_root(self.root, problems)

    def scan_root(self, root: Path, problems: list[str]) -> Iterator[Ref]:
        """Yield the conversations and sub-agents under one root. WorkBuddy has several."""
        projects = str(root / "projects")
        for name, path, stat in files(projects, ".jsonl", MAX_DEPTH, problems):
            depth = path.count(os.sep, len(projects)) - 1
            is_conversation = depth == 1
            is_sub_agent = depth == MAX_DEPTH and path.endswith(f"{os.sep}{SUBAGENTS}{os.sep}{name}")
            if is_conversation or is_sub_agent:
                yield self.file_ref(name.removesuffix(".jsonl"), path, stat)


class Location(NamedTuple):
    """Where a conversation's file is. `parent` is the id of the conversation that a sub-agent worked for."""

    root: Path
    project: Path
    parent: str | None


def location_of(ref: Ref) -> Location:
    """Work out a conversation's location from its path."""
    folder = Path(ref.path).parent
    is_sub_agent = folder.name == SUBAGENTS and folder.parent.name != "projects"  # a workspace may have that name too
    project = folder.parent.parent if is_sub_agent else folder
    parent = folder.parent.name if is_sub_agent else None
    return Location(root=project.parent.parent, project=project, parent=parent)


STORE = CodeBuddyStore
