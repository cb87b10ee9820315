"""What a model is told by its hooks. Tools cut or spill anything over about 10 KB."""

from segue.core.fence import fenced
from segue.core.processes import starter
from segue.core.workcopy import WorkCopy
from segue.mail.mailbox import Mailbox, as_text
from segue.mail.names import agent_name
from segue.mail.presence import Presence
from segue.tools.tool import Tool
from segue.tools.wiring import Event

MAIL_ROOM = 5000  # bytes


def note_presence(tool: Tool, event: Event, workcopy: WorkCopy) -> None:
    if event.id:
        Presence(workcopy).begin(tool.name, event.id, starter())


def mail(tool: Tool, event: Event, workcopy: WorkCopy) -> str:
    mailbox, name = Mailbox(workcopy), agent_name(None, tool.name)
    letters = mailbox.take(name, MAIL_ROOM)
    lines = [fenced(as_text(letters), f"mail for {name} from others who work on this repository")] if letters else []
    if letters:
        lines.append('To answer, run: segue send "TEXT" --to NAME')
    if (letters or event.kind != "after_call") and (left := len(mailbox.unread(name))):
        lines.append(f"{left} more unread in Segue's mail. To read it, run: segue inbox --clear")
    return "\n".join(lines)


def unfinished(tool: Tool, event: Event, workcopy: WorkCopy) -> str:
    """Once at the start of each conversation."""
    presence = Presence(workcopy)
    others = [
        each for each in presence.agents() if not each.is_settled and (each.tool, each.id) != (tool.name, event.id)
    ]
    if not (presence.mark(tool.name, event.id, "is_briefed") and others):
        return ""
    from segue.hooks.recovery import reports

    return "\n\n".join(reports(others, presence, tool))
