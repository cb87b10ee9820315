"""The MCP tools for conversations and mail. A model reads their docstrings, and each answer fits in its window."""

import io
import sys
from collections.abc import Iterable, Sequence
from typing import Annotated

from pydantic import Field

from segue.conversation.render import render_lines
from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy
from segue.history.blame.commits import blame_commit
from segue.history.blame.lines import blame
from segue.history.carry import carry
from segue.history.listing import list_conversations
from segue.history.searching import search
from segue.history.streaming import stream
from segue.history.team.searching import search_team
from segue.mail.mailbox import Mailbox, send
from segue.mail.names import agent_name
from segue.mcp_server.wire import MailAnswer
from segue.session.handoff import checkpoint

READ_ONLY = ("list", "search", "show", "blame")
WRITING = ("copy", "send", "inbox", "checkpoint")

PAGE = 16_000  # characters in one answer
LETTER_OVERHEAD = 100  # characters of JSON around a message's text
MAX_FAILURES = 5
MAX_FILES = 100
BLAME_PAGE = 20  # runs or conversations in one answer

Limit = Annotated[int, Field(ge=1, le=50, description="The most results to return")]
Offset = Annotated[int, Field(ge=0, description="For the next page, the next_offset of the previous answer")]
Count = Annotated[int, Field(ge=0)]
LineNumber = Annotated[int | None, Field(ge=1)]
ToolName = Annotated[str | None, Field(description="Look only in this tool: claude, codex, gemini, ...")]
Folder = Annotated[str | None, Field(description="The project's folder, as a full path")]
Since = Annotated[str | None, Field(description="Only conversations updated since an age, such as 2d, or a date")]
Until = Annotated[str | None, Field(description="Only conversations last updated by an age or a date, such as 2026-04")]
Branch = Annotated[str | None, Field(description="Only conversations that were on this git branch")]
File = Annotated[str | None, Field(description="Only conversations that read or edited this path, such as src/cart.py")]
Model = Annotated[str | None, Field(description="Only conversations with a model that has this in its name")]
Without = Annotated[Sequence[str], Field(description="Leave out conversations that contain any of these words")]
Archived = Annotated[bool, Field(description="Include the conversations that are only in the archive")]
Team = Annotated[bool, Field(description="Search the team's shared index instead of this machine")]
Sender = Annotated[str | None, Field(description="Your name. The default is your tool's name")]


