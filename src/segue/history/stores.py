"""Find conversations across all stores."""

from collections.abc import Iterable
from typing import NamedTuple

from segue.core.errors import SegueError, cause
from segue.history.archive.store import Archive, is_entry
from segue.tools.registry import all_tools, tool_named
from segue.tools.store import Ref
from segue.tools.tool import Tool

MAX_CANDIDATES = 10


class Failure(NamedTuple):
    """A store or a conversation that was left out, and why."""

    tool: str
    id: str | None
    code: str
    message: str


class Found(NamedTuple):
    tool: Tool
    ref: Ref


def every_tool() -> list[Tool]:
    """With the archive, which is last so that an original comes before its entry."""
    return [*all_tools().values(), Archive()]


def chosen_tools(name: str | None) -> list[Tool]:
    """The one tool that the user named, which must be installed, or else all."""
    if name is None:
        return list(all_tools().values())
    tool = tool_named(name)
    tool.require_installed()
    return [tool]


def scan(tools: Iterable[Tool], failures: list[Failure]) -> list[Found]:
    """One broken store never hides the rest. An archived conversation is left out if its original is there."""
    found: list[Found] = []
    for tool in tools:
        problems: list[str] = []
        try:
            refs = tool.store.scan(problems)
            if isinstance(tool, Archive) and tool.store.exists():
                here = {each.ref.key for each in found}
                refs = (ref for ref in refs if ref.key not in here)
            found.extend(Found(tool, ref) for ref in refs)
        except Exception as error:
            problems.append(cause(error))
        failures += [Failure(tool.name, None, "list_failed", problem) for problem in problems]
    return found


def find(wanted: str, tool: str | None = None, archived: bool = True) -> Found:
    """The conversation with this id, or the only one whose id starts or ends so."""
    failures: list[Failure] = []
    named = tool_named(tool) if tool is not None else None
    everything = scan([*([named] if named else all_tools().values()), *[Archive()] * archived], failures)
    matches = matching(wanted, [each for each in everything if not named or each.ref.tool == named.name])
    if len({(each.ref.tool, each.ref.id) for each in matches}) == 1:
        return max(matches, key=lambda each: each.ref.modified)  # one id in two folders of a store: the live one
    if matches:
        names = sorted({f"{each.ref.id} ({each.ref.tool})" for each in matches})
        more = f" and {len(names) - MAX_CANDIDATES} more" if len(names) > MAX_CANDIDATES else ""
        message = f"{wanted} could be {', '.join(names[:MAX_CANDIDATES])}{more}."
        raise SegueError("ambiguous", message, "Give more of the id, or name the tool.")
    if named:
        named.require_installed()
    if failures:
        message = f"{wanted} was not found, but {failures[0].tool} could not be listed: {failures[0].message}"
        raise SegueError("list_failed", message, "Make that store readable and try again.")
    raise SegueError("not_found", f"No conversation has the id {wanted}.", "Run segue list to see the ids.")


def matching(wanted: str, candidates: list[Found]) -> list[Found]:
    """An archive's entry also goes by its own name, which tells apart two with one id."""
    exact = [each for each in candidates if each.ref.id == wanted or is_entry(each.ref, wanted)]
    part = wanted.strip().lower()
    if exact or not part:
        return exact
    return [each for each in candidates if (name := each.ref.id.lower()).startswith(part) or name.endswith(part)]
