"""Translate a call into the target tool's own calls, so that the tool displays it and the model recognises it."""

import os
import re
import shlex
from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec.structs import replace

from segue.conversation.calls import Action, Edit, Read, Shell, Write, actions
from segue.conversation.model import ToolCall
from segue.conversation.todos import Todo, whole_list

MAX_SPLIT = 40  # a call that would become more calls than this is not translated
MAX_NAME_LENGTH = 64
ALWAYS_KEPT = ("description", "offset", "limit", "replace_all")
"""Arguments that mean the same in every tool that has them. Time-outs and the like differ, and are left out."""


class Form(NamedTuple):
    """How a tool writes one kind of action.

    `keys` names the arguments, in the order of the action's fields. It may instead be a function that takes those
    fields and returns the arguments.
    """

    name: str
    keys: tuple[str, ...] | Callable[..., dict[str, Any]]


class Dialect(NamedTuple):
    """A target tool's own calls. If it has no form for an action, the call stays as the source made it."""

    shell: Form | None = None  # command
    read: Form | None = None  # path
    write: Form | None = None  # path, content
    edit: Form | None = None  # path, old, new
    todos: Form | None = None  # the whole list


def translate(call: ToolCall, dialect: Dialect, workspace: str) -> list[ToolCall]:
    """Rewrite a call in `dialect`. A patch becomes one call for each hunk, so the caller must give them unique ids."""
    if dialect.todos and call.name != dialect.todos.name and (todos := whole_list(call)) is not None:
        return [todo_call(call.id, todos, dialect.todos)]

    translated = _native_calls(call, dialect, workspace)
    if not translated or len(translated) > MAX_SPLIT:
        return [replace(call, name=safe_name(call.name))]

    first = translated[0]
    has_same_form = first.name == call.name and first.input.keys() <= call.input.keys()
    if len(translated) == 1 and has_same_form:
        return [call]  # already native, so all of its arguments are kept
    return translated


def todo_call(call_id: str, todos: list[Todo], form: Form) -> ToolCall:
    """Return the call with which a tool writes a whole todo list."""
    return ToolCall(id=call_id, name=form.name, input=_arguments(form, (todos,)), kind="plan")


def safe_name(name: str) -> str:
    """Make a call's name acceptable to every provider."""
    name = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if not name[:1].isalpha():
        name = f"tool_{name}"
    return name[:MAX_NAME_LENGTH]


def _native_calls(call: ToolCall, dialect: Dialect, workspace: str) -> list[ToolCall]:
    """Return a call for each action, or an empty list if the dialect lacks a form for any action."""
    forms = {Shell: dialect.shell, Read: dialect.read, Write: dialect.write, Edit: dialect.edit}
    calls = []
    for action in actions(call):
        form = forms[type(action)]
        if form is None:
            return []
        calls.append(_native_call(call, action, form, workspace))
    return calls


def _native_call(call: ToolCall, action: Action, form: Form, workspace: str) -> ToolCall:
    values = (_command_from(workspace, action),) if isinstance(action, Shell) else action
    arguments = _arguments(form, values)
    kept = {key: call.input[key] for key in ALWAYS_KEPT if key in call.input}
    kind = "write" if isinstance(action, Write) else call.kind
    return ToolCall(id=call.id, name=form.name, input=arguments | kept, kind=kind)


def _arguments(form: Form, values: tuple[Any, ...]) -> dict[str, Any]:
    if callable(form.keys):
        return form.keys(*values)
    return dict(zip(form.keys, values, strict=True))


def _command_from(workspace: str, shell: Shell) -> str:
    """Return the command as it must be typed in `workspace`, with a `cd` first if it ran elsewhere."""
    if not shell.folder:
        return shell.command
    folder = os.path.normpath(os.path.join(workspace, shell.folder))
    if folder == workspace:
        return shell.command
    return f"cd {shlex.quote(shell.folder)} && {shell.command}"
