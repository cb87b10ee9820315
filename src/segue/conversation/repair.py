"""Put any history into the order that every provider accepts."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from segue.conversation import marks
from segue.conversation.fidelity import Ledger
from segue.conversation.model import Context, Image, Message, Part, Reasoning, Summary, Text, ToolCall, ToolResult

Step = list[Message]
"""Messages that are never separated: one user message, or a reply and then the results of its calls, in order."""


def repair(messages: Iterable[Message], ledger: Ledger) -> Iterator[Step]:
    """Group messages into steps, in which every call is followed by its result.

    Parts that providers refuse are dropped and recorded in `ledger`. A call without a result gets a placeholder.
    """
    reply = _Reply()
    for message in messages:
        for part in message.parts:
            if reason := _reason_to_drop(part, message):
                ledger.drop(part, reason)
            elif isinstance(part, ToolCall) or (isinstance(part, Text) and message.role == "assistant"):
                if reply.is_over:
                    yield from reply.steps()
                    reply = _Reply()
                reply.add_assistant_part(part, message)
            elif isinstance(part, ToolResult) and part.call_id in reply.unanswered:
                reply.add_result(part, message)
            else:
                reply.add_user_part(part, message)
        if reply.user_messages and not reply.unanswered:
            yield from reply.steps()
            reply = _Reply()
    yield from reply.steps()


def _reason_to_drop(part: Part, message: Message) -> str | None:
    if isinstance(part, Reasoning):
        return "providers refuse reasoning that they did not sign"
    if marks.is_document(part):
        return "only text and images are copied"
    if marks.is_note(part):
        return "a new handover note replaces it"
    if isinstance(part, Context) and not part.is_output:
        return "the source tool injected it, and the target adds its own"
    if isinstance(part, Text | Summary) and not part.text.strip():
        return "providers refuse empty text"
    if isinstance(part, Image) and message.role == "assistant":
        return "providers take no images from the assistant"
    return None


class _Reply:
    """One reply of the assistant, with its results and what the user said after it.

    Consecutive assistant messages are joined, since Gemini accepts calls only straight after a user turn.
    """

    def __init__(self) -> None:
        self.first_message: Message | None = None
        self.last_result_message: Message | None = None
        self.texts: list[Part] = []
        self.calls: list[ToolCall] = []
        self.results: dict[int, ToolResult] = {}  # by position in `calls`
        # For each id, the positions of its calls that have no result yet. Some tools use an id more than once.
        self.unanswered: defaultdict[str, deque[int]] = defaultdict(deque)
        self.user_messages: list[tuple[Message, list[Part]]] = []

    @property
    def is_over(self) -> bool:
        """Say whether the assistant's next part starts a new reply."""
        return bool(self.results or self.user_messages)

    def add_assistant_part(self, part: Text | ToolCall, message: Message) -> None:
        self.first_message = self.first_message or message
        if isinstance(part, Text):
            self.texts.append(part)
        else:
            self.unanswered[part.id].append(len(self.calls))
            self.calls.append(part)

    def add_result(self, result: ToolResult, message: Message) -> None:
        """Pair a result with the earliest unanswered call that has its id."""
        positions = self.unanswered[result.call_id]
        self.results[positions.popleft()] = result
        self.last_result_message = message
        if not positions:
            del self.unanswered[result.call_id]

    def add_user_part(self, part: Part, message: Message) -> None:
        """Hold back what the user said meanwhile, because results must come straight after their calls."""
        if self.user_messages:
            last_message, parts = self.user_messages[-1]
            if last_message is message:
                parts.append(part)
                return
        self.user_messages.append((message, [part]))

    def steps(self) -> Iterator[Step]:
        """Yield the reply with its results, and then each user message that was held back."""
        if self.first_message:
            # Anthropic has refused text that comes after the calls.
            step = [replace(self.first_message, role="assistant", parts=[*self.texts, *self.calls])]
            if self.calls:
                answered_in = self.last_result_message or self.first_message
                step.append(Message(role="user", parts=self._results_in_order(), at=answered_in.at))
            yield step
        for message, parts in self.user_messages:
            yield [Message(role="user", parts=parts, at=message.at)]

    def _results_in_order(self) -> list[Part]:
        results: list[Part] = []
        for position, call in enumerate(self.calls):
            result = self.results.get(position)
            if result is None:
                result = ToolResult(call_id=call.id, output=marks.UNFINISHED, is_error=True)
            results.append(result)
        return results
