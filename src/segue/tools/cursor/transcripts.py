"""Exported transcripts. They have no results, call ids or model, so they are read only for want of the chat."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from segue.conversation.model import Message
from segue.conversation.overview import Ending
from segue.core import jsonl
from segue.core.coerce import as_dict, as_text
from segue.tools.cursor_cli.exports import FOLDER
from segue.tools.cursor_cli.records import Record, ending_of, failure, messages_of
from segue.tools.reader import Glance, Reading, first_prompt

SPEAKER = re.compile(r"^(user|assistant):[ \t]*$", re.MULTILINE)
MARKER = re.compile(r"^\[(Thinking|Tool call|Tool result)\] ?", re.MULTILINE)
ARGUMENT = re.compile(r"^ {1,2}(\w+): ?", re.MULTILINE)


def glance(path: Path) -> Glance:
    head: Iterable[Record]
    tail: Iterable[Record]
    if path.suffix == ".txt":
        head = list(_from_text(path))
        tail = reversed(head)
    else:
        head, tail = jsonl.head(str(path), jsonl.OBJECTS), jsonl.tail(str(path), jsonl.OBJECTS)
    opening: list[Message] = []
    for message in messages_of(head, Reading()):
        opening.append(message)
        if first_prompt([message]):
            break
    if not opening and path.stat().st_size and not any(jsonl.head(str(path), jsonl.OBJECTS)):
        raise ValueError("none of its lines is a record")
    return Glance(
        title=first_prompt(opening),
        workspace=_workspace(next(folder.parent for folder in path.parents if folder.name == FOLDER)),
        started_at=next((message.at for message in opening if message.at), None),
        ending=_ending(tail) if opening else None,
        parent=path.parent.parent.name if path.parent.name == "subagents" else None,
    )


def read(path: Path, reading: Reading) -> Iterator[Message]:
    """Always from the start, since Cursor rewrites the file whenever a chat is resumed."""
    if path.suffix == ".txt":
        return messages_of(_from_text(path), reading)
    return messages_of((record for _, record in jsonl.records(str(path), jsonl.OBJECTS, reading.skipped)), reading)


def _workspace(project: Path) -> str | None:
    trusted = project / ".workspace-trusted"
    about = as_dict(jsonl.loads(trusted.read_bytes())) if trusted.is_file() else {}
    if path := as_text(about.get("workspacePath")):
        return path
    folders = list(_folders(project.name))
    return folders[0] if len(folders) == 1 else None  # better unknown than another project's


def _folders(slug: str, folder: str = "") -> Iterator[str]:
    """The existing folders that a transcript's project name could stand for. It keeps only letters and digits."""
    rest = _slug(slug)
    if not folder and os.name == "nt":
        drive, _, rest = rest.partition("-")
        folder = f"{drive}:"
    try:
        names = sorted(os.listdir(folder + os.sep))
    except OSError:
        return
    for name in names:
        own, path = _slug(name), folder + os.sep + name
        if own and own == rest and os.path.isdir(path):
            yield path
        elif own and rest.startswith(f"{own}-"):
            yield from _folders(rest[len(own) :], path)


def _slug(name: str) -> str:
    return re.sub("[^A-Za-z0-9]+", "-", name).strip("-")


def _ending(newest_first: Iterable[Record]) -> Ending | None:
    for record in newest_first:
        if record.get("type") in ("turn_ended", "error"):
            return Ending("finished") if record.get("status") in ("success", "completed") else failure(record)
        if ending := ending_of(messages_of([record], Reading())):
            return ending
    return None


def _from_text(path: Path) -> Iterator[Record]:
    """The older form, as the records of the newer."""
    for role, said in _sections(SPEAKER, path.read_text(encoding="utf-8-sig", errors="replace"))[1:]:
        for marker, text in _sections(MARKER, said) if role == "assistant" else [("", said)]:
            if marker == "Tool call":
                lines, _, text = text.partition("\n\n")
                (_, name), *arguments = _sections(ARGUMENT, lines)
                yield {"role": role, "content": [{"type": "tool_use", "name": name, "input": dict(arguments)}]}
            elif marker == "Tool result":  # only the tool's name, which the reply may follow
                text = text.partition("\n\n")[2]
            yield {"role": role, "content": [{"type": "thinking" if marker == "Thinking" else "text", "text": text}]}


def _sections(heading: re.Pattern[str], text: str) -> list[tuple[str, str]]:
    """Each heading with the text under it, after the text that has none."""
    pieces = ["", *heading.split(text)]
    return list(zip(pieces[::2], (piece.strip() for piece in pieces[1::2]), strict=True))
