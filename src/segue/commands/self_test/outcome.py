"""The result of one tool's self-test."""

from typing import Literal

from msgspec import Struct

Step = Literal["record", "read", "copy", "resume", "check"]


class ToolTest(Struct, frozen=True):
    """One tool's self-test. `reason` says why the test failed or was skipped, and `step` where it failed.

    `version` is that of the program that ran, and `tested` lists the versions that Segue's own tests run.
    """

    tool: str
    status: Literal["passed", "failed", "skipped"]
    version: str | None = None
    tested: tuple[str, ...] = ()
    step: Step | None = None
    reason: str | None = None


class Skip(Exception):
    """A tool cannot be tested safely here. The message says why."""
