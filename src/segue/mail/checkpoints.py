"""Say where the work stands, to the other participants and in a file."""

import os
from datetime import UTC, datetime
from typing import NamedTuple

from segue.conversation.overview import Source
from segue.conversation.secrets import Redactor
from segue.core.coerce import well_formed
from segue.core.errors import SegueError
from segue.core.files import write_atomically
from segue.core.locks import locked
from segue.core.terminal import inert, one_line
from segue.core.workcopy import WorkCopy, state_file
from segue.history.caller import callers, calling_conversation
from segue.mail.mailbox import MAX_TEXT, Mailbox
from segue.mail.names import agent_name
from segue.mail.snapshots import Snapshots

FILE = "CHECKPOINT.md"
NOTED = "<!-- the latest checkpoint with a note -->\n"
FILES_SHOWN = 20


class Checkpoint(NamedTuple):
    """`snapshot` holds the uncommitted `files`. In JSON, `from_` is `from`."""

    from_: str
    at: datetime
    note: str | None
    branch: str | None
    commit: str | None
    subject: str | None
    files: list[str]
    conversation: Source | None
    snapshot: str | None
    recipients: list[str]
    warnings: list[str]


def make_checkpoint(
    workcopy: WorkCopy,
    participants: list[str],
    note: str | None,
    sender: str | None,
    conversation: Source | None = None,
) -> Checkpoint:
    """Snapshot uncommitted work, mail the state to the other participants, and write `.segue/CHECKPOINT.md`."""
    workcopy.require_set_up()
    if len(note or "") > MAX_TEXT:
        raise SegueError("usage", f"A note has at most {MAX_TEXT:,} characters.", "Name a file in it instead.")
    name, snapshots, warnings = agent_name(sender), Snapshots(workcopy), []
    commit, branch, files = snapshots.git.status()
    try:
        snapshot = snapshots.take("at a checkpoint")
    except SegueError as error:
        snapshot = None
        warnings.append(f"No snapshot was taken; in a sandbox, use the MCP tool checkpoint. {error.message}")
    if snapshots.left_out:
        warnings.append(f"Not in the snapshot, as secret, huge or a repository: {', '.join(snapshots.left_out[:5])}")
    if not conversation and (found := calling_conversation(callers())):
        conversation = Source(*found.ref.key)
    others = [each for each in dict.fromkeys(map(agent_name, participants)) if each != name]
    subject = snapshots.git("log", "-1", "--format=%s") if commit else None
    redactor = Redactor(os.environ)
    note, subject = (text and redactor.text(well_formed(text)) for text in (note, subject))
    made = Checkpoint(
        name, datetime.now(UTC), note, branch, commit, subject, files, conversation, snapshot, others, warnings
    )

    text = well_formed(describe(made))
    for other in others:  # one that says nothing of its own is outdated by the next
        Mailbox(workcopy).post(
            text,
            name,
            other,
            topic=None if note else f"checkpoint of {conversation} in {well_formed(str(workcopy.root))}",
        )
    busy = SegueError("busy", "Another checkpoint is being written.", "Try again in a moment.")
    with locked(state_file(workcopy.root, "checkpoint.lock", create=True), 10, busy):
        path = state_file(workcopy.root, FILE)
        # The latest note stays in the file, under any later checkpoints that have none.
        noted = path.read_text(errors="replace").partition(NOTED)[2] if path.exists() else ""
        page = f"{NOTED}# {text}\n" if note else f"# {text}\n" + (f"\n{NOTED}{noted}" if noted else "")
        write_atomically(path, [page.encode()])
    return made


def describe(made: Checkpoint) -> str:
    more = f" and {len(made.files) - FILES_SHOWN} more" if len(made.files) > FILES_SHOWN else ""
    facts = [
        f"Branch: {made.branch or 'none'}",
        f"Last commit: {f'{made.commit[:12]} {made.subject}' if made.commit else 'none'}",
        f"Uncommitted: {', '.join(made.files[:FILES_SHOWN]) or 'nothing'}{more}",
        made.conversation and f"Conversation: segue show {made.conversation.id} --tool {made.conversation.tool}",
        *made.warnings,
        made.snapshot and f"If that work is lost: segue checkpoint --restore {made.snapshot}",
    ]
    heading = f"Checkpoint by {made.from_}, {made.at.astimezone():%Y-%m-%d %H:%M}"
    listed = "\n".join(f"- {one_line(fact)}" for fact in facts if isinstance(fact, str))
    return "\n\n".join(filter(None, [heading, inert(made.note or ""), listed]))
