"""Read a Codex conversation: `history.py` finds the live records, and `replay.py` gathers them into messages."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from segue.conversation.model import GitState, Message
from segue.conversation.overview import Ending
from segue.core import jsonl
from segue.core.coerce import as_dict, as_int, as_text
from segue.core.system import without_long_prefix
from segue.core.times import parse_time
from segue.tools.codex import history
from segue.tools.codex.calls import screen_event
from segue.tools.codex.ending import read_ending
from segue.tools.codex.goals import Goals, repeats_goal
from segue.tools.codex.records import RECORDS, Payload, Record, prompt_parts, texts
from segue.tools.codex.replay import OUTPUT_ITEMS, Step
from segue.tools.codex.store import name_lines
from segue.tools.codex.wrappers import reply_text
from segue.tools.reader import Glance, RawText, Reader, Reading, words_of
from segue.tools.store import Ref

IGNORED_KINDS = (
    "",
    "event_msg",
    "world_state",
    "token_usage_record",
    "inter_agent_communication_metadata",
    "dynamic_tools_updated",
    "security_risk_score",
)
POSITION_EVERY = 64 * 1024  # bytes between saved positions, since each costs a read of the file
SETTINGS_WINDOWS = (64 * 1024, 4 * 1024 * 1024)  # bytes at the end of a file, in which the last turn should start
PROMPT_WITHIN = 500  # records


class CodexReader(Reader):
    """Reads Codex's rollouts. A saved position is `<offset>:<fingerprint>` of the start of a reply."""

    def glance(self, ref: Ref) -> Glance:
        """Describe the conversation from the start of its oldest file and the end of its live file."""
        spans = history.spans(self.store.root, ref.path, Counter())
        header = history.header(ref.path)
        last_record = next(jsonl.tail(ref.path, RECORDS), None)
        first_words = _first_words(spans[0].path)
        if not (last_record or header.id or first_words):
            raise ValueError("none of its lines is a record")
        ending = read_ending(ref.path, marks_turns=bool(header.history_mode))
        if not ending and len(spans) > 1:  # a fork with no turns of its own yet
            ending = Ending("finished")
        return Glance(
            title=self._name(ref) or as_text(header.thread_name) or first_words,
            workspace=without_long_prefix(_latest_cwd(ref, header) or as_text(header.cwd)) or None,
            started_at=parse_time(header.timestamp),
            updated_at=parse_time(last_record.timestamp) if last_record else None,
            ending=ending,
            parent=_parent(header),
        )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        """Yield the messages of the live branch."""
        if reading.start:
            spans = history.spans_from(ref.path, reading.start)
        else:
            spans = history.spans(self.store.root, ref.path, reading.skipped)
        saved_offset = 0
        for step in _steps(ref, spans, reading):
            for number, message in enumerate(step.messages()):
                reading.position = None
                if number == 0 and step.offset and step.offset - saved_offset >= POSITION_EVERY:
                    saved_offset = step.offset
                    reading.position = f"{saved_offset}:{jsonl.fingerprint(ref.path, saved_offset)}"
                yield message

    def raw_text(self, ref: Ref) -> RawText:
        """Return the rollout and the rollouts that it continues, with the thread's line in the index of names."""
        spans = history.spans(self.store.root, ref.path, Counter())
        return RawText(files=[span.path for span in spans], title=self._name_lines.get(ref.id, b""))

    @cached_property
    def _name_lines(self) -> dict[str, bytes]:
        return name_lines(self.store.root)

    def _name(self, ref: Ref) -> str:
        """Return the thread's name from the index of names, or else from an event near the end of its file."""
        if line := self._name_lines.get(ref.id):
            entry = as_dict(jsonl.loads(line))
            return as_text(entry.get("thread_name"))
        if ref.path.endswith(".zst"):
            return ""
        end_of_file = jsonl.last_bytes(ref.path, jsonl.BLOCK)
        for record in jsonl.last_with(end_of_file, b'"thread_name_updated"', RECORDS):
            _, payload = record.unwrapped()
            return as_text(payload.thread_name)
        return ""


def _steps(ref: Ref, spans: list[history.Span], reading: Reading) -> Iterator[Step]:
    """Sort the live records into steps. A new step starts with each reply."""
    bookkeeping = _Bookkeeping(ref.id, reading)
    goals = Goals()
    step = Step()
    for span, offset, record in _records(spans, reading):
        kind, payload = record.unwrapped()
        request = goals.request_in(payload)
        if request and not reading.legacy:
            step.add_goal(request, parse_time(record.timestamp))
        if kind == "event_msg" and step.open_calls:
            step.add_event(screen_event(payload))
        if kind == "compacted":
            step.add_compaction(payload, parse_time(record.timestamp), reading)
        elif kind != "response_item":
            bookkeeping.note(kind, payload)
        elif payload.type in OUTPUT_ITEMS:
            if step.user_messages and not step.open_calls:  # a stray output must stay after those messages
                yield step
                step = Step()
            step.add_output(payload, parse_time(record.timestamp))
        elif payload.role == "user" or payload.type == "agent_message":
            step.add_user_item(payload, parse_time(record.timestamp), bookkeeping.take_mode(), reading)
        elif payload.role in (None, "assistant"):
            starts_reply = step.results or step.user_messages or not step.reply
            if starts_reply:
                yield step
                can_seek = span is spans[-1] and not span.path.endswith(".zst")
                step = Step(
                    at=parse_time(record.timestamp),
                    model=bookkeeping.model,
                    offset=offset if can_seek else None,
                    plan_mode=bookkeeping.take_mode(),
                )
            step.add_reply_item(payload, reading)
    yield step


