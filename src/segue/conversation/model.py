"""Define conversations, messages and their parts: the one shape that every tool is read into and written from."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from segue.conversation.overview import Ending, Source

Role = Literal["user", "assistant"]
CallKind = Literal["shell", "read", "write", "edit", "search", "web", "agent", "plan", "other"]


class Text(Struct, tag="text", frozen=True):
    """What the person or the agent wrote, and nothing else."""

    text: str


class Context(Struct, tag="context", frozen=True):
    """Text that the tool injected in the user's name. It is never used as a title.

    Context is copied only if `is_output` is set. That marks a sub-agent's answer, or a command that the person ran
    and what it printed, because the work may depend on those.
    """

    text: str
    is_output: bool = False


class Reasoning(Struct, tag="reasoning", frozen=True):
    """Readable reasoning, without signatures or ciphertext."""

    text: str


class Image(Struct, tag="image", frozen=True):
    """An image, in base64."""

    media_type: str
    data: str


class ToolCall(Struct, tag="tool_call", frozen=True):
    """A call under its tool's own name. `kind` says what it does in any tool."""

    id: str
    name: str
    input: dict[str, Any]
    kind: CallKind = "other"


class ToolResult(Struct, tag="tool_result", frozen=True):
    """The answer to a call. It travels in a user message."""

    call_id: str
    output: str
    is_error: bool = False
    images: tuple[Image, ...] = ()


class Summary(Struct, tag="summary", frozen=True):
    """A compaction point. The model saw this instead of all earlier messages but the last `kept_prompts` prompts."""

    text: str
    kept_prompts: int = 0


Part = Text | Context | Reasoning | Image | ToolCall | ToolResult | Summary


class Message(Struct, frozen=True):
    """One message of the user or the assistant. `at` is its time, if the tool recorded that.

    `plan_mode` says whether the tool is in plan mode from this message on. It is None where the tool records no mode.
    """

    role: Role
    parts: list[Part]
    at: datetime | None = None
    model: str | None = None
    plan_mode: bool | None = None


class Usage(Struct, frozen=True):
    """Tokens used, with each reply counted once. `input_tokens` includes `cached_tokens`."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0


class GitState(Struct, frozen=True):
    """The state of a repository. `dirty` says whether tracked files had uncommitted changes."""

    commit: str | None = None
    branch: str | None = None
    dirty: bool | None = None


class Conversation(Struct, frozen=True):
    """One saved chat. `skipped` counts the records that were skipped while reading, by reason.

    If a whole thread was read, `other_branches` names the members that have turns which are not among the `messages`.
    """

    tool: str
    id: str
    title: str
    workspace: str | None
    started_at: datetime
    updated_at: datetime
    messages: list[Message]
    ending: Ending | None = None
    usage: Usage | None = None
    parent: str | None = None
    copied_from: Source | None = None
    author: str | None = None
    git_at_start: GitState | None = None
    skipped: dict[str, int] = {}
    other_branches: list[Source] = []


def is_prompt(message: Message) -> bool:
    """Say whether the person wrote this message, rather than the tool in the person's name."""
    return message.role == "user" and any(isinstance(part, Text | Image) for part in message.parts)


def images_in(part: Part) -> tuple[Image, ...]:
    """Return the images of a result, or the part itself if it is an image."""
    if isinstance(part, ToolResult):
        return part.images
    if isinstance(part, Image):
        return (part,)
    return ()
