"""Gather the state of the work while a conversation streams by, across compactions and in bounded memory."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from segue.conversation import marks
from segue.conversation.calls import Edit, Write, actions
from segue.conversation.handover import meaning
from segue.conversation.handover.compose import READ_BACK_OPENING
from segue.conversation.handover.inherit import merged, read_note
from segue.conversation.handover.shares import fit_said, said_size
from segue.conversation.handover.state import Failure, Handover, Said
from segue.conversation.model import Context, Image, Message, Text, ToolCall, ToolResult
from segue.conversation.shortening import shorten
from segue.conversation.todos import Todo, whole_list
from segue.core.coerce import as_text

MAX_SAID_SIZE = 20_000  # bytes; anything longer is a paste
MAX_PLAN_SIZE = 60_000
MAX_COMMAND_SIZE = 1000
MAX_FAILURE_OUTPUT = 1500
MAX_OPEN_CALLS = 1000
MAX_EDITED_FILES = 5000
MAX_TODOS = 500
MAX_NAMES = 30  # of tools, and of MCP servers
MAX_BACKGROUND_COMMANDS = 10
IMAGE_ONLY = "[An image.]"
CREATED_TASK = r"Task #(?P<id>\w+)"
BACKGROUND_ENDED = r'Background command "(?P<description>.*)" (?:completed|failed|was stopped)'


class Collector:
    """Builds a `Handover` from messages. It holds at most about twice `budget` bytes of the person's words."""

    def __init__(self, budget: int) -> None:
        self.handover = Handover()
        self.was_cut_before = False  # whether an earlier note said that turns or output were left out
        self._budget = budget
        self._said_size = 0
        self._prompt_count = 0
        self._open_calls: dict[str, ToolCall] = {}
        self._plan_file_text = ""  # the latest plan that the agent wrote to a file
        self._plan_is_in_reply = False
        self._background_ids: dict[str, str] = {}  # by the description that the agent gave the command
        # An earlier note describes the end of the turns that were copied with it. Those turns must not change it.
        self._covered_prompts: int | None = None

    def watch(self, messages: Iterable[Message]) -> Iterator[Message]:
        """Yield the messages unchanged, taking from each what the note needs."""
        for message in messages:
            self.read(message)
            yield message

    def beside(self, kept_prompts: int, results: Iterable[ToolResult]) -> Handover:
        """Return the handover without the words that a copy holds in its newest `kept_prompts` and its `results`."""
        has_results = any(said.result_key is not None for said in self.handover.said)
        kept_results = {_key_of(result) for result in results} if has_results else set()
        last_missing_prompt = max(self._prompt_count - kept_prompts, 0)

        missing = []
        for said in self.handover.said:
            if said.result_key is None:
                is_kept = said.prompt_number > last_missing_prompt
            else:
                is_kept = said.result_key in kept_results
            if not is_kept:
                missing.append(said)
        return replace(self.handover, said=missing)

    @property
    def _is_covered(self) -> bool:
        """Say whether the current message is among those that an earlier note has already described."""
        return self._covered_prompts is not None and self._prompt_count <= self._covered_prompts

    def read(self, message: Message) -> None:
        """Take what the note needs from the next message."""
        for part in message.parts:
            if isinstance(part, ToolCall):
                _put_last(self._open_calls, part.id, part, MAX_OPEN_CALLS)
            elif isinstance(part, ToolResult):
                if call := self._open_calls.pop(part.call_id, None):
                    self._read_call(call, part)
            elif isinstance(part, Context):
                self._read_context(part)
            elif isinstance(part, Text) and message.role == "assistant":
                self._read_reply(part.text)
        if message.role == "user":
            self._read_prompt(message)
        # A writer may have had to give the copied turns a mode, which must not end the earlier note's plan mode.
        if message.plan_mode or (message.plan_mode is False and not self._is_covered):
            self._set_mode(message.plan_mode)

    def _read_prompt(self, message: Message) -> None:
        texts = [part.text for part in message.parts if isinstance(part, Text) and part.text.strip()]
        if texts or any(isinstance(part, Image) for part in message.parts):
            self._prompt_count += 1
            text = "\n".join(texts) or IMAGE_ONLY
            self._remember(Said(kind="prompt", text=text, prompt_number=self._prompt_count))

    def _read_reply(self, text: str) -> None:
        if not self._is_covered and (plan := meaning.plan_in_reply(text)):
            self.handover.proposed_plan = shorten(plan, MAX_PLAN_SIZE)
            self._plan_is_in_reply = True

    def _read_context(self, context: Context) -> None:
        if marks.is_note(context):
            self._inherit(context.text)
        elif context.is_output and (ended := re.match(BACKGROUND_ENDED, context.text)):
            shell_id = self._background_ids.pop(ended["description"], "")
            self.handover.background_commands.pop(shell_id, None)

    def _inherit(self, note: str) -> None:
        """Go on from an earlier note. In mid-stream, the note stands in for turns that can no longer be read."""
        self.was_cut_before |= READ_BACK_OPENING in note
        noted, copied_prompts = read_note(note)
        if noted is None:
            return
        self.handover = merged(self.handover, noted)
        self._covered_prompts = None if copied_prompts is None else self._prompt_count + copied_prompts
        self._said_size = sum(map(said_size, self.handover.said))

    def _set_mode(self, plan_mode: bool) -> None:
        # A plan in a reply has no call to approve it. The person approves it by leaving plan mode.
        if self.handover.plan_mode and not plan_mode and self._plan_is_in_reply:
            self._approve(self.handover.proposed_plan)
        self.handover.plan_mode = plan_mode

    def _read_call(self, call: ToolCall, result: ToolResult) -> None:
        name = call.name.lower()
        is_refused = meaning.is_refusal(call, result)
        if is_refused and (words := meaning.refusal_words(result)):
            self._remember_in_result(Said(kind="refusal", text=words), result)
        elif name in meaning.QUESTION_CALLS and not result.is_error:
            answer = meaning.answer_with_questions(call, result)
            self._remember_in_result(Said(kind="answer", text=answer), result)
        if self._is_covered:
            return

        has_succeeded = not (result.is_error or is_refused)
        if name in meaning.EXIT_PLAN_CALLS:
            self._read_plan(call, result, is_approved=has_succeeded)
        elif name in meaning.ENTER_PLAN_CALLS:
            self.handover.plan_mode |= has_succeeded
        elif call.kind == "other":
            self._read_other_call(call, result)
        elif call.kind == "plan" and has_succeeded:
            self._read_todos(call, result)
        elif call.kind == "shell" and not is_refused:
            self._read_command(call, result)
        if has_succeeded and call.kind in ("write", "edit", "shell"):
            self._read_edits(call)

    def _remember_in_result(self, said: Said, result: ToolResult) -> None:
        is_in_earlier_note = self._is_covered and marks.is_shortened(result.output)
        if not is_in_earlier_note:
            self._remember(said._replace(result_key=_key_of(result)))

    def _remember(self, said: Said) -> None:
        said = said._replace(text=shorten(said.text, MAX_SAID_SIZE))
        self.handover.said.append(said)
        self._said_size += said_size(said)
        if self._said_size > 2 * self._budget:  # neither the note nor the turns could hold this much
            fitted = fit_said(self.handover.said, self._budget * 3 // 2)
            self.handover.forgotten_count += len(self.handover.said) - len(fitted)
            self.handover.said = fitted
            self._said_size = sum(map(said_size, fitted))

    def _read_plan(self, call: ToolCall, result: ToolResult, is_approved: bool) -> None:
        plan = meaning.plan_in_call(call, result) or self._plan_file_text or as_text(call.input.get("summary"))
        plan = shorten(plan, MAX_PLAN_SIZE)
        if is_approved:
            self._approve(plan)
        else:
            self.handover.proposed_plan = plan
            self._plan_is_in_reply = False
        self.handover.plan_mode = not is_approved

    def _approve(self, plan: str) -> None:
        self.handover.approved_plan = plan or self.handover.approved_plan
        self.handover.proposed_plan = ""
        self._plan_is_in_reply = False

    def _read_todos(self, call: ToolCall, result: ToolResult) -> None:
        """Apply a call that writes the whole list, creates one item or updates one item."""
        todos = self.handover.todos
        subject = as_text(call.input.get("subject"))
        status = as_text(call.input.get("status"))
        if (items := whole_list(call)) is not None:
            self.handover.todos = {str(number): todo for number, todo in enumerate(items[:MAX_TODOS], 1)}
        elif "taskId" in call.input:
            todo_id = str(call.input["taskId"])
            if status == "deleted":
                todos.pop(todo_id, None)
            elif todo := todos.get(todo_id):
                todos[todo_id] = Todo(text=subject or todo.text, status=status or todo.status)
        elif subject:
            created = re.search(CREATED_TASK, result.output)
            todo_id = created["id"] if created else str(len(todos) + 1)
            _put_last(todos, todo_id, Todo(subject), MAX_TODOS)

    def _read_command(self, call: ToolCall, result: ToolResult) -> None:
        command = shorten(meaning.command_of(call), MAX_COMMAND_SIZE)
        failure = self.handover.failure
        if result.is_error:
            if result.output != marks.UNFINISHED:
                self.handover.failure = Failure(command=command, output=shorten(result.output, MAX_FAILURE_OUTPUT))
        elif shell_id := meaning.background_id(call, result):
            _put_last(self.handover.background_commands, shell_id, command, MAX_BACKGROUND_COMMANDS)
            description = as_text(call.input.get("description")) or command
            _put_last(self._background_ids, description, shell_id, MAX_BACKGROUND_COMMANDS)
        elif failure and failure.command == command:  # it has been fixed
            self.handover.failure = None

    def _read_other_call(self, call: ToolCall, result: ToolResult) -> None:
        if shell_id := meaning.ended_background_id(call, result):
            self.handover.background_commands.pop(shell_id, None)
        if server := meaning.mcp_server_of(call):
            _put_last(self.handover.mcp_servers, server, None, MAX_NAMES)
        else:
            _put_last(self.handover.tools, call.name, None, MAX_NAMES)

    def _read_edits(self, call: ToolCall) -> None:
        for path in meaning.edited_paths(call):
            _put_last(self.handover.edited_files, path, None, MAX_EDITED_FILES)
            if meaning.is_plan_file(path):
                self._read_plan_file(call)
            else:  # plan mode allows no such edit, so the mode ended, even if the tool did not record that
                self._set_mode(plan_mode=False)

    def _read_plan_file(self, call: ToolCall) -> None:
        """Follow the text of a plan file, for tools whose call to leave plan mode only names the file."""
        for action in actions(call):
            if isinstance(action, Write):
                self._plan_file_text = action.content
            elif isinstance(action, Edit):
                self._plan_file_text = self._plan_file_text.replace(action.old, action.new, 1)
        self._plan_file_text = shorten(self._plan_file_text, MAX_PLAN_SIZE)
        if self.handover.plan_mode:
            self.handover.proposed_plan = self._plan_file_text
            self._plan_is_in_reply = False


def _key_of(result: ToolResult) -> int:
    """Identify a result that is still whole. Its id is not enough, since some tools use an id more than once."""
    return hash((result.call_id, result.output))


def _put_last(items: dict[str, Any], key: str, value: object, limit: int) -> None:
    """Make an item the newest in a dict, and forget the oldest item if there are more than `limit`."""
    items.pop(key, None)
    items[key] = value
    if len(items) > limit:
        del items[next(iter(items))]
