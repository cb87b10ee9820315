"""Describe a copy, for `copy`, `to` and `archive restore`."""

import os
import shlex
from collections.abc import Iterator

from segue.cli.output import Result
from segue.history.copying import Copy


def copy_result(copy: Copy) -> Result:
    """Report a copy, and how to resume it."""
    return Result(copy, [*describe(copy), _how_to_resume(copy)], copy.warnings)


def describe(copy: Copy) -> Iterator[str]:
    """Yield what was copied, what was kept and what had to change."""
    yield headline(copy)
    if copy.stale:
        yield "  The source has changed since. Add --refresh for a new, up-to-date copy."
    if copy.fidelity.kept and not copy.reused:
        yield "  kept: " + ", ".join(f"{count} {name}" for name, count in copy.fidelity.kept.items())
        for change in copy.fidelity.changes:
            yield f"  {change.outcome}: {change.count} {change.type} ({change.reason})"
    if copy.estimated_tokens:
        yield f"  size: about {copy.estimated_tokens:,} tokens"
    if copy.rules:
        yield f"  rules passed on: {', '.join(copy.rules)}"
    if copy.plan_mode:
        yield "  The conversation stopped in plan mode, and the copy says so."


def headline(copy: Copy) -> str:
    """Say in one line what was copied where."""
    if copy.reused:
        verb = "Already copied"
    elif copy.dry_run:
        verb = "Would copy"
    else:
        verb = "Copied"
    return f'{verb} "{copy.title}" from {copy.source.tool} {copy.source.id} to {copy.tool} {copy.id}'


def _how_to_resume(copy: Copy) -> str:
    if copy.dry_run:
        return "Nothing was written."
    if not copy.resume_command:
        return f"To carry on, restart {copy.tool}, open {copy.workspace} and pick the conversation."
    if os.path.realpath(".") == copy.workspace:
        return f"To carry on: {copy.resume_command}"
    return f"To carry on: cd {shlex.quote(copy.workspace)} && {copy.resume_command}"
