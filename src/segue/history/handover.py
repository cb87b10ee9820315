"""Build a conversation's handover note for a person to read, without making a copy."""

import os
from typing import NamedTuple

from segue.conversation.fidelity import Ledger
from segue.conversation.handover.collect import Collector
from segue.conversation.handover.compose import compose
from segue.conversation.handover.inherit import rule_paths
from segue.conversation.private import Withholder
from segue.conversation.redact import redact_message
from segue.conversation.secrets import Redactor
from segue.history.drafting import DraftRequest, build_draft, describe_change
from segue.history.reading import overview
from segue.history.stores import find_id_or_file
from segue.history.threads.stream import Thread
from segue.tools.reader import Reading
from segue.tools.registry import tool_named

STANDALONE_BUDGET = 200_000  # bytes


class HandoverNote(NamedTuple):
    """The text of a handover note. `rules` names the instruction files that the text includes."""

    tool: str
    id: str
    text: str
    plan_mode: bool
    rules: list[str]


def handover_note(
    id: str, *, tool: str | None = None, to: str | None = None, raw: bool = False, rules: bool = True
) -> HandoverNote:
    """Return what Segue would tell the next agent about a conversation, with secrets redacted unless `raw` is set.

    With `to`, this is the note of a copy in that tool, so it omits the prompts that the copy holds as turns. Without
    `to`, the note stands alone and has every prompt. `rules=False` leaves out the instruction files.
    What was kept out of an earlier copy stays out of the note, even with `raw`.
    """
    found = find_id_or_file(id, tool)
    thread = Thread(found)
    may_show_secrets = raw and not thread.privacy.is_scrubbed
    redactor = None if may_show_secrets else Redactor(os.environ)
    about = overview(found, redactor)
    stream = thread.messages(Reading())
    workspace = about.workspace or ""

    if to is not None:
        request = DraftRequest(
            about=about,
            target=tool_named(to),
            workspace=workspace,
            redactor=redactor,
            withhold_private=thread.privacy.withholds_private,
            rules=rules,
        )
        drafted = build_draft(stream, request, Ledger())
        note = drafted.note
        plan_mode = drafted.plan_mode
    else:
        collector = Collector(STANDALONE_BUDGET)
        hider = redactor or Withholder()
        for message in stream:
            collector.read(redact_message(message, hider))
        change = describe_change(about, target=None, workspace=workspace, rules=rules)
        note = compose(collector.handover, change, STANDALONE_BUDGET, kept_prompts=None, is_whole=False)
        plan_mode = collector.handover.plan_mode

    text = "\n\n".join(part.text for part in note.parts())
    return HandoverNote(tool=about.tool, id=about.id, text=text, plan_mode=plan_mode, rules=rule_paths(note.rules))
