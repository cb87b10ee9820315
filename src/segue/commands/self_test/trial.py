"""The test of one tool: record a conversation, read it, copy it, resume the copy, and check what the model is sent."""

import os
import subprocess
from collections.abc import Iterator

from segue.commands.self_test.outcome import Skip, Step, ToolTest
from segue.commands.self_test.passes import version_in
from segue.commands.self_test.stage import Stage
from segue.conversation.model import Conversation, Text, ToolCall, ToolResult
from segue.core.errors import SegueError
from segue.core.system import find_program
from segue.history.copying import copy
from segue.history.reading import read
from segue.scripted.model import ScriptedModel
from segue.scripted.script import Reply
from segue.scripted.seen import Item, first_missing
from segue.tools.driver import TURN_SECONDS, CliError, Driver
from segue.tools.tool import Tool

FIRST_PROMPT = "Count the herons"
SECOND_PROMPT = "And the otters, café 项目?"
LAST_PROMPT = "Carry on from there"
# Each result is missing from its command, so finding a result shows that the command ran.
RECORDED = [
    ("user_text", FIRST_PROMPT),
    ("assistant_text", "I will count them."),
    ("call", "printf %s 41 11"),
    ("result", "4111"),
    ("assistant_text", "That many herons."),
    ("user_text", SECOND_PROMPT),
    ("call", "printf %s 72 22"),
    ("result", "7222"),
    ("assistant_text", "That many otters."),
]
KIND_NAMES = {"user_text": "prompt", "assistant_text": "reply", "call": "tool call", "result": "tool result"}


class Mismatch(Exception):
    """A conversation differs from the script."""


class Trial:
    """One tool's test. It must run inside the sandbox, because it overwrites the tool's settings in the home."""

    def __init__(self, tool: Tool, stage: Stage) -> None:
        self.tool = tool
        self.stage = stage
        self.step: Step = "record"

    def run(self) -> ToolTest:
        """Take every step, and return the result. Raises Skip if the program does not start."""
        version = self._version()
        with ScriptedModel() as model:
            try:
                self._take_steps(version, model)
            except Exception as error:  # a new version of a tool can break a step in any way
                reason = _refusal(model) or _explain(error)
                return ToolTest(self.tool.name, "failed", version, step=self.step, reason=reason)
        return ToolTest(self.tool.name, "passed", version)

    def _version(self) -> str:
        command = [str(self.tool.program), "--version"]
        try:
            done = subprocess.run(command, input=b"", capture_output=True, timeout=TURN_SECONDS)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise Skip(f"its program does not start without your real home: {_explain(error)}") from None
        if done.returncode:
            errors = done.stderr.decode(errors="replace") or f"it exited {done.returncode}"
            raise Skip(f"its program does not start without your real home: {errors}")
        return version_in(done.stdout.decode(errors="replace")) or "unknown"

    def _take_steps(self, version: str, model: ScriptedModel) -> None:
        name = self.tool.name
        if find_program("git"):
            subprocess.run(["git", "init", "-q"], capture_output=True, check=False)
        driver = self.tool.driver_class.for_version(version)(self.stage.home, self.stage.workspace, model)
        os.environ.update(driver.variables)  # some writers run the tool's program too
        recorded_id = _record(driver)
        _require(_last_request(model), RECORDED[:-1], "what the tool sent while recording")

        self.step = "read"
        conversation = read(recorded_id, tool=name)
        _require(list(_items(conversation)), RECORDED, "what Segue read")

        self.step = "copy"
        copy_id = copy(recorded_id, name, tool=name).id

        self.step = "resume"
        driver.resume(copy_id, LAST_PROMPT)

        self.step = "check"
        _require(_last_request(model), [*RECORDED, ("user_text", LAST_PROMPT)], "what the model was sent")


def _record(driver: Driver) -> str:
    """Record two turns, of which the second has a failing command. Return the conversation's id."""
    driver.model.script(
        Reply("I will count them.", reasoning="Counting is easy.", calls=[driver.shell("printf %s 41 11")]),
        Reply("That many herons."),
        Reply(calls=[driver.shell("printf %s 72 22; exit 3")]),
        Reply("That many otters."),
    )
    recorded_id = driver.run(FIRST_PROMPT)
    driver.resume(recorded_id, SECOND_PROMPT)
    return recorded_id


def _items(conversation: Conversation) -> Iterator[Item]:
    """Yield what Segue read, in the same form as a request to the model."""
    for message in conversation.messages:
        for part in message.parts:
            if isinstance(part, Text):
                yield Item("user_text" if message.role == "user" else "assistant_text", part.text)
            elif isinstance(part, ToolCall):
                yield Item("call", str(part.input))
            elif isinstance(part, ToolResult):
                yield Item("result", part.output)


def _last_request(model: ScriptedModel) -> list[Item]:
    """Return the history in the last request. Raises Mismatch after a refusal, which a tool may hide by retrying."""
    if refusal := _refusal(model):
        raise Mismatch(refusal)
    if not model.has_seen_a_turn():
        raise Mismatch("the tool sent nothing to the scripted model")
    return model.seen()


def _require(items: list[Item], expected: list[tuple[str, str]], place: str) -> None:
    if missing := first_missing(items, expected):
        kind, words = missing
        raise Mismatch(f'the {KIND_NAMES[kind]} "{words}" is missing or out of order in {place}')


def _refusal(model: ScriptedModel) -> str | None:
    return f"a provider would refuse the request: {model.refusals[0]}" if model.refusals else None


def _explain(error: Exception) -> str:
    if isinstance(error, SegueError):
        return error.message
    if isinstance(error, subprocess.TimeoutExpired):
        return f"the program did not finish in {error.timeout:.0f} seconds"
    if isinstance(error, Mismatch | CliError):
        return str(error)
    return f"{type(error).__name__}: {error}"
