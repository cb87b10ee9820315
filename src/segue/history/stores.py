"""Find conversations across all stores."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from segue.core.coerce import well_formed
from segue.core.errors import SegueError, cause
from segue.core.ids import MAX_CANDIDATES, matches_id
from segue.core.wording import list_names
from segue.history.archive.store import Archive, is_entry
from segue.history.threads.pruned import Pruned
from segue.tools.registry import tool_named, tools_and_profiles
from segue.tools.store import Ref, newest_files
from segue.tools.tool import Tool

FILE_SUFFIXES = (".jsonl", ".json", ".zst")
NOT_ON_THIS_MACHINE = ("not_found", "tool_unavailable")


class Failure(NamedTuple):
    """A store or a conversation that was left out, and why."""

    tool: str
    id: str | None
    code: str
    message: str


class Found(NamedTuple):
    """A conversation, and the tool that can read it. For an archived conversation, `tool` is the archive."""

    tool: Tool
    ref: Ref


def every_tool() -> list[Tool]:
    """Return all tools, then the pruned copies and the archive, so that `scan` meets an original first."""
    return [*tools_and_profiles().values(), Pruned(), Archive()]


def chosen_tools(name: str | None) -> list[Tool]:
    """Return the tool that the user named, which must be installed. With no name, return all tools."""
    if name is None:
        return list(tools_and_profiles().values())
    tool = tool_named(name)
    tool.require_installed()
    return [tool]


def scan(tools: Iterable[Tool], failures: list[Failure], every_file: bool = False) -> list[Found]:
    """Find the conversations in the stores of `tools`.

    Problems are added to `failures`, so that one broken store never hides the others. A pruned or archived
    conversation is left out if its original has been found.

    Of several files with one id, only the newest is returned, unless `every_file` is true.
    """
    conversations: list[Found] = []
    for tool in tools:
        problems: list[str] = []
        refs: list[Ref] = []
        try:
            refs.extend(map(_with_text_id, tool.store.scan(problems)))
        except Exception as error:
            problems.append(cause(error))
        if not isinstance(tool, Pruned | Archive):
            refs = refs if every_file else newest_files(refs)
        elif refs:
            originals = {found.ref.key for found in conversations}
            if isinstance(tool, Archive):  # an entry names the tool, never one of its profiles
                originals |= {(found.tool.base_name, found.ref.id) for found in conversations}
            refs = [ref for ref in refs if ref.key not in originals]
        conversations.extend(Found(tool, ref) for ref in refs)
        for problem in problems:
            failures.append(Failure(tool=tool.name, id=None, code="list_failed", message=problem))
    return conversations


def _with_text_id(ref: Ref) -> Ref:
    """An id comes from a file's name, which may have bytes that are not text. Replace those, so it can be stored."""
    return ref if ref.id.isascii() else ref._replace(id=well_formed(ref.id))


def find(wanted: str, tool: str | None = None, archived: bool = True) -> Found:
    """Find the conversation with the id `wanted`, or the only conversation whose id starts or ends with that.

    Raises `ambiguous`, `not_found`, or `list_failed` if the conversation may be in a store that cannot be listed.
    """
    named_tool = tool_named(tool) if tool is not None else None
    tools = [named_tool] if named_tool else list(tools_and_profiles().values())
    if archived:
        tools += [Pruned(), Archive()]

    failures: list[Failure] = []
    candidates = scan(tools, failures)
    if named_tool:  # the archive has conversations of every tool
        candidates = [found for found in candidates if found.ref.tool in (named_tool.name, named_tool.base_name)]

    matches = matching(wanted, candidates)
    keys = {found.ref.key for found in matches}
    if len(keys) == 1:
        # The archive may have two entries with one id. The entry written last is the live conversation.
        return max(matches, key=lambda found: found.ref.modified)
    if keys:
        names = sorted(f"{conversation_id} ({tool_name})" for tool_name, conversation_id in keys)
        message = f"{wanted} could be {list_names(names, MAX_CANDIDATES)}."
        raise SegueError("ambiguous", message, "Give more of the id, or name the tool.")

    if named_tool:
        named_tool.require_installed()
    if failures:
        failure = failures[0]
        message = f"{wanted} was not found, but {failure.tool} could not be listed: {failure.message}"
        raise SegueError("list_failed", message, "Make that store readable and try again.")
    raise SegueError("not_found", f"No conversation has the id {wanted}.", "Run segue list to see the ids.")


def find_id_or_file(wanted: str, tool: str | None = None) -> Found:
    """Do what `find` does, or open the conversation's file if `wanted` is a path. An id has no slash and no suffix.

    A conversation that is not on this machine is fetched from the team's archive, if the user has a team index.
    """
    if os.path.dirname(wanted) or wanted.endswith(FILE_SUFFIXES):
        from segue.history.loose_files import open_file

        return Found(*open_file(wanted, tool))
    try:
        return find(wanted, tool)
    except SegueError as error:
        if error.code in NOT_ON_THIS_MACHINE and (entries := team_entries(wanted, tool)):
            return entries[0]
        raise


def team_entries(wanted: str, tool: str | None = None) -> list[Found]:
    """Fetch a conversation's entries from the team's archive, newest first. Without a team index there are none."""
    from segue.history.team.address import team_address

    if not team_address():
        return []
    from segue.history.team.fetching import fetch_entries

    tool_name = tool_named(tool).base_name if tool is not None else None
    return [Found(Archive(), ref) for ref in fetch_entries(wanted, tool_name)]


def is_loose_file(ref: Ref) -> bool:
    """Say whether a conversation is a file outside every store. Such a conversation has its path as its id."""
    return ref.id == ref.path


def matching(wanted: str, candidates: list[Found]) -> list[Found]:
    """Return the candidates whose id is exactly `wanted`, or else those whose id starts or ends with it.

    An archive entry also matches by its entry name, which tells apart two entries with one id.
    """
    exact = [found for found in candidates if found.ref.id == wanted or is_entry(found.ref, wanted)]
    if exact:
        return exact
    return [found for found in candidates if matches_id(wanted, found.ref.id)]
