"""Notice mail that is addressed to a name that nobody uses."""

from contextlib import suppress
from difflib import get_close_matches

from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy
from segue.mail.mailbox import Mailbox
from segue.mail.names import EVERYONE, PERSON
from segue.tools.registry import ENTRIES
from segue.work.running import state


def unknown_recipient_warning(workcopy: WorkCopy, recipient: str) -> str | None:
    """Return a warning unless the recipient is a tool, a task of the latest run, or a name that has used the mail."""
    known = [EVERYONE, PERSON, *(entry.name for entry in ENTRIES), *Mailbox(workcopy).names_in_use()]
    with suppress(SegueError):  # a damaged run has no builders to write to
        run = state.latest(workcopy.owner())
        if run:
            known += [progress.task.id.casefold() for progress in run.unfinished_tasks()]
    if recipient in known:
        return None

    warning = f"No agent here is known as {recipient}. The message waits until one reads mail under that name."
    similar = get_close_matches(recipient, known, n=1)
    if similar:
        return f"{warning} Did you mean {similar[0]}?"
    return f"{warning} You can write to a tool, a running task or all."
