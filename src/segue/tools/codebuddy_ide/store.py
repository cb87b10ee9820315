"""Find CodeBuddy IDE's conversations.

Each account has a history folder, `CodeBuddyExtension/Data/<user>/<editor>/[<account>/]history`, which holds:

    <MD5 of the workspace>/index.json          the workspace's list of conversations
    <MD5 of the workspace>/<id>/index.json     one conversation's list of messages
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from segue.core.system import is_macos, is_windows
from segue.tools.store import Ref, Store, entries

INDEX = "index.json"
DATA_FOLDER = "CodeBuddyExtension/Data"
LOGIN_FOLDER = "Public"  # holds the login tokens, so Segue never looks inside


class CodeBuddyIdeStore(Store):
    """Lists the conversations of every account, in the IDE and in other editors' extensions."""

    def default_root(self) -> Path:
        """Return the data folder. Windows and Linux each have two possible places, and the first that exists wins."""
        home = Path.home()
        if is_macos():
            return home / "Library/Application Support" / DATA_FOLDER
        if is_windows():
            usual_base = os.environ.get("LOCALAPPDATA") or home / "AppData/Local"
            other_base = os.environ.get("APPDATA") or home / "AppData/Roaming"
        else:
            usual_base = os.environ.get("XDG_DATA_HOME") or home / ".local/share"
            other_base = os.environ.get("XDG_CONFIG_HOME") or home / ".config"
        usual = Path(usual_base, DATA_FOLDER)
        other = Path(other_base, DATA_FOLDER)
        return other if os.path.isdir(other) and not os.path.isdir(usual) else usual

    def histories(self, problems: list[str]) -> Iterator[str]:
        """Yield the history folder of each account in each editor."""
        for user in _folders(self.root, problems):
            if user.name == LOGIN_FOLDER:
                continue
            for editor in _folders(user, problems):
                for folder in _folders(editor, problems):
                    account_history = os.path.join(folder, "history")
                    if folder.name == "history":  # the default account has no folder of its own
                        yield folder.path
                    elif os.path.isdir(account_history):
                        yield account_history

    def scan(self, problems: list[str]) -> Iterator[Ref]:
        """Yield every conversation."""
        for history in self.histories(problems):
            for workspace in _folders(history, problems):
                yield from self._conversations(workspace.path, problems)

    def _conversations(self, workspace: str, problems: list[str]) -> Iterator[Ref]:
        """Yield the conversations in one workspace's folder."""
        from zlib import crc32

        workspace_index = b""
        with suppress(OSError), open(os.path.join(workspace, INDEX), "rb") as file:
            workspace_index = file.read()
        for folder in _folders(workspace, problems):
            path = os.path.join(folder, INDEX)
            try:
                ref = self.file_ref(folder.name, path, os.stat(path))
            except FileNotFoundError:  # nothing has been said in the conversation yet
                continue
            except OSError as error:
                problems.append(f"{error.strerror}: {folder.path}")
                continue
            # Renaming a conversation changes only its entry in the workspace's index, so the stamp includes that.
            entry = _raw_entry(workspace_index, ref.id)
            yield ref._replace(stamp=f"{ref.stamp}:{crc32(entry)}")


def _raw_entry(workspace_index: bytes, conversation_id: str) -> bytes:
    """Cut a conversation's entry out of the index without decoding it, to keep a scan quick."""
    list_start = workspace_index.find(b"[")
    id_start = workspace_index.find(os.fsencode(conversation_id), list_start)
    if id_start < 0:
        return b""
    entry_start = workspace_index.rfind(b"{", 0, id_start)
    entry_end = workspace_index.find(b"}", id_start)
    return workspace_index[entry_start:entry_end]


def _folders(parent: str | os.PathLike[str], problems: list[str]) -> list[os.DirEntry[str]]:
    """Return the folders in `parent`. Hidden folders, such as a copy that is being written, are left out."""
    return [entry for entry in entries(parent, problems) if not entry.name.startswith(".") and _is_folder(entry)]


def _is_folder(entry: os.DirEntry[str]) -> bool:
    # `is_dir` saves a system call, but raises on a link that cannot be followed.
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()


STORE = CodeBuddyIdeStore
