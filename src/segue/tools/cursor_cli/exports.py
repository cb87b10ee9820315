"""Find and remove the transcripts that both the agent and the editor export. Neither ever loads a transcript.

They are under `~/.cursor/projects/<project>/agent-transcripts`:

    <id>/<id>.jsonl                       a chat
    <parent's id>/subagents/<id>.jsonl    a sub-agent
    <id>.txt                              a chat, as older versions exported it
"""

import os
from collections.abc import Iterator
from pathlib import Path

from segue.tools.store import entries, expanded, files

TRANSCRIPTS_FOLDER = "agent-transcripts"
MAX_DEPTH = 2  # folders between that folder and a file


def exports(problems: list[str]) -> Iterator[tuple[str, str, os.stat_result]]:
    """Yield the chat id, the path and the file status of every transcript."""
    data_folder = expanded(os.environ.get("CURSOR_DATA_DIR") or Path.home() / ".cursor")
    for project in entries(data_folder / "projects", problems):
        folder = os.path.join(project, TRANSCRIPTS_FOLDER)
        for name, path, stat in files(folder, (".jsonl", ".txt"), MAX_DEPTH, problems):
            chat_id, _, _ = name.rpartition(".")
            yield chat_id, path, stat


def remove_exports(chat_id: str) -> None:
    """Remove a chat's transcripts. Otherwise Segue would list a deleted chat again, from its transcript."""
    import shutil

    paths = [Path(path) for found_id, path, _ in exports([]) if found_id == chat_id]
    for path in paths:
        if path.parent.name == chat_id:
            shutil.rmtree(path.parent, ignore_errors=True)
        path.unlink(missing_ok=True)
