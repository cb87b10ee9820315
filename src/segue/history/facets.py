"""Collect what a conversation can be filtered by, beyond its overview: its branches, models and files."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from segue.conversation.calls import Shell, actions, path_of
from segue.conversation.model import Message, ToolCall
from segue.history.reading import start_state
from segue.history.stores import Found
from segue.tools.reader import Reading

FILE_KINDS = ("read", "write", "edit")
ABSOLUTE_PATH = re.compile(r"[/~]|[A-Za-z]:/")


class Facets:
    """The models that answered in a conversation, and the files that were read or edited there.

    A file's path is absolute if the workspace is known, and has forward slashes on every system.
    """

    def __init__(self, workspace: str | None) -> None:
        self.models: set[str] = set()
        self.files: set[str] = set()
        self._workspace = (workspace or "").replace("\\", "/")

    def watch(self, stream: Iterable[Message]) -> Iterator[Message]:
        """Yield the messages unchanged, noting the model and the files of each."""
        for message in stream:
            if message.model:
                self.models.add(message.model)
            for part in message.parts:
                if isinstance(part, ToolCall) and part.kind in FILE_KINDS:
                    self.files.update(self._whole_path(path) for path in _paths_in(part))
            yield message

    def _whole_path(self, path: str) -> str:
        path = path.replace("\\", "/")
        if not ABSOLUTE_PATH.match(path):
            path = posixpath.join(self._workspace, path)
        return posixpath.normpath(path)


def branches_of(found: Found, reading: Reading) -> list[str]:
    """Return every git branch that is known of a conversation, once `reading` has reached the conversation's end."""
    starts = (reading.git_at_start, start_state(found, reading))
    return sorted(reading.branches | {start.branch for start in starts if start and start.branch})


def _paths_in(call: ToolCall) -> list[str]:
    """Return the path that a call names, or the paths in its patch."""
    if path := path_of(call):
        return [path]
    return [action.path for action in actions(call) if not isinstance(action, Shell)]