def _records(spans: list[history.Span], reading: Reading) -> Iterator[tuple[history.Span, int, Record]]:
    """Yield the live records, without those that only repeat a goal."""
    for span, offset, record in history.live_records(spans, reading):
        if reading.legacy or not repeats_goal(record.payload or record):
            yield span, offset, record


class _Bookkeeping:
    """Tracks the model, the mode, the git state and the tokens, from the records that are not messages."""

    def __init__(self, thread: str, reading: Reading) -> None:
        self.thread = thread
        self.reading = reading
        self.model: str | None = None
        self._is_inherited = False  # true while a fork replays its parent's records
        self._last_total: object = None
        self._plan_mode: bool | None = None

    def take_mode(self) -> bool | None:
        """Return whether the latest turn is in plan mode. Only the next message is told, and later ones get None."""
        plan_mode = self._plan_mode
        self._plan_mode = None
        return plan_mode

    def note(self, kind: str, payload: Payload) -> None:
        """Take in one record. An unknown kind is counted as skipped."""
        if kind == "session_meta":
            self._note_header(payload)
        elif kind == "turn_context":
            self.model = as_text(payload.model) or self.model
            mode = as_dict(payload.collaboration_mode).get("mode")
            self._plan_mode = mode == "plan" if mode else None
        elif payload.type == "task_started":
            # Ids are ordered by time, so a turn with a later id than the thread's is the thread's own.
            if as_text(payload.turn_id) >= self.thread:
                self._is_inherited = False
        elif payload.type == "token_count" and as_dict(payload.info):
            self._note_tokens(payload)
        elif kind not in IGNORED_KINDS:
            self.reading.pass_over(kind)

    def _note_header(self, header: Payload) -> None:
        self._is_inherited = header.id != self.thread
        git = as_dict(header.git)
        if not self._is_inherited:
            self.reading.note_branch(git.get("branch"))
        if git and not self._is_inherited and not self.reading.git_at_start:
            self.reading.git_at_start = GitState(
                commit=as_text(git.get("commit_hash")) or None,
                branch=as_text(git.get("branch")) or None,
            )

    def _note_tokens(self, event: Payload) -> None:
        """Add the last request's tokens. Codex repeats the event, so it counts only when the total has changed."""
        total = event.info.get("total_token_usage")
        if total != self._last_total and not self._is_inherited:
            usage = as_dict(event.info.get("last_token_usage"))
            self.reading.spend(
                input_tokens=as_int(usage.get("input_tokens")),
                output_tokens=as_int(usage.get("output_tokens")),
                cached_tokens=as_int(usage.get("cached_input_tokens")),
            )
        self._last_total = total


def _parent(header: Payload) -> str | None:
    """Return the id of the thread that started this sub-agent, or "unknown". Returns None for a main thread."""
    subagent = as_dict(header.source).get("subagent")
    spawn = as_dict(as_dict(subagent).get("thread_spawn"))
    if parent := as_text(header.parent_thread_id or spawn.get("parent_thread_id")):
        return parent
    return "unknown" if subagent else None


def _latest_cwd(ref: Ref, header: Payload) -> str:
    """Return the folder of the thread's last turn, or an empty string. A thread can be resumed in another folder."""
    for window in SETTINGS_WINDOWS:
        end_of_file = jsonl.last_bytes(ref.path, window)
        for record in jsonl.last_with(end_of_file, b'"turn_context"', RECORDS):
            kind, payload = record.unwrapped()
            if kind == "turn_context":
                is_inherited = header.forked_from_id and as_text(payload.turn_id) < ref.id  # ids are ordered by time
                return "" if is_inherited else as_text(payload.cwd)
        if len(end_of_file) < window:
            break
    return ""


def _first_words(path: str) -> str:
    """Return the first prompt, or else the first reply."""
    reply = ""
    goals = Goals()
    for record in islice(jsonl.head(path, RECORDS), PROMPT_WITHIN):
        kind, payload = record.unwrapped()
        if request := goals.request_in(payload):
            return request.text
        if kind != "response_item":
            continue
        if payload.role == "user":
            prompt = words_of(Message("user", prompt_parts(payload, Reading())))
            if prompt:
                return prompt
        elif payload.role == "assistant" and not reply:
            reply = reply_text("".join(texts(payload.content)))
    return reply


READER = CodexReader
