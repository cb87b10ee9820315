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
from segue.core.wording import list_names
from segue.core.workcopy import WorkCopy, state_file
from segue.history.caller import callers, calling_conversation
from segue.mail.mailbox import MAX_TEXT, Mailbox
from segue.mail.names import agent_name
from segue.mail.snapshots import Snapshots

FILE = "CHECKPOINT.md"
NOTED = "<!-- the latest checkpoint with a note -->\n"
LEFT_OUT_SHOWN = 5
LOCK_SECONDS = 10


class Checkpoint(NamedTuple):
    """Where the work stood at one moment. `snapshot` holds the uncommitted `files`. In JSON, `from_` is `from`."""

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
    if note and len(note) > MAX_TEXT:
        raise SegueError("usage", f"A note has at most {MAX_TEXT:,} characters.", "Name a file in the note instead.")

    name = agent_name(sender)
    snapshots = Snapshots(workcopy)
    status = snapshots.git.status()
    snapshot, warnings = _try_snapshot(snapshots)
    subject = snapshots.git("log", "-1", "--format=%s") if status.commit else None
    participant_names = dict.fromkeys(map(agent_name, participants))
    redactor = Redactor(os.environ)

    checkpoint = Checkpoint(
        from_=name,
        at=datetime.now(UTC),
        note=note and redactor.text(well_formed(note)),
        branch=status.branch,
        commit=status.commit,
        subject=subject and redactor.text(well_formed(subject)),
        files=status.paths,
        conversation=conversation or _calling_conversation(),
        snapshot=snapshot,
        recipients=[participant for participant in participant_names if participant != name],
        warnings=warnings,
    )
    text = well_formed(describe(checkpoint))
    _mail_to_recipients(workcopy, checkpoint, text)
    _write_page(workcopy, text, has_note=bool(checkpoint.note))
    return checkpoint


def describe(checkpoint: Checkpoint) -> str:
    """Write a checkpoint as Markdown, for a person or an agent."""
    last_commit = f"{checkpoint.commit[:12]} {checkpoint.subject}" if checkpoint.commit else "none"
    facts = [
        f"Branch: {checkpoint.branch or 'none'}",
        f"Last commit: {last_commit}",
        f"Uncommitted: {list_names(checkpoint.files) or 'nothing'}",
    ]
    if checkpoint.conversation:
        facts.append(f"Conversation: segue show {checkpoint.conversation.id} --tool {checkpoint.conversation.tool}")
    facts += checkpoint.warnings
    if checkpoint.snapshot:
        facts.append(f"If that work is lost: segue checkpoint --restore {checkpoint.snapshot}")

    heading = f"Checkpoint by {checkpoint.from_}, {checkpoint.at.astimezone():%Y-%m-%d %H:%M}"
    note = inert(checkpoint.note or "")
    bullets = "\n".join(f"- {one_line(fact)}" for fact in facts)
    return "\n\n".join(filter(None, [heading, note, bullets]))


def _try_snapshot(snapshots: Snapshots) -> tuple[str | None, list[str]]:
    """Take a snapshot, and return its id with any warnings. A checkpoint is still worth making if this fails."""
    snapshot = None
    warnings = []
    try:
        snapshot = snapshots.take("at a checkpoint")
    except SegueError as error:
        warnings.append(f"No snapshot was taken; in a sandbox, use the MCP tool checkpoint. {error.message}")
    if snapshots.left_out:
        names = list_names(snapshots.left_out, LEFT_OUT_SHOWN)
        warnings.append(f"Not in the snapshot, as secret, huge or a repository: {names}")
    return snapshot, warnings


def _calling_conversation() -> Source | None:
    found = calling_conversation(callers())
    return Source(*found.ref.key) if found else None


def _mail_to_recipients(workcopy: WorkCopy, checkpoint: Checkpoint, text: str) -> None:
    topic = None
    if not checkpoint.note:  # it says nothing of its own, so the conversation's next checkpoint replaces it
        topic = f"checkpoint of {checkpoint.conversation} in {well_formed(str(workcopy.root))}"
    mailbox = Mailbox(workcopy)
    for recipient in checkpoint.recipients:
        mailbox.post(text, checkpoint.from_, recipient, topic)


def _write_page(workcopy: WorkCopy, text: str, has_note: bool) -> None:
    """Write CHECKPOINT.md. The latest checkpoint with a note stays in it, under any later checkpoint without."""
    busy = SegueError("busy", "Another checkpoint is being written.", "Try again in a moment.")
    with locked(state_file(workcopy.root, "checkpoint.lock", create=True), LOCK_SECONDS, busy):
        path = state_file(workcopy.root, FILE)
        page = f"# {text}\n"
        if has_note:
            page = NOTED + page
        elif path.exists():
            _, _, noted_checkpoint = path.read_text(encoding="utf-8", errors="replace").partition(NOTED)
            if noted_checkpoint:
                page += f"\n{NOTED}{noted_checkpoint}"
        write_atomically(path, [page.encode()])
