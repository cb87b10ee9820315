"""A tool as a running program: is it the caller, is it at work, and how is a conversation resumed."""

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from segue.tools.store import Ref, Store


class Host(ABC):
    id_variable: ClassVar[str | None] = None
    """Names the conversation in the commands that the agent runs."""

    marker: ClassVar[str | None] = None
    """Set in the commands that the agent runs, if no id is."""

    other_variables: ClassVar[tuple[str, ...]] = ()
    """The rest of what the agent sets for its commands. Another agent must not inherit them."""

    def __init__(self, store: Store) -> None:
        self.store = store

    @abstractmethod
    def resume_arguments(self, ref: Ref) -> list[str] | None:
        """What the tool's program takes to open the conversation. None if it is picked in an application."""

    def is_caller(self, environ: Mapping[str, str]) -> bool:
        return any(environ.get(name) for name in (self.id_variable, self.marker) if name)

    def calling_id(self, environ: Mapping[str, str]) -> str | None:
        return environ.get(self.id_variable) or None if self.id_variable else None

    def is_running(self, ref: Ref) -> bool:
        """Whether an agent is known to have the conversation open."""
        return False

    def caveats(self, ref: Ref) -> list[str]:
        """What the user must do before the conversation can be resumed."""
        return []

    def variables(self) -> list[str]:
        return [name for name in (self.id_variable, self.marker, *self.other_variables) if name]


def has_live_session(root: Path, conversation_id: str) -> bool:
    """Claude Code and CodeBuddy keep a `sessions/<pid>.json` for each of their processes."""
    from segue.core.coerce import as_dict, as_int
    from segue.core.jsonl import loads  # only here, since every command that asks who called it imports this module

    for path in root.glob("sessions/*.json"):
        with suppress(OSError):  # it ended just now
            process = as_dict(loads(path.read_bytes()))
            if process.get("sessionId") == conversation_id and is_alive(as_int(process.get("pid"))):
                return True
    return False


def is_alive(pid: int) -> bool:
    if pid <= 0 or sys.platform == "win32":  # there, signal 0 is Ctrl-C
        return False
    try:
        os.kill(pid, 0)
    except PermissionError:
        return True
    except (OSError, OverflowError):
        return False
    return True
