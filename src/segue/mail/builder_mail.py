"""The mail of a builder that a run has started. Segue's hook delivers it during a turn, and the run after the turn."""

import json
import os
from typing import NamedTuple

from segue.core.fence import fenced
from segue.core.workcopy import WorkCopy
from segue.mail.mailbox import Letter, Mailbox, as_text
from segue.mail.names import EVERYONE

VARIABLE = "SEGUE_TASK_MAIL"


class BuilderMail(NamedTuple):
    """Which messages are for one task's builder. Times are Unix times.

    Mail to the task counts from the start of the run. Mail to the tool or to all counts from the task's first turn,
    because earlier mail was meant for someone else.
    """

    root: str
    reader: str  # a name that only this task of this run reads under
    task: str
    tool: str
    run_began: float
    task_began: float
    is_tool_shared: bool  # whether the same tool leads the session, and so must still find the tool's mail unread
    after: int = 0  # messages up to this id are in the turn's prompt already

    def encoded(self) -> str:
        """Return the value of the variable that tells the builder's hook about its mail."""
        return json.dumps(self)

    @classmethod
    def current(cls) -> "BuilderMail | None":
        """Return the mail of the builder that this process belongs to, if there is one."""
        text = os.environ.get(VARIABLE)
        return cls(*json.loads(text)) if text else None

    def waiting(self) -> list[Letter]:
        """Return the messages that the builder has not been given, oldest first."""
        mailbox = self._mailbox()
        letters = mailbox.sent_to(self.task, self.run_began, unread_by=self.reader)
        letters += mailbox.sent_to(self.tool, self.task_began, unread_by=self.reader)
        to_all = mailbox.sent_to(EVERYONE, self.task_began, unread_by=self.reader)
        letters += [letter for letter in to_all if letter.from_ != self.tool]
        new_letters = {letter for letter in letters if int(letter.id) > self.after}
        return sorted(new_letters, key=lambda letter: int(letter.id))

    def mark_delivered(self, letters: list[Letter]) -> None:
        """Record that the builder has been given these messages."""
        mailbox = self._mailbox()
        mailbox.mark_read(self.reader, letters)
        own_names = [self.task] if self.is_tool_shared else [self.task, self.tool]
        for name in own_names:
            mailbox.mark_read(name, [letter for letter in letters if letter.to == name])

    def _mailbox(self) -> Mailbox:
        return Mailbox(WorkCopy.at(self.root))


def mail_for_model(letters: list[Letter]) -> str:
    """Return messages as a builder is given them."""
    messages = fenced(as_text(letters), "mail that was sent to you while you worked on this task")
    return f"{messages}\nTake it into account where it fits your task, and finish the task."
