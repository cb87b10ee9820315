"""Describe a copy, for `copy`, `to` and `archive restore`."""

import os
from collections.abc import Iterator

from segue.cli.output import Result
from segue.conversation.labels import short_id
from segue.core.system import in_folder
from segue.core.wording import counted
from segue.history.copying import Copy

# What people call each type of part: one of them, and several.
NOUNS = {
    "text": ("message", "messages"),
    "tool_call": ("command or edit", "commands and edits"),
    "tool_result": ("result", "results"),
    "image": ("image", "images"),
    "summary": ("summary", "summaries"),
    "reasoning": ("piece of reasoning", "pieces of reasoning"),
    "context": ("note from the tool", "notes from the tool"),
}


def copy_result(copy: Copy) -> Result:
    """Report a copy, and how to resume it."""
    next_step = "Nothing was written."
    if not copy.dry_run:
        next_step = how_to_resume(copy.tool, copy.workspace, copy.resume_command)
    return Result(copy, [*describe(copy), next_step], copy.warnings)


def describe(copy: Copy) -> Iterator[str]:
    """Yield what was copied, what was kept and what had to change."""
    yield headline(copy)
    if copy.stale:
        yield "  The source has changed since. Add --refresh for a new, up-to-date copy."
    if copy.fidelity.kept and not copy.reused:
        yield "  kept: " + ", ".join(_in_words(count, part_type) for part_type, count in copy.fidelity.kept.items())
        for change in copy.fidelity.changes:
            yield f"  {change.outcome}: {_in_words(change.count, change.type)} ({change.reason})"
    if copy.estimated_tokens:
        yield f"  size: about {copy.estimated_tokens:,} tokens"
    if copy.rules:
        yield f"  rules passed on: {', '.join(copy.rules)}"
    if copy.plan_mode:
        yield "  The conversation stopped in plan mode, and the copy says so."


def headline(copy: Copy) -> str:
    """Say in one line what was copied where."""
    source = f"{copy.source.tool} {short_id(copy.source.id)}"
    target = f"{copy.tool} {short_id(copy.id)}"
    if copy.reopened:
        return f'Going back to "{copy.title}" in {target}, since {source} has nothing new'
    if copy.reused:
        verb = "Already copied"
    elif copy.dry_run:
        verb = "Would copy"
    else:
        verb = "Copied"
    return f'{verb} "{copy.title}" from {source} to {target}'


def how_to_resume(tool: str, workspace: str, command: str | None) -> str:
    """Tell the person how to open a conversation. `command` is None for a tool that has no such command."""
    if not command:
        return f"To carry on, restart {tool}, open {workspace} and pick the conversation."
    if os.path.realpath(".") == workspace:
        return f"To carry on: {command}"
    return f"To carry on: {in_folder(workspace, command)}"


def _in_words(count: int, part_type: str) -> str:
    singular, plural = NOUNS.get(part_type, (part_type, None))
    return counted(count, singular, plural)
