"""Decide how each part of a redacted message is drawn."""

import json
from typing import NamedTuple

from markupsafe import Markup

from segue.board import diffs, markup
from segue.board.diffs import Diff
from segue.conversation.calls import Edit, Read, Shell, Write, actions, patch_of, path_of
from segue.conversation.model import ToolCall
from segue.conversation.todos import Todo, whole_list
from segue.core.terminal import inert, one_line

MAX_TEXT = 20_000  # characters of a folded text. The whole text is a link away
SUBJECT_LENGTH = 200
# The arguments that say the most about a call, in order.
SUBJECT_KEYS = ("description", "pattern", "query", "url", "task_name", "subject", "skill", "prompt")


class CallView(NamedTuple):
    """A call as it is drawn: one line for its `subject`, and then its diffs, its todo list or its `code`."""

    name: str
    kind: str
    subject: str
    code: Markup | None = None
    is_cut: bool = False
    diffs: tuple[Diff, ...] = ()
    todos: tuple[Todo, ...] = ()


def call_view(call: ToolCall, workspace: str | None) -> CallView:
    """Lay out a call. Paths in the workspace are written from its top."""
    view = CallView(call.name, call.kind, subject=_subject(call, workspace))
    if changes := _diffs_of(call):
        changes = [diff._replace(path=_within(diff.path, workspace)) for diff in changes]
        paths = dict.fromkeys(diff.path for diff in changes)
        return view._replace(subject=", ".join(paths), diffs=tuple(changes), is_cut=any(d.hidden for d in changes))
    if todos := whole_list(call):
        done = sum(todo.status == "completed" for todo in todos)
        return view._replace(subject=f"{done} of {len(todos)} done", todos=tuple(todos))

    text = call_text(call)
    match actions(call):
        case [Shell(command)]:
            language = "bash"
            view = view._replace(subject=one_line(command[:SUBJECT_LENGTH]))
        case [Read()] if len(call.input) == 1:
            return view
        case _:
            language = "json" if text.startswith("{") else "text"
    code = markup.highlighted(inert(text[:MAX_TEXT]), markup.lexer_named(language))
    return view._replace(code=code, is_cut=len(text) > MAX_TEXT)


def call_text(call: ToolCall) -> str:
    """Return all of a call's input as plain text."""
    match actions(call), list(call.input.values()):
        case [Shell(command)], _:
            return command
        case _, [str(only_argument)]:
            return only_argument
        case _:
            return json.dumps(call.input, ensure_ascii=False, indent=2)


def _diffs_of(call: ToolCall) -> list[Diff]:
    patch = patch_of(call)
    if patch:
        return diffs.of_agent_patch(patch)
    changes = []
    for action in actions(call):
        if isinstance(action, Edit):
            changes.append(diffs.of_replacement(action.path, action.old, action.new))
        elif isinstance(action, Write):
            changes.append(diffs.of_replacement(action.path, "", action.content))
    return changes


def _subject(call: ToolCall, workspace: str | None) -> str:
    candidates = [*(call.input.get(key) for key in SUBJECT_KEYS), path_of(call), *call.input.values()]
    subject = next((value for value in candidates if isinstance(value, str) and value.strip()), "")
    return one_line(_within(subject, workspace)[:SUBJECT_LENGTH])


def _within(path: str, workspace: str | None) -> str:
    if workspace and path.startswith((f"{workspace}/", f"{workspace}\\")):
        return path[len(workspace) + 1 :]
    return path
