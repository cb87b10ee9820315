"""Find Qwen Code's conversations.

They are under `~/.qwen/projects/<workspace's folder>/`:

    chats/<id>.jsonl                           a conversation
    chats/archive/<id>.jsonl                   an archived conversation
    chats/<id>.<something>.jsonl               other data about a conversation
    subagents/<parent's id>/agent-*.jsonl      a sub-agent
"""

import os
from collections.abc import Iterator
from pathlib import Path

from segue.tools.store import Ref, Store, expanded, files

HOME_VARIABLE = "QWEN_HOME"
MAX_DEPTH = 3  # folders between `projects` and a file


class QwenStore(Store):
    """Lists Qwen Code's conversations. `QWEN_RUNTIME_DIR` wins over `QWEN_HOME`, and both over Segue's settings."""

    variable = "QWEN_RUNTIME_DIR"
    other_variables = (HOME_VARIABLE,)

    def __init__(self, tool: str, configured_root: Path | None) -> None:
        if os.environ.get(HOME_VARIABLE):
            configured_root = None
        super().__init__(tool, configured_root)

    def default_root(self) -> Path:
        """Return Qwen Code's home, which also holds its settings."""
        return expanded(os.environ.get(HOME_VARIABLE) or Path.home() / ".qwen")

    def environment(self) -> dict[str, str]:
        """Return the variables that make Qwen Code use this store. A profile has its own settings and sign-in too."""
        return {HOME_VARIABLE: str(self.root)} if self.is_profile else super().environment()

    def scan(self, problems: list[str]) -> Iterator[Ref]:
        """Yield every conversation and sub-agent."""
        projects = str(self.root / "projects")
        for name, path, stat in files(projects, ".jsonl", MAX_DEPTH, problems):
            stem = name.removesuffix(".jsonl")
            match path.removeprefix(projects + os.sep).split(os.sep):
                case [_, "chats", *_] if "." not in stem:
                    yield self.file_ref(stem, path, stat)
                case [_, "subagents", *_] if stem.startswith("agent-"):
                    yield self.file_ref(stem, path, stat)


STORE = QwenStore
