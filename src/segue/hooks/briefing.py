"""What a model is told by its hooks. Tools cut or spill anything over about 10 KB."""

from contextlib import ExitStack

from segue.core.fence import fenced
from segue.core.processes import starter
from segue.core.workcopy import WorkCopy
from segue.mail.mailbox import Mailbox, as_text
from segue.mail.names import agent_name
from segue.mail.presence import Presence
from segue.tools.tool import Tool
from segue.tools.wiring import Event

MAIL_ROOM = 5000  # bytes
MAIL_SECONDS = 1  # the agent is waiting, and the next event can bring the mail


def note_presence(tool: Tool, event: Event, workcopy: WorkCopy) -> None:
    """Record that the event's conversation is active in this working copy, and in which process."""
    if event.id:
        Presence(workcopy).begin(tool.name, event.id, starter())


def mail(tool: Tool, event: Event, workcopy: WorkCopy, deliveries: ExitStack) -> str:
    """Return as much of the agent's unread mail as fits, and say how much more is waiting."""
    mailbox = Mailbox(workcopy)
    name = agent_name(None, tool.name)
    delivery = deliveries.enter_context(mailbox.claim(name, MAIL_ROOM, seconds=MAIL_SECONDS))
    letters = delivery.letters
    if not letters and event.kind == "after_call":  # a reminder after every call would be noise
        return ""

    lines = []
    if letters:
        lines.append(fenced(as_text(letters), f"mail for {name} from others who work on this repository"))
        lines.append('To answer, run: segue send "TEXT" --to NAME')
    waiting = delivery.remaining
    if waiting:
        lines.append(f"{waiting} more unread in Segue's mail. To read it, run: segue inbox --clear")
    return "\n".join(lines)


def unfinished(tool: Tool, event: Event, workcopy: WorkCopy) -> str:
    """Describe the other conversations here that were cut off. Each conversation is told this only once."""
    presence = Presence(workcopy)
    this_conversation = (tool.name, event.id)
    unsettled = [agent for agent in presence.agents() if not agent.is_settled]
    others = [agent for agent in unsettled if (agent.tool, agent.id) != this_conversation]
    is_first_briefing = presence.mark(tool.name, event.id, "is_briefed")
    if not is_first_briefing or not others:
        return ""
    from segue.hooks.recovery import reports

    return "\n\n".join(reports(others, presence, tool))
