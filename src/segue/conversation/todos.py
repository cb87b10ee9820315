"""Read todo lists from the calls that write them, whichever tool made the call."""

import re
from typing import NamedTuple

from segue.conversation.model import ToolCall
from segue.core.coerce import as_text, dicts

LIST_KEYS = ("todos", "plan")
TEXT_KEYS = ("content", "step", "description", "subject", "title")
PENDING = "pending"
COMPLETED = "completed"
CANCELLED = "cancelled"
CHECKBOX = re.compile(r"^\s*[-*] \[(?P<tick>[ xX])\] (?P<text>.+)$", re.MULTILINE)


class Todo(NamedTuple):
    """One item of a todo list. `status` is the tool's own word, such as `pending`, `in_progress` or `completed`."""

    text: str
    status: str = PENDING


def whole_list(call: ToolCall) -> list[Todo] | None:
    """Return the list that a call writes. Returns None unless the call replaces the whole list."""
    if call.kind != "plan" or call.input.get("merge") is True:
        return None
    for key in LIST_KEYS:
        items = call.input.get(key)
        if isinstance(items, list):
            return [_todo(item) for item in dicts(items)]
        if isinstance(items, str):
            return _checklist(items) or None
    return None


def _todo(item: dict[str, object]) -> Todo:
    texts = [as_text(item.get(key)) for key in TEXT_KEYS]
    text = next(filter(None, texts), "")
    status = as_text(item.get("status")) or PENDING
    return Todo(text=text, status=COMPLETED if status == "done" else status)


def _checklist(markdown: str) -> list[Todo]:
    """Read a list that is written as Markdown checkboxes."""
    todos = []
    for box in CHECKBOX.finditer(markdown):
        status = PENDING if box["tick"] == " " else COMPLETED
        todos.append(Todo(text=box["text"], status=status))
    return todos


def todo_objects(todos: list[Todo], text_key: str) -> list[dict[str, str]]:
    """Write a list as a call's arguments. Only three states are used, since those are all that every tool knows."""
    objects = []
    for todo in todos:
        if todo.status == CANCELLED:
            objects.append({text_key: f"{todo.text} (cancelled)", "status": COMPLETED})
        elif todo.status in (PENDING, "in_progress", COMPLETED):
            objects.append({text_key: todo.text, "status": todo.status})
        else:
            objects.append({text_key: f"{todo.text} ({todo.status})", "status": PENDING})
    return objects
