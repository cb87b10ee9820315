"""Read a conversation one message at a time, so that showing a huge conversation takes little memory."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from segue.conversation.model import Conversation, Message
from segue.conversation.redact import redact_message
from segue.conversation.secrets import Redactor
from segue.history.reading import conversation_from, messages
from segue.history.stores import Found, find_id_or_file
from segue.tools.reader import Reading

MessageSource = Callable[[Reading], Iterable[Message]]


class Streamed(NamedTuple):
    """A conversation whose `messages` are read as they are used. `about` has every other field."""

    about: Conversation
    messages: Iterator[Message]


def stream(id: str, *, tool: str | None = None, raw: bool = False, last: int | None = None, at: int = 0) -> Streamed:
    """Do what `read` does, without holding all the messages at once."""
    found = find_id_or_file(id, tool)
    return stream_from(found, partial(messages, found), raw=raw, last=last, at=at)


def stream_from(found: Found, source: MessageSource, *, raw: bool, last: int | None, at: int) -> Streamed:
    """Do what `stream` does, for a conversation that has been looked up.

    Without `last`, the conversation is read twice. The first reading keeps no message. It learns what was skipped,
    which is shown above the messages, and raises any error before there is output.
    """
    about = conversation_from(found, source, raw=raw, last=last or 0, at=at)
    if last is not None:
        return Streamed(replace(about, messages=[]), iter(about.messages))

    chosen = islice(source(Reading()), at, None)
    if raw:
        return Streamed(about, chosen)
    redactor = Redactor(os.environ)
    return Streamed(about, (redact_message(message, redactor) for message in chosen))
