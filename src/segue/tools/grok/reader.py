"""Read a Grok Build conversation: join its updates, which are pieces of messages, into whole messages."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path

from segue.conversation.model import Message, Part, Reasoning, Text
from segue.conversation.overview import Ending
from segue.core import jsonl
from segue.core.coerce import as_dict, as_int, as_text
from segue.core.times import parse_time
from segue.tools.failures import failure_in, reset_time_in
from segue.tools.grok.parts import call_of, compaction_summary, prompt_parts, result_of
from segue.tools.grok.store import CONVERSATIONS
from segue.tools.grok.updates import PROMPT, REWIND, TURN_END, Update, is_subagent, live_updates, summary_of, update_of
from segue.tools.reader import Glance, Reader, Reading, first_prompt
from segue.tools.store import Ref

REPLY_KINDS = ("agent_message_chunk", "agent_thought_chunk", "tool_call")
# How the names of the kinds that are no part of a message begin.
BOOKKEEPING = tuple(
    "auto_ available_commands background_ config_option current_mode diff_review feedback_ goal_ hook image_ "
    "interaction_ last_turn memory_ model_ monitor_ pending_ plan plugin reasoning_completed relay_ response_ "
    "retry_state rewind_marker scheduled_ session_ subagent_ task_ tool_call_delta turn_ usage_ workflow_".split()
)
PROMPT_WITHIN = 200  # updates
UNKNOWN_PARENT = "unknown"


class GrokReader(Reader):
    """Reads Grok Build's files."""

    def glance(self, ref: Ref) -> Glance:
        """Describe the conversation from its summary and the two ends of its updates."""
        if ref.size and not next(jsonl.head(ref.path, jsonl.OBJECTS), None):
            raise ValueError("none of its lines is a record")
        summary = summary_of(ref)
        newest_first = map(update_of, jsonl.tail(ref.path, jsonl.OBJECTS))
        ending, last = _ending(newest_first)
        return Glance(
            title=as_text(summary.get("generated_title") or summary.get("session_summary")) or _first_prompt(ref),
            workspace=as_text(as_dict(summary.get("info")).get("cwd")) or None,
            started_at=parse_time(summary.get("created_at")),
            updated_at=last.at if last else None,
            ending=ending,
            parent=self._parents.get(ref.id, UNKNOWN_PARENT) if is_subagent(summary) else None,
        )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        """Yield the messages that no rewind took back."""
        joiner = _Joiner(ref, reading)
        yield from joiner.messages(live_updates(ref.path, reading.skipped))

    @cached_property
    def _parents(self) -> dict[str, str]:
        """The parent of each sub-agent, by id. Only the parent's folder records the link."""
        links = self.store.root.glob(f"{CONVERSATIONS}/*/*/subagents/*")
        return {link.name: link.parent.parent.name for link in links}


