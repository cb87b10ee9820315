"""The tools. Their docstrings are what a model reads, and every answer is small enough for its window."""

from itertools import accumulate
from typing import Annotated

from pydantic import Field

from segue.conversation.render import render
from segue.core.workcopy import WorkCopy
from segue.history.carry import carry
from segue.history.listing import list_conversations
from segue.history.reading import read
from segue.history.searching import search
from segue.mail.mailbox import Mailbox, send
from segue.mail.names import agent_name
from segue.session.handoff import checkpoint

READ_ONLY = ("list", "search", "show")
WRITING = ("copy", "send", "inbox", "checkpoint")
PAGE = 16_000  # characters

Limit = Annotated[int, Field(ge=1, le=50)]
Offset = Annotated[int, Field(ge=0, description="The next_offset of the page before")]
Count = Annotated[int, Field(ge=0)]
ToolName = Annotated[str | None, Field(description="Only this tool: claude, codex, gemini, ...")]
Folder = Annotated[str | None, Field(description="A full path")]
Since = Annotated[str | None, Field(description="An age such as 2d, or a date")]


class Tools:
    def __init__(self, tool: str | None) -> None:
        self._tool = tool

    def list(
        self, tool: ToolName = None, cwd: Folder = None, since: Since = None, limit: Limit = 20, offset: Offset = 0
    ) -> object:
        """List every coding agent's conversations, newest first. With cwd, only that workspace's."""
        rows, failures = list_conversations(tool=tool, cwd=cwd, since=since, limit=offset + limit + 1)
        return {
            "conversations": rows[offset : offset + limit],
            **_next(len(rows), offset + limit),
            "failures": failures[:5],
        }

    def search(
        self,
        query: str,
        tool: ToolName = None,
        cwd: Folder = None,
        since: Since = None,
        limit: Limit = 10,
        offset: Offset = 0,
    ) -> object:
        """Search what any agent said, ran or saw. All words must match; "phrases" and prefix* work.

        Give a hit's id and message to show, as id and at.
        """
        hits, failures = search(query, tool=tool, cwd=cwd, since=since, limit=offset + limit + 1)
        return {"hits": hits[offset : offset + limit], **_next(len(hits), offset + limit), "failures": failures[:5]}

    def show(
        self, id: str, tool: ToolName = None, at: Count = 0, last: Count | None = None, offset: Offset = 0
    ) -> object:
        """Read a conversation a page at a time: from message number at, or only its last messages."""
        text = render(read(id, tool=tool, at=at, last=last))
        return {"text": text[offset : offset + PAGE], **_next(len(text), offset + PAGE)}

    def copy(self, to: str, id: str | None = None, cwd: Folder = None, scrub: bool = False) -> object:
        """Copy a conversation into the tool named by to. Give the user the resume_command.

        With no id it is your own newest in this workspace. cwd is the copy's workspace, if not the source's.
        """
        return carry(to, id, tool=None if id else self._tool, cwd=cwd, scrub=scrub)

    def send(self, text: str, to: str, sender: str | None = None, cwd: Folder = None) -> object:
        """Leave a message for another agent on this repository. to is a tool such as claude, another name, or all."""
        return {"messages": [send(text, to, sender=agent_name(sender, self._tool), cwd=cwd)]}

    def inbox(self, agent: str | None = None, clear: bool = False, offset: Offset = 0, cwd: Folder = None) -> object:
        """Read your unread mail. With clear, what is returned is marked as read: call again while more is unread."""
        mailbox, name = Mailbox(WorkCopy.at(cwd)), agent_name(agent, self._tool)
        if clear:
            return {"messages": mailbox.take(name, PAGE, at_least=1), "unread": len(mailbox.unread(name))}
        letters = mailbox.unread(name)
        sizes = accumulate(len(letter.text) + 100 for letter in letters[offset:])
        end = offset + max(sum(size <= PAGE for size in sizes), 1)
        return {"messages": letters[offset:end], **_next(len(letters), end)}

    def checkpoint(self, note: str | None = None, sender: str | None = None, cwd: Folder = None) -> object:
        """Save uncommitted work to a private git ref, and tell the other agents where the work stands."""
        made = checkpoint(note, sender=agent_name(sender, self._tool), cwd=cwd)
        return made._replace(files=made.files[:100])


def _next(total: int, end: int) -> dict[str, int | None]:
    return {"next_offset": end if total > end else None}
