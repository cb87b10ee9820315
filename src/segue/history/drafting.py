"""Build the messages of a copy from one stream of source messages. Nothing is written here."""

import shlex
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from segue.conversation.fidelity import Ledger
from segue.conversation.model import Message
from segue.conversation.overview import Overview
from segue.conversation.paths import with_paths_moved
from segue.conversation.prepare import Origin, prepare
from segue.conversation.private import Withholder
from segue.conversation.redact import redact_message, redact_part
from segue.conversation.secrets import Redactor
from segue.core.errors import SegueError
from segue.tools.reader import Move
from segue.tools.tool import Tool


class DraftRequest(NamedTuple):
    """What to build a copy from, and for which tool.

    - `about` describes the conversation that the person stopped in.
    - `workspace` is the copy's workspace, and `move` says which paths to rewrite for it.
    - `redactor` is set if the copy is scrubbed.
    - `withhold_private` removes private text even if its marks allow the target to read it.
    - `reason` says why the agent changed, as in "it reached its usage limit". By default, the source's ending says.
    """

    about: Overview
    target: Tool
    workspace: str
    move: Move | None = None
    redactor: Redactor | None = None
    withhold_private: bool = False
    reason: str | None = None


class Drafted(NamedTuple):
    """The messages that the target's writer takes. `plan_mode` says that the conversation stopped in plan mode."""

    messages: list[Message]
    plan_mode: bool = False


def build_draft(stream: Iterable[Message], request: DraftRequest, ledger: Ledger) -> Drafted:
    """Turn the source's messages into a copy's messages, and record in `ledger` what was left out."""
    target = request.target
    withholds_all = request.redactor is not None or request.withhold_private
    withholder = Withholder(product=None if withholds_all else target.name)
    stream = _without_private(stream, withholder, ledger)
    if request.move:
        stream = with_paths_moved(stream, request.move.old, request.move.new)
    if redactor := request.redactor:
        # Redact before fitting, which could cut a secret so that it is not recognised.
        stream = (redact_message(message, redactor) for message in stream)

    limits = target.writer.limits
    if target.window:
        limits = limits._replace(window=target.window)
    prepared = prepare(stream, limits, _origin(request), ledger)
    if not prepared:
        message = f"The conversation {request.about.id} has no messages."
        raise SegueError("unreadable", message, "Choose another conversation.")
    return Drafted(messages=prepared)


def _origin(request: DraftRequest) -> Origin:
    about = request.about
    # After a move, the paths in the messages already lie under the copy's workspace.
    recorded_workspace = None if request.move else about.workspace
    return Origin(
        workspace=recorded_workspace or request.workspace,
        started_at=about.started_at,
        show_command=shlex.join(["segue", "show", about.id, "--tool", about.tool]),
    )


def _without_private(stream: Iterable[Message], withholder: Withholder, ledger: Ledger) -> Iterator[Message]:
    """Yield the messages without their private text, and record in `ledger` each part that had some."""
    for message in stream:
        parts = []
        for part in message.parts:
            count_before = withholder.count
            parts.append(redact_part(part, withholder))
            if withholder.count > count_before:
                ledger.withhold(part)
        yield msgspec.structs.replace(message, parts=parts)