class Tools:
    """The tools, for one host. Each public method is an MCP tool of the same name."""

    def __init__(self, tool: str | None) -> None:
        self._tool = tool

    def list(
        self,
        tool: ToolName = None,
        cwd: Folder = None,
        since: Since = None,
        limit: Limit = 20,
        offset: Offset = 0,
        until: Until = None,
        branch: Branch = None,
        file: File = None,
        model: Model = None,
        without: Without = (),
        archived: Archived = False,
    ) -> object:
        """List every coding agent's conversations, newest first. With cwd, list only that workspace's."""
        end = offset + limit
        listing = list_conversations(
            tool=tool,
            cwd=cwd,
            since=since,
            until=until,
            branch=branch,
            file=file,
            model=model,
            without=without,
            archived=archived,
            limit=end + 1,  # one more reveals a next page
        )
        return {
            "conversations": listing.conversations[offset:end],
            "next_offset": _next_offset(len(listing.conversations), end),
            "failures": listing.failures[:MAX_FAILURES],
        }

    def search(
        self,
        query: str,
        tool: ToolName = None,
        cwd: Folder = None,
        since: Since = None,
        limit: Limit = 10,
        offset: Offset = 0,
        until: Until = None,
        branch: Branch = None,
        file: File = None,
        model: Model = None,
        without: Without = (),
        team: Team = False,
    ) -> object:
        """Search what any agent said, ran or saw. All words must match; "phrases" and prefix* work.

        To read a hit, call show with the hit's id as id, and its message as at. If a word seems misspelled, hits is
        empty, and corrected has the nearest query and its hits.
        """
        end = offset + limit
        find = search_team if team else search
        found = find(
            query,
            tool=tool,
            cwd=cwd,
            since=since,
            until=until,
            branch=branch,
            file=file,
            model=model,
            without=without,
            limit=end + 1,
        )
        corrected = found.corrected
        all_hits = corrected.hits if corrected else found.hits
        return {
            "hits": found.hits[offset:end],
            "corrected": corrected._replace(hits=corrected.hits[offset:end]) if corrected else None,
            "next_offset": _next_offset(len(all_hits), end),
            "failures": found.failures[:MAX_FAILURES],
            "indexing": found.indexing,
        }

    def show(
        self, id: str, tool: ToolName = None, at: Count = 0, last: Count | None = None, offset: Offset = 0
    ) -> object:
        """Read a conversation, one page at a time. Set at to start at that message, or last to read the last few."""
        end = offset + PAGE
        about, messages = stream(id, tool=tool, at=at, last=last)
        text = _start_of_text(render_lines(about, messages), longer_than=end)
        return {"text": text[offset:end], "next_offset": _next_offset(len(text), end)}

    def blame(
        self,
        file: str | None = None,
        start: LineNumber = None,
        end: LineNumber = None,
        commit: str | None = None,
        cwd: Folder = None,
        offset: Offset = 0,
    ) -> object:
        """Find the conversation and the prompt behind lines of a file. Ask before you change code that looks odd.

        Give file, with start and end for some of its lines. Or give only commit, for the conversations behind it.
        To read why, call show with the conversation's id as id, and its message as at.
        """
        page_end = offset + BLAME_PAGE
        if file is not None:
            lines = (start or 1, end or sys.maxsize) if start or end else None
            blamed = blame(file, lines=lines, commit=commit, cwd=cwd)
            return {
                "runs": blamed.runs[offset:page_end],
                "next_offset": _next_offset(len(blamed.runs), page_end),
                "failures": blamed.failures[:MAX_FAILURES],
            }
        if commit is None:
            raise SegueError("usage", "There is nothing to trace.", "Give file, or commit.")
        behind = blame_commit(commit, cwd=cwd)
        return {
            "commit": behind.commit,
            "conversations": behind.conversations[offset:page_end],
            "next_offset": _next_offset(len(behind.conversations), page_end),
            "failures": behind.failures[:MAX_FAILURES],
        }

    def copy(
        self,
        to: str,
        id: str | None = None,
        cwd: Folder = None,
        scrub: bool = False,
        rules: bool = True,
        max_tokens: Count | None = None,
    ) -> object:
        """Copy a conversation into the tool named by to. Then give the user the resume_command.

        Without id, this copies your own newest conversation in this workspace. Set cwd to give the copy a different
        workspace, and scrub to redact secrets. Set rules to false to leave out instruction files such as CLAUDE.md,
        and max_tokens to keep the copy smaller.
        """
        return carry(to, id, tool=None if id else self._tool, cwd=cwd, scrub=scrub, rules=rules, max_tokens=max_tokens)

    def send(self, text: str, to: str, sender: Sender = None, cwd: Folder = None) -> object:
        """Leave a message for another agent on this repository. Set to to a tool's name, any other name, or all."""
        letter = send(text, to, sender=agent_name(sender, self._tool), cwd=cwd)
        return {"messages": [letter]}

    def inbox(self, agent: str | None = None, clear: bool = False, offset: Offset = 0, cwd: Folder = None) -> object:
        """Read your unread mail. With clear, the messages returned are marked as read: repeat until unread is 0."""
        mailbox = Mailbox(WorkCopy.at(cwd))
        name = agent_name(agent, self._tool)
        if clear:
            delivery = mailbox.claim(name, PAGE, at_least=1)
            return MailAnswer({"messages": delivery.letters, "unread": delivery.remaining}, delivery)

        letters = mailbox.unread(name)
        end = offset
        size = 0
        for letter in letters[offset:]:
            size += len(letter.text) + LETTER_OVERHEAD
            if size > PAGE and end > offset:  # a page has at least one message, however long
                break
            end += 1
        return {"messages": letters[offset:end], "next_offset": _next_offset(len(letters), end)}

    def checkpoint(self, note: str | None = None, sender: Sender = None, cwd: Folder = None) -> object:
        """Save uncommitted work to a private git ref, and tell the other agents where the work stands."""
        saved = checkpoint(note, sender=agent_name(sender, self._tool), cwd=cwd)
        return saved._replace(files=saved.files[:MAX_FILES])


def _start_of_text(lines: Iterable[str], longer_than: int) -> str:
    """Join lines until the text is longer than a length, so that the rest is never rendered."""
    text = io.StringIO()
    for line in lines:
        text.write(f"{line}\n")
        if text.tell() > longer_than:
            break
    return text.getvalue()


def _next_offset(total: int, end: int) -> int | None:
    """Return where the next page starts, or None after the last page."""
    return end if total > end else None
