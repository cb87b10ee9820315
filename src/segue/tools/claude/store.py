"""Find Claude Code's conversations. There is no index or database, only files:

projects/<folder>/<id>.jsonl                          a conversation
projects/<folder>/<id>/subagents/agent-<id>.jsonl     a sub-agent's conversation
projects/<folder>/<id>/tool-results/                  output that was too long for a record
projects/<folder>/<id>/custom-title.json              the name that the user gave
"""

import os
from collections.abc import Iterator
from pathlib import Path

from segue.tools.store import Ref, Store, files, newest_with_id, read_settings

DEFAULT_RETENTION_DAYS = 30
SUBAGENT_PREFIX = "agent-"
MAX_DEPTH = 5  # how many folders below `projects` a sub-agent's file is looked for
MAIN_FILE_SEPARATORS = 2  # in `/<folder>/<id>.jsonl`


class ClaudeStore(Store):
    """Claude Code's folder, which is `~/.claude` by default."""

    variable = "CLAUDE_CONFIG_DIR"
    ages_by_file_date = True

    def default_root(self) -> Path:
        """Return `~/.claude`."""
        return Path.home() / ".claude"

    def retention_days(self) -> float:
        """Return `cleanupPeriodDays` from the user's settings."""
        days = read_settings(self.root / "settings.json").get("cleanupPeriodDays")
        return days if type(days) is int and days > 0 else DEFAULT_RETENTION_DAYS

    def scan(self, problems: list[str], named: str = "") -> Iterator[Ref]:
        """Yield every conversation, or only those whose file name contains `named`."""
        projects = str(self.root / "projects")
        for name, path, stat in files(projects, ".jsonl", MAX_DEPTH, problems, named):
            is_main_file = path.count(os.sep, len(projects)) <= MAIN_FILE_SEPARATORS
            if is_main_file or name.startswith(SUBAGENT_PREFIX):
                yield self.file_ref(name.removesuffix(".jsonl"), path, stat)

    def locate(self, conversation_id: str) -> Ref | None:
        """Find a conversation by its file name, which spares a `stat` call on every other file."""
        return newest_with_id(conversation_id, self.scan([], named=conversation_id))


STORE = ClaudeStore
