"""Turn a conversation into an entry, scrubbed of secrets. Private text is left out even if secrets are not."""

import os
from collections import Counter
from functools import cache
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from segue.conversation.model import Message, Part, ToolCall, ToolResult, images_in
from segue.conversation.overview import Overview
from segue.conversation.private import Withholder
from segue.conversation.redact import redact_message
from segue.conversation.secrets import Redactor
from segue.core import git
from segue.core.errors import SegueError
from segue.core.jsonl import DAMAGED, TORN
from segue.history.archive import entry
from segue.history.archive.reader import header_of
from segue.history.archive.store import Archive
from segue.history.archive.unpacked import Unpacked
from segue.history.moves.record import Moves
from segue.history.reading import messages, overview, source_of, start_state
from segue.history.stores import Found
from segue.tools.reader import Reading
from segue.tools.store import Ref
from segue.tools.tool import base_name


class Packed(NamedTuple):
    """An entry that is ready to commit. `secrets` counts what was found by kind, whether or not it was scrubbed."""

    path: str
    data: bytes
    title: str
    secrets: Counter[str]
    images: int
    is_damaged: bool


class _Body(NamedTuple):
    """An entry's messages as lines of JSON, and what was found in them."""

    lines: list[bytes]
    secrets: Counter[str]
    images: int


class _Location(NamedTuple):
    """A workspace's repository, and the workspace's path inside that repository."""

    repository: str | None
    subfolder: str = ""


