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
COMMIT = "[0-9a-f]{40}([0-9a-f]{24})?"  # a full SHA-1 or SHA-256 id


class JobResult(msgspec.Struct, frozen=True):
    """A job's result. These are the remote agent's own claims, so check them before use.

    `request` is the id of the text that the result answers.
    """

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
    """What a new job is to do, and what it may use. `secrets` holds ids, never values."""

    text: str
    repository: str
    max_acu_limit: int
    secrets: list[str]


class Matches(NamedTuple):
    """The jobs with a tag. Unless `is_whole`, there may be more."""

    ids: set[str]
    is_whole: bool


class Observation(NamedTuple):
    """What the provider shows of a job. `output` is whatever the agent has given so far, unchecked."""

    phase: Phase
    output: object = None


class Provider(Protocol):
    """A service that runs remote jobs.

    A call that changes something is made once. If it fails, the ServiceError says whether it may have taken effect.
    """

    account: str
    """Where its jobs live. A job is never looked for anywhere else."""

    def create(self, order: Order, tag: str, request: str) -> str:
        """Start a job that `reconcile` can find by `tag`, and return its id."""

    def reconcile(self, tag: str) -> Matches:
        """Find the jobs that have `tag`, after the reply to `create` was lost."""

    def get(self, id: str) -> Observation:
        """Return the job's phase and output."""

    def message(self, id: str, text: str, request: str) -> None:
        """Send the job more instructions. Its next result must echo the id `request`."""

    def cancel(self, id: str) -> None:
        """End the job for good."""
