"""Preview, confirm and report a push to the archive, for `archive` and `copy --push`."""

import argparse
import sys
from collections.abc import Callable, Iterator

from segue.cli.output import Result, can_prompt
from segue.conversation.labels import short_id
from segue.core.terminal import inert
from segue.core.wording import counted
from segue.history.archive.pushing import Push

MAX_ENTRIES_SHOWN = 10


def confirmation(args: argparse.Namespace) -> Callable[[Push], bool] | bool:
    """Return the consent for a push: True with --yes, a question if a person is there, or else False."""
    if args.yes:
        return True
    return _ask if can_prompt(args) else False


def push_result(push: Push) -> Result:
    """Report a push. The exit status is 1 if any conversation failed."""
    if push.dry_run:
        ending = "Nothing was written."
    elif push.commit:
        ending = f"Pushed to {push.url or 'your private archive'}."
    else:
        ending = "Nothing new to push."
    warnings = [failure.message for failure in push.failures]
    for entry in push.entries:
        if entry.shortened_by:
            loss = counted(entry.shortened_by, "message")
            warnings.append(f"{short_id(entry.id)} is {loss} shorter than its last entry, as after a rewind.")
    return Result(push, [*preview_lines(push), ending], warnings, status=1 if push.failures else 0)


def removal_notice(count: int) -> str:
    """Say that entries were removed from the remote."""
    return f"The remote no longer has {count} of the entries. This machine's clone keeps them in its history."


def preview_lines(push: Push) -> Iterator[str]:
    """Yield what a person needs to know before agreeing to a push."""
    for entry in push.entries[:MAX_ENTRIES_SHOWN]:
        state = "new" if entry.is_new else "changed"
        if entry.shortened_by:
            state = "shorter"
        yield f"  {state:<8}{entry.tool} {short_id(entry.id)}  {entry.title}"
    if len(push.entries) > MAX_ENTRIES_SHOWN:
        yield f"  and {len(push.entries) - MAX_ENTRIES_SHOWN} more"

    waiting = f", {push.waiting} waiting to be sent" if push.waiting else ""
    yield f"{len(push.entries)} new or changed, {push.unchanged} unchanged{waiting}, {len(push.failures)} failed."
    if push.entries:
        secrets = ", ".join(f"{count} {kind}" for kind, count in push.secrets.items())
        treatment = "scrubbed" if push.scrubbed else "LEFT IN"
        yield f"Secrets {treatment}: {secrets or 'none found'}."
    if push.waiting_unscrubbed:
        yield f"Of those waiting, {push.waiting_unscrubbed} had --no-scrub: their secrets are LEFT IN."
    if push.removed:
        yield removal_notice(push.removed)
    if push.images:
        yield f"Images, which are not scrubbed: {push.images}."


def _ask(push: Push) -> bool:
    question = "\n".join([*preview_lines(push), f"Push to {push.url}? [y/N] "])
    print(inert(question), end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