class _Joiner:
    """Joins the updates of one conversation into messages."""

    def __init__(self, ref: Ref, reading: Reading) -> None:
        self.folder = Path(ref.path).parent
        self.reading = reading
        self.forked_at = parse_time(summary_of(ref).get("forked_at"))
        self.model: str | None = None
        self.plan_mode: bool | None = None
        self.first: Update | None = None  # of the message that is being joined
        self.parts: list[Part] = []
        self.results: list[Message] = []  # held back, since a result can come between two calls of one reply

    def messages(self, updates: Iterable[Update]) -> Iterator[Message]:
        """Yield the messages that these updates make."""
        for update in updates:
            if update.kind == PROMPT or update.kind in REPLY_KINDS:
                if not self._continues_message(update):
                    yield from self._finish_message()
                    self.first = update
                self._add_piece(update)
            elif update.kind == "tool_call_update":
                if update.fields.get("status") in ("completed", "failed"):
                    self.results.append(Message("user", [result_of(update)], at=update.at))
            elif update.kind == "compaction_checkpoint":
                yield from self._finish_message()
                yield from self._compaction(update)
            elif update.kind == TURN_END:
                self._count_usage(update)
                yield from self._finish_message()
            else:
                self._note(update)
        yield from self._finish_message()

    def _continues_message(self, update: Update) -> bool:
        """Say whether an update is one more piece of the message that is being joined."""
        if self.first is None or (update.kind == PROMPT) != (self.first.kind == PROMPT):
            return False
        if update.kind == PROMPT:
            return update.notes.get("promptIndex") == self.first.notes.get("promptIndex")
        if update.reply is None:
            return not self.results
        return update.reply == self.first.reply

    def _add_piece(self, update: Update) -> None:
        text = as_text(as_dict(update.fields.get("content")).get("text"))
        if update.kind == PROMPT:
            self.model = as_text(update.notes.get("modelId")) or self.model
            self.parts += prompt_parts(update, self.reading)
        elif update.kind == "tool_call":
            self.parts.append(call_of(update))
        elif text and not update.notes.get("hostTurn"):  # the output of a built-in command is not the model's
            part_type = Text if update.kind == "agent_message_chunk" else Reasoning
            previous = self.parts[-1] if self.parts else None
            if isinstance(previous, part_type):
                self.parts[-1] = part_type(previous.text + text)
            else:
                self.parts.append(part_type(text))

    def _finish_message(self) -> Iterator[Message]:
        """Yield the message that is being joined, and then the results of its calls."""
        if self.first and self.parts:
            if self.first.kind == PROMPT:
                yield Message("user", self.parts, at=self.first.at, plan_mode=self.plan_mode)
            else:
                yield Message("assistant", self.parts, at=self.first.at, model=self.model, plan_mode=self.plan_mode)
        yield from self.results
        self.first = None
        self.parts = []
        self.results = []

    def _compaction(self, update: Update) -> Iterator[Message]:
        if summary := compaction_summary(self.folder, update):
            yield Message("user", [summary], at=update.at)
        else:
            self.reading.skipped["compaction without a summary"] += 1

    def _count_usage(self, turn_end: Update) -> None:
        if self.forked_at and turn_end.at and turn_end.at < self.forked_at:  # the parent paid for this turn
            return
        usage = as_dict(turn_end.fields.get("usage"))
        self.reading.spend(
            input_tokens=as_int(usage.get("inputTokens")),
            output_tokens=as_int(usage.get("outputTokens")),
            cached_tokens=as_int(usage.get("cachedReadTokens")),
        )

    def _note(self, update: Update) -> None:
        """Take in an update that is no part of a message."""
        if update.kind == "current_mode_update":
            self.plan_mode = update.fields.get("currentModeId") == "plan"
        elif not update.kind.startswith(BOOKKEEPING):
            self.reading.pass_over(update.kind)


def _first_prompt(ref: Ref) -> str:
    first_records = islice(jsonl.head(ref.path, jsonl.OBJECTS), PROMPT_WITHIN)
    return first_prompt(_Joiner(ref, Reading()).messages(map(update_of, first_records)))


def _ending(newest_first: Iterator[Update]) -> tuple[Ending | None, Update | None]:
    """Return how the conversation ended, and the update that decided it. Both are None if it has no messages."""
    for update in newest_first:
        if update.kind == TURN_END:
            return _turn_ending(update, next(newest_first, None)), update
        if update.kind == REWIND:
            return Ending("finished"), update
        if update.kind == PROMPT or update.kind in REPLY_KINDS:
            return Ending("interrupted"), update
    return None, None


def _turn_ending(turn_end: Update, previous: Update | None) -> Ending:
    """Say how a turn ended. If the provider refused it, the update before its end has the provider's words."""
    reason = turn_end.fields.get("stop_reason")
    if reason == "end_turn":
        return Ending("finished")
    refusal = previous.fields if previous and previous.kind == "retry_state" else {}
    error = as_text(refusal.get("reason") or refusal.get("message"))
    if reason == "rate_limit" or (reason == "error" and failure_in(error) == "usage_limit"):
        return Ending("usage_limit", resets_at=reset_time_in(error, turn_end.at))
    return Ending("interrupted")


READER = GrokReader
