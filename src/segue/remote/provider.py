"""What a remote agent's service must offer, and the result that a job ends with."""

from typing import Annotated, Literal, NamedTuple, Protocol

import msgspec

Phase = Literal[
    "starting",
    "working",
    "finished",  # its turn is over, and a message would start another
    "idle",  # asleep only because nobody wrote to it
    "waiting_for_user",
    "waiting_for_approval",
    "suspended",
    "limit_reached",
    "failed",
    "terminated",
    "archived",
    "unknown",
]
COMMIT = "[0-9a-f]{40}([0-9a-f]{24})?"


class JobResult(msgspec.Struct, frozen=True):
    """The remote agent's own claims: check them before use. `request` says which text it answers."""

    request: str
    summary: str
    branch: str | None
    head: Annotated[str, msgspec.Meta(pattern=rf"\A{COMMIT}\Z")] | None


RESULT_SCHEMA = {
    "$schema": "http://json-schema.org/draft-07/schema#",
    "type": "object",
    "properties": {
        "request": {"type": "string", "description": "The request id at the end of the latest message."},
        "summary": {"type": "string", "description": "What you did, and what is left."},
        "branch": {"type": ["string", "null"], "description": "The branch that you pushed, if any."},
        "head": {"type": ["string", "null"], "pattern": f"^{COMMIT}$", "description": "Its last commit, in full."},
    },
    "required": list(JobResult.__struct_fields__),
    "additionalProperties": False,
}


class Order(NamedTuple):
    text: str
    repository: str
    max_acu_limit: int
    secrets: list[str]


class Matches(NamedTuple):
    """The jobs with a tag. Unless `is_whole`, there may be more."""

    ids: set[str]
    is_whole: bool


class Observation(NamedTuple):
    """`output` is whatever the agent has given so far, unchecked."""

    phase: Phase
    output: object = None


class Provider(Protocol):
    """A call that changes something is made once. If it fails, a ServiceError says whether it may have happened."""

    account: str
    """Where its jobs live. A job is never looked for anywhere else."""

    def create(self, order: Order, tag: str, request: str) -> str:
        """Start a job that `reconcile` can find by `tag`, and return its id."""

    def reconcile(self, tag: str) -> Matches: ...

    def get(self, id: str) -> Observation: ...

    def message(self, id: str, text: str, request: str) -> None: ...

    def cancel(self, id: str) -> None: ...
