"""Find Kimi Code's conversations.

They are under `~/.kimi-code/sessions/<workspace's folder>/<id>/`:

    state.json                      the conversation's title and workspace
    agents/main/wire.jsonl          the log
    agents/<agent>/wire.jsonl       a sub-agent's log

`~/.kimi` belongs to the earlier Kimi CLI, and is not read.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from segue.tools.store import Ref, Store, entries, with_title_stamp

CONVERSATIONS = "sessions"
STATE_FILE = "state.json"
LOG_FILE = "wire.jsonl"
MAIN_AGENT = "main"


class KimiStore(Store):
    """Lists Kimi Code's conversations."""

    variable = "KIMI_CODE_HOME"

    def default_root(self) -> Path:
        """Return `~/.kimi-code`."""
        return Path.home() / ".kimi-code"

    def scan(self, problems: list[str]) -> Iterator[Ref]:
        """Yield every conversation and sub-agent."""
        for workspace in entries(self.root / CONVERSATIONS, problems):
            if workspace.name.startswith("."):  # Kimi Code's own index
                continue
            for conversation in entries(workspace.path, problems):
                yield from self._agents(conversation, problems)

    def _agents(self, conversation: os.DirEntry[str], problems: list[str]) -> Iterator[Ref]:
        for agent in entries(os.path.join(conversation.path, "agents"), problems):
            log = os.path.join(agent.path, LOG_FILE)
            try:
                stat = os.stat(log)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                problems.append(f"{error.strerror}: {log}")
                continue
            if agent.name == MAIN_AGENT:
                ref = self.file_ref(conversation.name, log, stat)
                yield with_title_stamp(ref, os.path.join(conversation.path, STATE_FILE))
            else:  # a sub-agent's name is unique only within its conversation
                yield self.file_ref(f"{agent.name}_{conversation.name}", log, stat)


def conversation_folder(ref: Ref) -> Path:
    """Return the folder that holds the conversation's state and all of its agents."""
    return Path(ref.path).parents[2]


STORE = KimiStore
