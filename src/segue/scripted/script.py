"""The steps of a script: what the model answers to an agent's requests, one step a request."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field

from segue.scripted import Json


@dataclass(frozen=True)
class Call:
    name: str
    input: Json | str  # a string makes it a custom tool call, which only the Responses API has
    namespace: str | None = None


@dataclass(frozen=True)
class Step:
    _: KW_ONLY
    # Agents that run side by side share one script. A step waits for a request with these words in a user turn.
    when: str = ""
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Reply(Step):
    text: str = ""
    reasoning: str = ""
    calls: Sequence[Call] = ()


@dataclass(frozen=True)
class UsageLimit(Step):
    """A plan's limit, in the provider's own form."""

    resets_at: int = 4_102_444_800  # 2100-01-01


@dataclass(frozen=True)
class Failure(Step):
    """Any other HTTP error. `code` is the provider's word for it."""

    status: int
    message: str
    code: str = "invalid_request_error"