class Packer:
    """Packs conversations for one push. `paths` are the paths that the archive already has."""

    def __init__(self, author: str, scrub: bool, paths: list[str]) -> None:
        self.author = author
        self.scrub = scrub
        # An entry keeps its path even if its repository is renamed, so paths are looked up by author and file.
        self._paths: dict[tuple[str, str], str] = {}
        for path in paths:
            if entry.PLAIN_PATH.fullmatch(path):
                *_, author_folder, file_name = path.split("/")
                self._paths[author_folder, file_name] = path
        self._unpacked = {Unpacked.of(ref.path).entry: ref for ref in Archive().store.scan([])}
        self._moves = Moves.load()
        self._locate = cache(_locate)
        self._scrub_label = cache(_new_redactor().text)  # for short texts that repeat, such as a model's name

    def pack(self, found: Found) -> Packed:
        """Turn a conversation into an entry. Raises `too_large` or `unreadable`."""
        reading = Reading()
        about = overview(found, _new_redactor() if self.scrub else None)
        about = about._replace(tool=base_name(about.tool))  # a profile's name means nothing on another machine
        _refuse_if_too_large(found)
        body = self._body(found, reading)

        author, _, _ = (about.author or self.author).partition("@")  # git's user.name may be an email address
        author_folder = entry.folder_name(author)
        file_name = entry.file_name(about.tool, about.id, about.workspace)
        path = self._paths.get((author_folder, file_name))
        earlier = self._unpacked.get(entry.short_name(path)) if path else None

        header = self._header(found, about, reading, author, self._location(found, about, earlier))
        header_line = msgspec.json.encode(header) + b"\n"
        if len(header_line) > entry.MAX_HEADER:  # no reader would accept the entry
            raise SegueError("too_large", f"{about.id} has a header over the limit of {entry.MAX_HEADER} bytes.")
        if not path:
            repository_folder = entry.folder_name(header.repository or "no-repository")
            path = f"{entry.FOLDER}/{repository_folder}/{author_folder}/{file_name}"
        return Packed(
            path=path,
            data=b"".join([header_line, *body.lines]),
            title=self._scrub_label(about.title),
            secrets=body.secrets,
            images=body.images,
            is_damaged=bool(reading.skipped[DAMAGED] or reading.skipped[TORN]),
        )

    def _body(self, found: Found, reading: Reading) -> _Body:
        redactor = _new_redactor()
        lines = []
        size = 0
        images = 0
        for original in messages(found, reading):
            if self.scrub:
                message = self._scrub_message(original, redactor)
            else:
                message = redact_message(original, Withholder())
                self._scrub_message(message, redactor)  # only to count the secrets for the preview
            line = msgspec.json.encode(message) + b"\n"
            lines.append(line)
            size += len(line)
            images += sum(len(images_in(part)) for part in message.parts)
            _check_size(found, size)
        return _Body(lines=lines, secrets=redactor.found, images=images)

    def _location(self, found: Found, about: Overview, earlier: Ref | None) -> _Location:
        workspace = self._moves.workspace_of(found.ref.key, about.workspace)
        # Only an imported conversation has an author, and its workspace is on another machine.
        location = _Location(about.repository) if about.author else self._locate(workspace)
        if earlier and not location.repository:  # the workspace may have been deleted since the last push
            header, _ = header_of(earlier)
            return _Location(repository=header.repository, subfolder=header.subfolder)
        return location

    def _header(
        self, found: Found, about: Overview, reading: Reading, author: str, location: _Location
    ) -> entry.Header:
        """Build the header from plain values, so that every text in it is scrubbed and then validated."""
        source = source_of(found)
        start = start_state(found, reading)
        fields = about._asdict() | {
            "author": author,
            "repository": location.repository,
            "subfolder": location.subfolder,
            "ending": about.ending._asdict() if about.ending else None,
            "copied_from": source._asdict() if source else None,
            "usage": reading.usage,
            "git_at_start": msgspec.to_builtins(start),
            "scrubbed": self.scrub,
        }
        if other_branches := reading.branches - {start.branch if start else None}:
            fields["other_git_branches"] = sorted(other_branches)
        try:
            return msgspec.convert(self._scrub_fields(fields) if self.scrub else fields, entry.Header)
        except msgspec.ValidationError as error:
            raise SegueError("unreadable", f"{about.id} cannot be an entry: {error}.") from None

    def _scrub_message(self, message: Message, redactor: Redactor) -> Message:
        """Redact a message, including its ids and names, since nothing may leave the machine unchecked."""
        message = redact_message(message, redactor)
        parts = [self._scrub_ids_and_names(part, redactor) for part in message.parts]
        model = self._scrub_label(message.model) if message.model else message.model
        return replace(message, parts=parts, model=model)

    def _scrub_ids_and_names(self, part: Part, redactor: Redactor) -> Part:
        if isinstance(part, ToolCall):
            return replace(part, id=redactor.text(part.id), name=self._scrub_label(part.name))
        if isinstance(part, ToolResult):
            return replace(part, call_id=redactor.text(part.call_id))
        return part

    def _scrub_fields(self, value: object) -> object:
        if isinstance(value, dict):
            return {key: self._scrub_fields(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._scrub_fields(item) for item in value]
        return self._scrub_label(value) if isinstance(value, str) else value


def _refuse_if_too_large(found: Found) -> None:
    """Measure a conversation that may be over the limit. Reading it takes a small part of the time of scrubbing it."""
    is_compressed = found.ref.path.endswith(".zst")
    if found.ref.size <= entry.MAX_SIZE and not is_compressed:
        return
    size = 0
    for message in messages(found, Reading()):
        size += len(msgspec.json.encode(message))
        _check_size(found, size)


def _check_size(found: Found, size: int) -> None:
    if size > entry.MAX_SIZE - entry.MAX_HEADER:
        megabytes = entry.MAX_SIZE // 1_000_000
        raise SegueError("too_large", f"{found.ref.id} is over the limit of {megabytes} MB for one entry.")


def _new_redactor() -> Redactor:
    return Redactor(os.environ, personal=True)


def _locate(workspace: str | None) -> _Location:
    """Ask git which repository a workspace is in, and where in it."""
    if not workspace or not os.path.isdir(workspace):
        return _Location(repository=None)
    repository = git.repository_of(workspace)
    if not repository:
        return _Location(repository=None)
    prefix = git.try_git(workspace, "rev-parse", "--show-prefix") or ""
    return _Location(repository=repository, subfolder=prefix.rstrip("/"))
