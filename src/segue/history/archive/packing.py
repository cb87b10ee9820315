"""Turn a conversation into an entry, scrubbed of secrets. Private text is left out even if secrets are not."""

import os
from collections import Counter
from functools import cache
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from segue.conversation.model import Image, Message, Part, ToolCall, ToolResult
from segue.conversation.private import Withholder
from segue.conversation.redact import redact_message
from segue.conversation.secrets import Redactor
from segue.core import git
from segue.core.errors import SegueError
from segue.core.jsonl import DAMAGED, TORN
from segue.history.archive import entry
from segue.history.archive.reader import header_of
from segue.history.archive.store import Archive, Unpacked
from segue.history.reading import messages, overview, source_of, start_state
from segue.history.stores import Found
from segue.tools.reader import Reading
from segue.tools.store import Ref


class Packed(NamedTuple):
    path: str
    data: bytes
    title: str
    secrets: Counter[str]
    images: int


class Packer:
    def __init__(self, author: str, scrub: bool, paths: list[str]) -> None:
        self.author, self.scrub = author, scrub
        self._paths = {tuple(path.split("/")[-2:]): path for path in paths if entry.PLAIN_PATH.fullmatch(path)}
        self._unpacked = {Unpacked.of(ref.path).entry: ref for ref in Archive().store.scan([])}
        self._place = cache(_place)
        self._labels = cache(Redactor(os.environ, personal=True).text)

    def pack(self, found: Found) -> Packed:
        redactor, reading = Redactor(os.environ, personal=True), Reading()
        about = overview(found, Redactor(os.environ, personal=True) if self.scrub else None)
        lines, size, images = [], 0, 0
        for whole in messages(found, reading):
            message = whole if self.scrub else redact_message(whole, Withholder())
            scrubbed = self._scrubbed(message, redactor)  # in any case, to say what was found
            lines.append(msgspec.json.encode(scrubbed if self.scrub else message) + b"\n")
            images += sum(isinstance(part, Image) or len(getattr(part, "images", ())) for part in message.parts)
            if (size := size + len(lines[-1])) > entry.MAX_SIZE - entry.MAX_HEADER:
                raise SegueError(
                    "too_large", f"{about.id} is over the limit of {entry.MAX_SIZE // 1_000_000} MB an entry."
                )

        author = about.author or self.author
        name = (entry.folder_name(author.partition("@")[0]), entry.file_name(about.tool, about.id, about.workspace))
        repository, subfolder = (about.repository, "") if about.author else self._place(about.workspace)
        path = self._paths.get(name)
        earlier = self._unpacked.get(entry.short_name(path or ""))
        if earlier and (reading.skipped[DAMAGED] or reading.skipped[TORN]) and len(lines) < _length(earlier):
            raise SegueError("unreadable", f"{about.id} is damaged, so its longer entry in the archive is kept.")
        if earlier and not repository:
            before, _ = header_of(earlier)  # the workspace may be gone by now
            repository, subfolder = before.repository, before.subfolder
        fields = about._asdict() | {
            "author": author.partition("@")[0],
            "repository": repository,
            "subfolder": subfolder,
            "ending": about.ending and about.ending._asdict(),
            "copied_from": source._asdict() if (source := source_of(found)) else None,
            "usage": reading.usage,
            "git_at_start": msgspec.to_builtins(start_state(found, reading)),
            "scrubbed": self.scrub,
        }
        try:
            header = msgspec.convert(self._hidden(fields) if self.scrub else fields, entry.Header)
        except msgspec.ValidationError as error:
            raise SegueError("unreadable", f"{about.id} cannot be an entry: {error}.") from None
        path = path or "/".join([entry.FOLDER, entry.folder_name(header.repository or "no-repository"), *name])
        data = b"".join([msgspec.json.encode(header), b"\n", *lines])
        return Packed(path, data, self._labels(about.title), redactor.found, images)

    def _scrubbed(self, message: Message, redactor: Redactor) -> Message:
        """Also the fields that are mere labels, since nothing may leave the machine unchecked."""
        message = redact_message(message, redactor)
        parts = [self._relabelled(part, redactor) for part in message.parts]
        return replace(message, parts=parts, model=message.model and self._labels(message.model))

    def _relabelled(self, part: Part, redactor: Redactor) -> Part:
        if isinstance(part, ToolCall):
            return replace(part, id=redactor.text(part.id), name=self._labels(part.name))
        return replace(part, call_id=redactor.text(part.call_id)) if isinstance(part, ToolResult) else part

    def _hidden(self, value: object) -> object:
        if isinstance(value, dict):
            return {key: self._hidden(item) for key, item in value.items()}
        return self._labels(value) if isinstance(value, str) else value


def _length(ref: Ref) -> int:
    """An entry's number of messages."""
    with open(ref.path, "rb") as file:
        return sum(1 for _ in file) - 1


def _place(workspace: str | None) -> tuple[str | None, str]:
    """A workspace's repository, and its folder in that."""
    if not (workspace and os.path.isdir(workspace) and (repository := git.repository_of(workspace))):
        return None, ""
    return repository, (git.try_git(workspace, "rev-parse", "--show-prefix") or "").rstrip("/")
