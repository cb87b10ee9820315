"""Turn findings into answers. Prompts are read from the stores now and redacted, since the cache holds no text."""

import os
import shlex
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from segue.conversation.labels import short_id
from segue.conversation.model import Text, is_prompt
from segue.conversation.secrets import Redactor
from segue.core.errors import SegueError
from segue.history import reading
from segue.history.blame.conversations import Conversations
from segue.history.blame.evidence import Finding, Rule
from segue.history.blame.links import Link
from segue.history.stores import Found
from segue.tools.reader import Reading

PROMPT_LENGTH = 300  # characters

EVIDENCE: dict[Rule, str] = {
    "git-ai": "a git-ai note gives these lines to this conversation",
    "edit": "its edit to this file added these lines",
    "moved": "its edit added these lines to a file with another path",
    "removal": "its edit removed lines that the commit removed",
    "entire": "the commit's Entire trailer names this conversation",
    "commit-id": "it ran the git commit that printed this commit's id",
    "commit-message": "it ran git commit with this subject, at this commit's time",
}


class Credit(NamedTuple):
    """A conversation that is behind some lines. `rule` names the evidence, and `evidence` says the same in words.

    `message` is the number of the message with the edit or the commit, and `at` is its time. `prompt` is the start of
    the last prompt before that message, redacted. All three are None if only the conversation is known.
    `show` is the command that opens the conversation there. It is None if the conversation is not on this machine.
    `parent` is the conversation that started this one, if this one is a sub-agent's.
    """

    tool: str
    id: str
    message: int | None
    lines: int
    rule: Rule
    evidence: str
    prompt: str | None
    at: datetime | None
    model: str | None
    parent: str | None
    show: str | None


class _Context(NamedTuple):
    """What a conversation says at one message."""

    prompt: str | None = None
    at: datetime | None = None
    model: str | None = None


class Credits:
    """Makes the credits for some findings. Creating this reads each of their conversations once."""

    def __init__(self, conversations: Conversations, findings: Iterable[Finding]) -> None:
        self._conversations = conversations
        wanted: dict[Found, set[int]] = {}
        for finding in findings:
            if finding.sighting:
                wanted.setdefault(finding.sighting.found, set()).add(finding.sighting.event.moment.message)
        redactor = Redactor(os.environ)
        self._contexts = {found: _read_contexts(found, numbers, redactor) for found, numbers in wanted.items()}

    def of(self, finding: Finding, lines: int) -> Credit:
        """Return the credit for one finding, which accounts for this many lines."""
        source = finding.source
        message = None
        context = _Context()
        if finding.sighting:
            found: Found | None = finding.sighting.found
            message = finding.sighting.event.moment.message
            context = self._contexts[finding.sighting.found].get(message, context)
        else:
            found = self._conversations.linked(Link(source.tool, source.id))
        # If the original is gone, a copy may still show the edit, but under a number of its own.
        is_original = found is not None and found.ref.key == source
        return Credit(
            tool=source.tool,
            id=source.id,
            message=message if is_original else None,
            lines=lines,
            rule=finding.rule,
            evidence=EVIDENCE[finding.rule],
            prompt=context.prompt,
            at=context.at,
            model=context.model,
            parent=self._conversations.about(found).parent if found and is_original else None,
            show=_show_command(found, message) if found else None,
        )


def _read_contexts(found: Found, numbers: set[int], redactor: Redactor) -> dict[int, _Context]:
    """Return the prompt, time and model at each of these messages, by the message's number."""
    contexts = {}
    typed = ""
    shown: dict[str, str] = {}
    with suppress(SegueError):  # the conversation was deleted a moment ago, and the finding still holds
        messages = islice(reading.messages(found, Reading()), max(numbers) + 1)
        for number, message in enumerate(messages):
            if is_prompt(message):
                typed = "\n".join(part.text for part in message.parts if isinstance(part, Text))
            if number in numbers:
                if typed not in shown:
                    shown[typed] = _shortened(redactor.text(typed))  # a cut made first could leave half a secret
                contexts[number] = _Context(prompt=shown[typed] or None, at=message.at, model=message.model)
    return contexts


def _shortened(prompt: str) -> str:
    line = " ".join(prompt.split())
    return line if len(line) <= PROMPT_LENGTH else f"{line[: PROMPT_LENGTH - 1]}…"


def _show_command(found: Found, message: int | None) -> str:
    words = ["segue", "show", short_id(found.ref.id)]
    if message is not None:
        words += ["--at", str(message)]
    return shlex.join(words)
