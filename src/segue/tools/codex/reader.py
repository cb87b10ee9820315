from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from itertools import islice

from segue.conversation.model import GitState, Message, Text
from segue.conversation.overview import Ending
from segue.core import jsonl
from segue.core.coerce import as_dict, as_int, as_text
from segue.core.times import parse_time
from segue.tools.codex import history
from segue.tools.codex.records import RECORDS, Payload, prompt_parts, texts
from segue.tools.codex.replay import OUTPUTS, Step, screen_event
from segue.tools.codex.store import name_lines
from segue.tools.reader import Glance, Reader, Reading, words_of
from segue.tools.store import Ref

BOOKKEEPING = ("", "world_state", "token_usage_record", "inter_agent_communication_metadata")
POSITION_EVERY = 1 << 16


class CodexReader(Reader):
    def glance(self, ref: Ref) -> Glance:
        files = history.spans(self.store.root, ref.path, Counter())
        header = history.header(ref.path)
        last = next(jsonl.tail(ref.path, RECORDS), None)
        prompt = _first_words(files[0].path)
        if not (last or header.id or prompt):
            raise ValueError("none of its lines is a record")
        subagent = as_dict(header.source).get("subagent")
        spawn = as_dict(as_dict(subagent).get("thread_spawn"))
        parent = as_text(header.parent_thread_id or spawn.get("parent_thread_id")) or ("unknown" if subagent else None)
        return Glance(
            title=self._name(ref) or prompt,
            workspace=as_text(header.cwd) or None,
            started_at=parse_time(header.timestamp),
            updated_at=parse_time(last.timestamp) if last else None,
            ending=_ending(ref.path, bool(header.history_mode)) or (Ending("finished") if len(files) > 1 else None),
            parent=parent,
        )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        if reading.start:
            files = history.resumed(ref.path, reading.start)
        else:
            files = history.spans(self.store.root, ref.path, reading.skipped)
        noted = 0
        for step in _steps(ref, files, reading):
            for number, message in enumerate(step.messages()):
                reading.position = None
                if not number and step.position and step.position - noted >= POSITION_EVERY:
                    noted = step.position
                    reading.position = f"{noted}:{jsonl.fingerprint(ref.path, noted)}"
                yield message

    @cached_property
    def _name_lines(self) -> dict[str, bytes]:
        return name_lines(self.store.root)

    def _name(self, ref: Ref) -> str:
        if line := self._name_lines.get(ref.id):
            return as_text(as_dict(jsonl.loads(line)).get("thread_name"))
        if ref.path.endswith(".zst"):
            return ""
        named = jsonl.last_with(jsonl.last_bytes(ref.path, jsonl.BLOCK), b'"thread_name_updated"', RECORDS)
        return next((as_text(record.unwrapped()[1].thread_name) for record in named), "")


def _steps(ref: Ref, files: list[history.Span], reading: Reading) -> Iterator[Step]:
    ledger = _Bookkeeping(ref.id, reading)
    step = Step(None, None, None)
    for span, offset, record in history.live_records(files, reading.skipped):
        kind, payload = record.unwrapped()
        if kind == "event_msg" and step.waiting:
            step.show(screen_event(payload))
        if kind == "compacted":
            step.compact(payload, parse_time(record.timestamp), reading)
        elif kind != "response_item":
            ledger.note(kind, payload)
        elif payload.type in OUTPUTS:
            if step.after and not step.waiting:
                yield step
                step = Step(None, None, None)
            step.answer(payload, parse_time(record.timestamp))
        elif payload.role == "user" or payload.type == "agent_message":
            step.hear(payload, parse_time(record.timestamp))
        elif payload.role in (None, "assistant"):
            if step.results or step.after or not step.said:
                yield step
                can_seek = span is files[-1] and not span.path.endswith(".zst")
                step = Step(parse_time(record.timestamp), ledger.model, offset if can_seek else None)
            step.say(payload, reading)
    yield step


class _Bookkeeping:
    """The model, the git state and the tokens. Totals are repeated, and a fork replays its parent's."""

    def __init__(self, thread: str, reading: Reading) -> None:
        self.thread, self.reading = thread, reading
        self.model: str | None = None
        self.is_inherited = False
        self.total: object = None

    def note(self, kind: str, payload: Payload) -> None:
        if kind == "session_meta":
            self.is_inherited = payload.id != self.thread
            if not self.is_inherited and not self.reading.git_at_start and (git := as_dict(payload.git)):
                commit, branch = as_text(git.get("commit_hash")), as_text(git.get("branch"))
                self.reading.git_at_start = GitState(commit or None, branch or None)
        elif kind == "turn_context":
            self.model = as_text(payload.model) or self.model
        elif payload.type == "task_started":  # ids are ordered by time
            self.is_inherited &= as_text(payload.turn_id) < self.thread
        elif payload.type == "token_count" and (info := as_dict(payload.info)):
            if info.get("total_token_usage") != self.total and not self.is_inherited:
                last = as_dict(info.get("last_token_usage"))
                counts = (as_int(last.get(name)) for name in ("input_tokens", "output_tokens", "cached_input_tokens"))
                self.reading.spend(*counts)
            self.total = info.get("total_token_usage")
        elif kind != "event_msg" and kind not in BOOKKEEPING:
            self.reading.pass_over(kind)


def _first_words(path: str) -> str:
    """The first prompt, or for want of one the first reply."""
    reply = ""
    for record in islice(jsonl.head(path, RECORDS), 500):
        kind, payload = record.unwrapped()
        if kind == "response_item" and payload.role == "user":
            if text := words_of(Message("user", prompt_parts(payload))):
                return text
        elif kind == "response_item" and payload.role == "assistant":
            reply = reply or "".join(texts(payload.content))
    return reply


def _ending(path: str, marks_turns: bool) -> Ending | None:
    closed = None
    is_limit = False
    for record in jsonl.tail(path, RECORDS):
        kind, payload = record.unwrapped()
        error = as_dict(payload.error).get("codex_error_info") or payload.codex_error_info
        is_limit |= error == "usage_limit_exceeded"
        if is_limit and payload.rate_limits:
            return Ending("usage_limit", _reset_time(payload))
        if kind == "event_msg" and payload.type in ("task_complete", "turn_aborted", "error"):
            failed = payload.type != "task_complete" or payload.error
            closed = Ending("interrupted") if failed else closed or Ending("finished")
        elif kind == "response_item" and payload.role != "developer":
            if payload.role == "user" and not any(isinstance(part, Text) for part in prompt_parts(payload)):
                continue
            is_done = payload.role == "assistant" and not marks_turns
            return Ending("usage_limit") if is_limit else closed or Ending("finished" if is_done else "interrupted")
    return None


def _reset_time(payload: Payload) -> datetime | None:
    """When the last of the windows that are used up opens again."""
    windows = [as_dict(as_dict(payload.rate_limits).get(name)) for name in ("primary", "secondary")]
    full = [
        each for each in windows if isinstance(each.get("used_percent"), int | float) and each["used_percent"] >= 100
    ]
    return parse_time(max(as_int(each.get("resets_at")) for each in full or windows[:1]))


READER = CodexReader
