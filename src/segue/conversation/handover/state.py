"""Define what a handover note holds."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from msgspec import Struct

from segue.conversation.todos import Todo

SaidKind = Literal["prompt", "answer", "refusal"]


class Said(NamedTuple):
    """Words of the person: a prompt, an answer to the agent's question, or the reason for refusing a call.

    `result_key` identifies the result that holds an answer or a refusal. `prompt_number` counts the conversation's
    prompts from 1. Words that come from an earlier note have neither.
    """

    kind: SaidKind
    text: str
    result_key: int | None = None
    prompt_number: int = 0


class Failure(NamedTuple):
    """A command that failed, and what it printed."""

    command: str
    output: str


class Rule(NamedTuple):
    """One instruction file, such as a `CLAUDE.md`."""

    path: str
    text: str


class Change(NamedTuple):
    """The change of agent that a note explains.

    `source` and `target` are the tools' full names. `reason` completes the sentence "The agent changed because".
    `show_command` prints the original. `rules` are the instructions that the target will not load by itself.
    `target_servers` returns the MCP servers in the target's settings. It is called only if a server was used.
    """

    source: str
    target: str
    reason: str
    show_command: str
    rules: tuple[Rule, ...] = ()
    target_servers: Callable[[], list[str]] | None = None


class Handover(Struct):
    """The state of the work when the conversation stopped. Lists and dicts have their oldest item first."""

    said: list[Said] = []
    forgotten_count: int = 0  # how many of the person's messages there was no room for
    approved_plan: str = ""
    proposed_plan: str = ""  # a later plan, which the person has not approved
    todos: dict[str, Todo] = {}  # by id
    edited_files: dict[str, None] = {}  # an ordered set
    failure: Failure | None = None
    plan_mode: bool = False
    background_commands: dict[str, str] = {}  # by the id that the tool gave each
    tools: dict[str, None] = {}  # an ordered set of the less common tools that were called
    mcp_servers: dict[str, None] = {}  # an ordered set
