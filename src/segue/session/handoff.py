"""A checkpoint for the repository's participants."""

from segue.conversation.overview import Source
from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy
from segue.mail.checkpoints import Checkpoint, make_checkpoint
from segue.session.lease import Folder
from segue.session.settings import session_settings


def checkpoint(
    note: str | None = None, *, sender: str | None = None, conversation: Source | None = None, cwd: Folder = None
) -> Checkpoint:
    """Snapshot uncommitted work, mail the state to the other participants, and write `.segue/CHECKPOINT.md`."""
    workcopy = WorkCopy.at(cwd)
    try:
        participants = session_settings(workcopy).participants
    except SegueError as error:  # a mistake in the settings must not cost the snapshot
        made = make_checkpoint(workcopy, [], note, sender, conversation)
        return made._replace(warnings=[*made.warnings, f"It was mailed to nobody. {error.message}"])
    names = [participant.product for participant in participants if participant.transport != "review service"]
    return make_checkpoint(workcopy, names, note, sender, conversation)
