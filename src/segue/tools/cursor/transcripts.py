"""Read Cursor's exported transcripts. They have no results, call ids or model, so they are only a fallback.

A `.jsonl` transcript has the records that `cursor_cli.records` reads. An older `.txt` transcript looks like this:

    user:
    Fix the test.
    assistant:
    [Thinking] ...
    [Tool call] Read
      path: test_shop.py

    [Tool result] Read
"""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from segue.conversation.model import Message
from segue.conversation.overview import Ending
from segue.core import jsonl
from segue.core.coerce import as_dict, as_text
from segue.core.system import is_windows
from segue.tools.cursor_cli.exports import TRANSCRIPTS_FOLDER
from segue.tools.cursor_cli.records import END_OF_TURN_TYPES, Record, ending_for_error, ending_of, messages_of
from segue.tools.reader import Glance, Reading, first_prompt

SPEAKER = re.compile(r"^(user|assistant):[ \t]*$", re.MULTILINE)
MARKER = re.compile(r"^\[(Thinking|Tool call|Tool result)\] ?", re.MULTILINE)
ARGUMENT = re.compile(r"^ {1,2}(\w+): ?", re.MULTILINE)


def glance(path: Path) -> Glance:
    """Describe a transcript from its two ends and its place on disk."""
    head: Iterable[Record]
    tail: Iterable[Record]
    if path.suffix == ".txt":
        head = list(_text_records(path))
        tail = reversed(head)
    else:
        head = jsonl.head(str(path), jsonl.OBJECTS)
        tail = jsonl.tail(str(path), jsonl.OBJECTS)

    opening: list[Message] = []  # up to the first prompt
    for message in messages_of(head, Reading()):
        opening.append(message)
        if first_prompt([message]):
            break
    if not opening and path.stat().st_size and not any(jsonl.head(str(path), jsonl.OBJECTS)):
        raise ValueError("none of its lines is a record")

    project = next(folder.parent for folder in path.parents if folder.name == TRANSCRIPTS_FOLDER)
    is_sub_agent = path.parent.name == "subagents"
    return Glance(
        title=first_prompt(opening),
        workspace=_find_workspace(project),
        started_at=next((message.at for message in opening if message.at), None),
        ending=_find_ending(tail) if opening else None,
        parent=path.parent.parent.name if is_sub_agent else None,
    )


def read(path: Path, reading: Reading) -> Iterator[Message]:
    """Yield the messages, always from the start, because Cursor rewrites the file whenever a chat is resumed."""
    if path.suffix == ".txt":
        return messages_of(_text_records(path), reading)
    lines = jsonl.records(str(path), jsonl.OBJECTS, reading.skipped)
    return messages_of((record for _, record in lines), reading)


def _find_workspace(project: Path) -> str | None:
    """Find a project folder's workspace, from Cursor's note that it is trusted or else from the folder's name."""
    note = project / ".workspace-trusted"
    trusted = as_dict(jsonl.loads(note.read_bytes())) if note.is_file() else {}
    if path := as_text(trusted.get("workspacePath")):
        return path

    slug = _slug(project.name)
    top = ""
    if is_windows():
        drive, _, slug = slug.partition("-")
        top = f"{drive}:"
    folders = list(_matching_folders(top, slug))
    return folders[0] if len(folders) == 1 else None  # no workspace is better than another project's


def _matching_folders(parent: str, slug: str) -> Iterator[str]:
    """Yield the existing folders under `parent` that a slug could stand for. A dash may be any punctuation."""
    try:
        names = sorted(os.listdir(parent + os.sep))
    except OSError:
        return
    for name in names:
        name_slug = _slug(name)
        if not name_slug:
            continue
        path = parent + os.sep + name
        if name_slug == slug and os.path.isdir(path):
            yield path
        elif slug.startswith(f"{name_slug}-"):
            yield from _matching_folders(path, slug.removeprefix(f"{name_slug}-"))


def _slug(name: str) -> str:
    return re.sub("[^A-Za-z0-9]+", "-", name).strip("-")


def _find_ending(newest_first: Iterable[Record]) -> Ending | None:
    for record in newest_first:
        if record.get("type") in END_OF_TURN_TYPES:
            is_success = record.get("status") in ("success", "completed")
            return Ending("finished") if is_success else ending_for_error(record)
        if ending := ending_of(messages_of([record], Reading())):
            return ending
    return None


def _text_records(path: Path) -> Iterator[Record]:
    """Convert a `.txt` transcript to the records of a `.jsonl` transcript."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    _preamble, *turns = _sections(SPEAKER, text)
    for role, body in turns:
        blocks = _reply_blocks(body) if role == "assistant" else [{"type": "text", "text": body}]
        for block in blocks:
            yield {"role": role, "content": [block]}


def _reply_blocks(reply: str) -> list[Record]:
    """Split a reply at its markers. A call or a result ends at a blank line, and the reply's text may follow."""
    blocks: list[Record] = []
    for marker, text in _sections(MARKER, reply):
        if marker == "Tool call":
            call, _, text = text.partition("\n\n")
            (_, name), *arguments = _sections(ARGUMENT, call)
            blocks.append({"type": "tool_use", "name": name, "input": dict(arguments)})
        elif marker == "Tool result":  # it has only the tool's name, and no output
            _, _, text = text.partition("\n\n")
        blocks.append({"type": "thinking" if marker == "Thinking" else "text", "text": text})
    return blocks


def _sections(heading: re.Pattern[str], text: str) -> list[tuple[str, str]]:
    """Return each heading with the text under it. First comes the text before any heading, with "" as its heading."""
    pieces = ["", *heading.split(text)]
    headings = pieces[0::2]
    bodies = [body.strip() for body in pieces[1::2]]
    return list(zip(headings, bodies, strict=True))
