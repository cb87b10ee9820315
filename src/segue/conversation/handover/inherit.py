"""Read the note of an earlier copy, which may be the only place where the original's first prompts survive."""

import re
from collections import Counter, defaultdict
from typing import get_args

from segue.conversation.handover.state import Failure, Handover, Said, SaidKind
from segue.conversation.todos import Todo

# Only a copy of a copy needs these patterns, so they are compiled on first use.
HEADER = r'<segue-handover version="\d+"(?: turns="(?P<turns>\d{1,9})")?>'
FACT = r"(?s)<segue-(?!note>)(?P<tag>[a-z-]+)>\n(?P<text>(?:(?!<segue-).)*?)\n</segue-(?P=tag)>"
TODO = r"\[(?P<status>[^\]]*)\] (?P<text>.*)"
COUNT = r"\d[\d,]{0,11}"
LEFT_OUT = "[... "
OPENING_LENGTH = 80  # a note may have cut the middle out of a message, so messages are compared by their openings
SAID_KINDS: dict[str, SaidKind] = {kind: kind for kind in get_args(SaidKind)}


def read_note(note: str) -> tuple[Handover | None, int | None]:
    """Return what a note holds, and the number of prompts that were copied with it as turns.

    A note of release 0.1.0 holds no facts, and gives neither. A note that the person pasted gives no number.
    """
    header = re.search(HEADER, note)
    if not header:
        return None, None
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
        mcp_servers=dict.fromkeys(_lines(texts["servers"]) + _lines(texts["shared-servers"])),
    )
    copied_prompts = int(header["turns"]) if header["turns"] else None
    return handover, copied_prompts


def merged(known: Handover, noted: Handover) -> Handover:
    """Add what a note holds to what is known from the turns before the note. The note is the later of the two."""
    unmatched = Counter(said.text[:OPENING_LENGTH] for said in known.said)
    all_said = list(known.said)
    for said in noted.said:
        opening = said.text[:OPENING_LENGTH]
        if unmatched[opening]:
            unmatched[opening] -= 1
        else:
            all_said.append(said)
    return Handover(
        said=all_said,
        forgotten_count=max(known.forgotten_count, noted.forgotten_count),
        approved_plan=noted.approved_plan or known.approved_plan,
        proposed_plan=noted.proposed_plan,
        todos=noted.todos or known.todos,
        edited_files=known.edited_files | noted.edited_files,
        failure=noted.failure,
        plan_mode=noted.plan_mode,
        background_commands=noted.background_commands,
        tools=known.tools | noted.tools,
        mcp_servers=known.mcp_servers | noted.mcp_servers,
    )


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
