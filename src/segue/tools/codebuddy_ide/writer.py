"""Write a copy for CodeBuddy IDE: a conversation's folder, and an entry in its workspace's index."""

import shutil
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from segue.conversation.dialect import Dialect, Form
from segue.conversation.prepare import Limits
from segue.core.errors import SegueError
from segue.core.files import private_file
from segue.core.leftovers import cleared_after_kill
from segue.core.paths import workspace_key
from segue.core.system import is_windows
from segue.core.times import iso
from segue.tools.codebuddy_ide.layout import files_of
from segue.tools.codebuddy_ide.sidebar import Sidebar, open_sidebar
from segue.tools.codebuddy_ide.store import INDEX, CodeBuddyIdeStore
from segue.tools.codebuddy_ide.workspaces import folder_name, workspace_of
from segue.tools.store import Ref
from segue.tools.writer import Draft, Writer

ID_BYTES = 16


class CodeBuddyIdeWriter(Writer):
    """Adds copies to CodeBuddy IDE's store, and removes them.

    The folder is written before its entry and removed after it, so the IDE never lists a missing folder.
    """

    store: CodeBuddyIdeStore
    limits = Limits(
        window=128_000,
        dialect=Dialect(
            shell=Form("execute_command", ("command",)),
            read=Form("read_file", ("filePath",)),
            write=Form("write_to_file", ("filePath", "content")),
            edit=Form("replace_in_file", ("filePath", "old_str", "new_str")),
        ),
    )

    def check(self) -> None:
        """Raise an error if no account has a history folder yet."""
        self._find_history()

    def check_workspace(self, workspace: str) -> None:
        """Raise an error if the workspace's folder cannot be chosen, or if its index is damaged."""
        Sidebar(self._workspace_folder(workspace))

    def copy_id(self, digest: bytes) -> str:
        """Return an id in the IDE's own form, which is 32 hex digits."""
        return digest[:ID_BYTES].hex()

    def write(self, draft: Draft) -> list[str]:
        """Write the folder and list it, and return a reminder to restart the IDE."""
        folder = self._workspace_folder(draft.workspace) / draft.id
        staged = _staging_path(folder)
        now = iso(datetime.now(UTC))
        entry = {"id": draft.id, "type": "craft", "name": draft.title, "createdAt": now, "lastMessageAt": now}
        with open_sidebar(folder.parent) as sidebar, cleared_after_kill(staged):
            _discard(staged)  # a killed write may have left it
            try:
                for name, content in files_of(draft):
                    private_file(staged / name).write_bytes(content)
                staged.rename(folder)
            except BaseException:
                _discard(staged)
                raise
            sidebar.add(entry)
        return [f"Restart CodeBuddy IDE and open {draft.workspace} to see the copy in its history."]

    def delete(self, ref: Ref) -> None:
        """Unlist a conversation, and remove its folder."""
        folder = Path(ref.path).parent
        staged = _staging_path(folder)
        with open_sidebar(folder.parent) as sidebar:
            sidebar.remove(ref.id)
            _discard(staged)
            folder.rename(staged)  # hidden first, so that a kill cannot leave half a conversation to be found
            _discard(staged)

    def _find_history(self) -> Path:
        """Return the history folder of the account that was used last, preferring the IDE to an extension."""
        histories = [Path(history) for history in self.store.histories([])]
        if not histories:
            message = f"CodeBuddy IDE would not list a copy: no account has a history in {self.store.root}."
            raise SegueError("tool_unavailable", message, "Sign in to the IDE, send one message and try again.")
        return max(histories, key=self._rank_history)

    def _rank_history(self, history: Path) -> tuple[bool, float]:
        is_ide = "CodeBuddyIDE" in history.relative_to(self.store.root).parts
        paths = [history, *history.glob(f"*/{INDEX}")]
        last_used = max(path.stat().st_mtime for path in paths)
        return is_ide, last_used

    def _workspace_folder(self, workspace: str) -> Path:
        """Return the folder for a workspace's conversations.

        The IDE hashes the path as it was opened, perhaps through a link. So a folder that the IDE has already made
        for the workspace is preferred to a new one.
        """
        history = self._find_history()
        hashed = history / folder_name(workspace)
        if hashed.is_dir():
            return hashed
        for folder in history.iterdir():
            owner = workspace_of(folder)
            if owner and workspace_key(owner) == workspace_key(workspace):
                return folder
        if is_windows():  # it is not known how the IDE spells a Windows path before hashing it
            message = f"CodeBuddy IDE might not list a copy: it has no conversation in {workspace} yet."
            hint = "Open that folder in the IDE, send one message and try again."
            raise SegueError("tool_unavailable", message, hint)
        return hashed


def _staging_path(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}.draft")


def _discard(staged: Path) -> None:
    """Remove a staging folder, and the workspace's folder too if that leaves it empty."""
    shutil.rmtree(staged, ignore_errors=True)
    with suppress(OSError):
        staged.parent.rmdir()


WRITER = CodeBuddyIdeWriter
