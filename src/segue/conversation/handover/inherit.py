"""Read the note of an earlier copy, which may be the only place where the original's first prompts survive."""

import re
from collections import defaultdict
from typing import get_args

from segue.conversation.handover.state import Failure, Handover, Said, SaidKind
from segue.conversation.todos import Todo

# Only a copy of a copy needs these patterns, so they are compiled on first use.
HEADER = r'<segue-handover version="\d+" turns="(?P<turns>\d{1,9})">'
FACT = r"(?s)<segue-(?!note>)(?P<tag>[a-z-]+)>\n(?P<text>(?:(?!<segue-).)*?)\n</segue-(?P=tag)>"
TODO = r"\[(?P<status>[^\]]*)\] (?P<text>.*)"
COUNT = r"\d[\d,]{0,11}"
LEFT_OUT = "[... "
SAID_KINDS: dict[str, SaidKind] = {kind: kind for kind in get_args(SaidKind)}


def read_note(note: str) -> tuple[Handover, int | None]:
    """Return what a note holds, and the number of prompts that were copied with it as turns.

    Notes of earlier releases hold no facts, and give no number.
    """
    header = re.search(HEADER, note)
    if not header:
        return Handover(), None
    facts = [(fact["tag"], fact["text"]) for fact in re.finditer(FACT, note)]
    texts = defaultdict(str, facts)  # every tag but the person's words appears once
    gap = re.match(COUNT, texts["gap"])
    handover = Handover(
        said=[Said(kind=SAID_KINDS[tag], text=text) for tag, text in facts if tag in SAID_KINDS],
        forgotten_count=int(gap.group().replace(",", "")) if gap else 0,
        approved_plan=texts["plan"],
        proposed_plan=texts["proposal"],
        todos=_todos(texts["todos"]),
        edited_files=dict.fromkeys(_lines(texts["files"])),
        failure=Failure(command=texts["command"], output=texts["output"]) if texts["command"] else None,
        plan_mode=bool(texts["plan-mode"]),
        background_commands={command: command for command in _lines(texts["background"])},
        tools=dict.fromkeys(_lines(texts["tools"])),
        mcp_servers=dict.fromkeys(_lines(texts["servers"])),
    )
    return handover, int(header["turns"])


def rule_paths(rules: str) -> list[str]:
    """Return the paths of the instruction files in the rules part of a note."""
    return re.findall("<segue-rule>\n(.*)", rules)


def _todos(text: str) -> dict[str, Todo]:
    todos: dict[str, Todo] = {}
    for line in _lines(text):
        if todo := re.match(TODO, line):
            todos[str(len(todos) + 1)] = Todo(text=todo["text"], status=todo["status"])
    return todos


def _lines(text: str) -> list[str]:
    return [line for line in text.split("\n") if line and not line.startswith(LEFT_OUT)]
