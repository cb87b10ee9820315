"""Build the messages of a copy from one stream of source messages. Nothing is written here."""

import os
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from segue.conversation.fidelity import Ledger
from segue.conversation.handover.collect import Collector
from segue.conversation.handover.compose import Note
from segue.conversation.handover.inherit import rule_paths
from segue.conversation.handover.state import Change
from segue.conversation.marks import unmark
from segue.conversation.model import Context, Message, Text
from segue.conversation.overview import Overview, Source
from segue.conversation.paths import with_paths_moved
from segue.conversation.prepare import Limits, Origin, prepare
from segue.conversation.private import Withholder
from segue.conversation.redact import redact_message, redact_part
from segue.conversation.secrets import Redactor
from segue.conversation.shortening import estimated_tokens
from segue.core.errors import SegueError
from segue.core.paths import is_repository
from segue.history import lineage
from segue.history.reading import stored_messages
from segue.history.rules import missing_rules
from segue.history.stores import Found
from segue.history.threads.family import Links
from segue.tools.reader import Move, Reading
from segue.tools.registry import MIN_WINDOW, tools_and_profiles
from segue.tools.tool import Tool

MIN_TOKENS = 1000  # a smaller copy could not hold the note and the last turn
REASONS = {
    "usage_limit": "the earlier agent reached its usage limit",
    "interrupted": "the person switched tools, before the last turn had finished",
    "finished": "the person switched tools",
}


class DraftRequest(NamedTuple):
    """What to build a copy from, and for which tool.

    - `about` describes the conversation that the person stopped in.
    - `workspace` is the copy's workspace, and `move` says which paths to rewrite for it.
    - `redactor` is set if the copy is scrubbed.
    - `withhold_private` removes private text even if its marks allow the target to read it.
    - `reason` says why the agent changed, as in "it reached its usage limit". By default, the source's ending says.
    - `rules` puts the instruction files that the target lacks into the handover note.
    - `max_tokens` keeps the copy smaller than the target's window requires.
    """

    about: Overview
    target: Tool
    workspace: str
    move: Move | None = None
    redactor: Redactor | None = None
    withhold_private: bool = False
    reason: str | None = None
    rules: bool = True
    max_tokens: int | None = None


class Contents(NamedTuple):
    """What a person should know before opening a copy.

    `tokens` estimates its size. `rules` names the instruction files in its note. `plan_mode` says that the
    conversation stopped in plan mode.
    """

    tokens: int = 0
    rules: tuple[str, ...] = ()
    plan_mode: bool = False


class Drafted(NamedTuple):
    """The messages that the target's writer takes, and the handover note that opens them."""

    messages: list[Message]
    note: Note
    plan_mode: bool

    @property
    def contents(self) -> Contents:
        """What the copy will hold."""
        rules = tuple(rule_paths(self.note.rules))
        return Contents(tokens=estimated_tokens(self.messages), rules=rules, plan_mode=self.plan_mode)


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

    prepared = prepare(stream, _limits(request), _origin(request), ledger)
    if not prepared.messages:
        message = f"The conversation {request.about.id} has no messages."
        raise SegueError("unreadable", message, "Choose another conversation.")
    return Drafted(messages=prepared.messages, note=prepared.note, plan_mode=prepared.plan_mode)


def contents_of(copy: Found) -> Contents:
    """Describe a copy that already exists, with any turns that it has gained. An unreadable copy gives defaults."""
    collector = Collector(budget=MIN_TOKENS)  # only the mode is wanted
    tokens = 0
    rules: list[str] = []
    with suppress(SegueError):
        for number, message in enumerate(stored_messages(copy, Reading())):
            collector.read(unmark(message))
            tokens += estimated_tokens([message])
            if number == 0:
                texts = [part.text for part in message.parts if isinstance(part, Text | Context)]
                rules = rule_paths("\n".join(texts))
    return Contents(tokens=tokens, rules=tuple(rules), plan_mode=collector.handover.plan_mode)


def describe_change(
    about: Overview, target: Tool | None, workspace: str, rules: bool, reason: str | None = None
) -> Change:
    """Describe the change of agent for a handover note. Without a `target`, the note is for any agent."""
    tools = tools_and_profiles()
    earlier_tools = [tools[name] for name in _tools_so_far(about) if name in tools]
    has_rules = rules and os.path.isabs(workspace)
    ending = about.ending.kind if about.ending else "finished"
    return Change(
        source=tools[about.tool].label if about.tool in tools else about.tool,
        target=target.label if target else "another agent",
        reason=reason or REASONS[ending],
        show_command=_show_command(about),
        rules=missing_rules(earlier_tools, target, workspace) if has_rules else (),
        target_servers=cache(partial(_configured_servers, target, workspace)) if target else None,
    )


def _configured_servers(target: Tool, workspace: str) -> list[str]:
    """Return the MCP servers that a tool's settings give it in a workspace."""
    from segue.tools.mcp_settings import enabled_servers  # few conversations need this

    folder = Path(workspace)
    project = next(filter(is_repository, [folder, *folder.parents]), folder)
    tables = target.wiring.server_tables(project)
    if folder != project:
        tables += target.wiring.server_tables(folder)
    return enabled_servers(tables)


def _show_command(about: Overview) -> str:
    """Return the command that prints what a copy was built from. For a copy of a copy, that is the whole thread."""
    command = ["segue", "show", about.id, "--tool", about.tool]
    if lineage.of_copy(about.tool, about.id):
        command.append("--thread")
    return shlex.join(command)


def _tools_so_far(about: Overview) -> list[str]:
    """Return the tools that a conversation has been through, oldest first. Each was given the earlier tools' rules."""
    route = Links.load().route_to(Source(tool=about.tool, id=about.id))
    return list(dict.fromkeys(member.tool for member in route))


def _limits(request: DraftRequest) -> Limits:
    """Return the target's limits. Segue's settings decide the window, or else the target's own, or else the table."""
    if request.max_tokens is not None and request.max_tokens < MIN_TOKENS:
        message = f"A copy cannot be kept to {request.max_tokens} tokens."
        raise SegueError("usage", message, f"Allow at least {MIN_TOKENS}.")
    writer = request.target.writer
    window = request.target.window or writer.stated_window() or writer.limits.window
    return writer.limits._replace(window=max(window, MIN_WINDOW), max_tokens=request.max_tokens)


def _origin(request: DraftRequest) -> Origin:
    about = request.about
    # After a move, the paths in the messages already lie under the copy's workspace.
    recorded_workspace = None if request.move else about.workspace
    return Origin(
        workspace=recorded_workspace or request.workspace,
        started_at=about.started_at,
        change=describe_change(about, request.target, request.workspace, request.rules, request.reason),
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
