"""Write a copy that Codex can list, draw and resume: a rollout (`rollout.py`), and a row for the picker."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from segue.conversation.dialect import Dialect, Form
from segue.conversation.prepare import Limits
from segue.conversation.todos import todo_objects
from segue.core.coerce import as_dict, as_int, as_text
from segue.core.errors import SegueError, cause
from segue.core.files import write_new
from segue.core.jsonl import encode_lines
from segue.tools.codex import history, picker
from segue.tools.codex.config import config_path, read_config
from segue.tools.codex.rollout import rollout_records
from segue.tools.codex.store import UUID_LENGTH, base_id, rollouts
from segue.tools.store import Ref
from segue.tools.windows import recorded_window
from segue.tools.writer import Draft, Writer

DEFAULT_PROVIDER = "openai"
WINDOW_KEY = "model_context_window"


class CodexWriter(Writer):
    """Adds copies to Codex's store, and deletes them."""

    limits = Limits(
        window=258_400,
        dialect=Dialect(
            shell=Form("exec_command", ("cmd",)),
            todos=Form("update_plan", lambda todos: {"plan": todo_objects(todos, text_key="step")}),
        ),
    )

    def stated_window(self) -> int | None:
        """Return the window in Codex's settings, or else the window of its latest turn."""
        with suppress(OSError, ValueError):
            if configured := as_int(_setting(read_config(self.store.root), WINDOW_KEY)):
                return configured
        return recorded_window(_newest_rollouts(self.store.root), WINDOW_KEY)

    def check(self) -> None:
        """Raise `tool_unavailable` if Codex's settings cannot be read."""
        self._provider()

    def write(self, draft: Draft) -> list[str]:
        """Write the rollout and add it to the picker. Returns a warning if the picker could not be updated."""
        root = self.store.root
        now = datetime.now()
        path = root / f"sessions/{now:%Y/%m/%d}/rollout-{now:%Y-%m-%dT%H-%M-%S}-{draft.id}.jsonl"
        provider = self._provider()
        lines = encode_lines(rollout_records(draft, provider))
        write_new(path, lines, draft=root / f".{draft.id}.draft")
        if problem := picker.register(self.tool, draft, path, provider):
            return [f"Codex's picker may not list the copy until it has been resumed by its id: {problem}."]
        return []

    def delete(self, ref: Ref) -> None:
        """Remove the thread's files and its row. Raises `write_failed` if a fork needs the turns in those files."""
        thread_files = []
        other_files = []
        for ids, path, _ in rollouts(self.store.root, []):
            if ids.startswith(ref.id):
                thread_files.append((ids, path))
            else:
                other_files.append((ids, path))

        base_ids = {base_id(ids) for ids, _ in thread_files}
        for ids, path in other_files:
            if _base_of(path) in base_ids:
                fork = ids[:UUID_LENGTH]
                message = f"The Codex conversation {fork} is a fork of this copy, and needs the copy's turns."
                raise SegueError("write_failed", message, "Delete the fork in Codex first.")

        picker.forget(self.tool, ref.id)
        for _, path in thread_files:
            Path(path).unlink(missing_ok=True)

    def _provider(self) -> str:
        """Return the user's model provider. A thread is bound to its provider, and the picker hides the others."""
        try:
            config = read_config(self.store.root)
        except (OSError, ValueError) as error:
            message = f"Cannot read Codex's model provider from {config_path(self.store.root)}: {cause(error)}"
            raise SegueError("tool_unavailable", message, "Fix that file. Codex needs it too.") from None
        return as_text(_setting(config, "model_provider")) or DEFAULT_PROVIDER


def _setting(config: dict[str, Any], key: str) -> object:
    """Return a setting from the chosen profile, or else from the top of the file."""
    profiles = as_dict(config.get("profiles"))
    profile = as_dict(profiles.get(as_text(config.get("profile"))))
    return profile.get(key) or config.get(key)


def _newest_rollouts(root: Path) -> Iterator[Path]:
    """Yield rollouts by the time in their paths, newest first, listing only as many days as the caller needs."""
    for month in sorted(root.glob("sessions/*/*"), reverse=True):
        for day in sorted(month.glob("*"), reverse=True):
            yield from sorted(day.glob("rollout-*.jsonl"), reverse=True)


def _base_of(path: str) -> str | None:
    """Return the id of the file that a rollout continues, if any."""
    try:
        header = history.header(path)
    except Exception:  # a file that cannot be read is not a fork of anything
        return None
    return as_text(as_dict(header.history_base).get("thread_id"))


WRITER = CodexWriter
