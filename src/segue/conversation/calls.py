"""Work out what a tool call does, whichever tool made it."""

import shlex
from typing import Any, NamedTuple

from segue.conversation.model import CallKind, ToolCall
from segue.core.coerce import as_text, check_nesting, dicts
from segue.core.jsonl import loads

# The names that the tools give each kind of call, in lower case.
NAMES: dict[CallKind, str] = {
    "shell": "bash shell exec_command shell_command local_shell run_shell_command run_terminal_cmd"
    " run_terminal_command run_terminal_command_v2 execute_command run_command powershell",
    "read": "read read_file read_file_v2 view view_file view_image read_many_files",
    "write": "write write_file create write_to_file",
    "edit": "edit multiedit multi_edit edit_file edit_file_v2 replace strreplace search_replace apply_patch patch"
    " replace_in_file replace_file_content multi_replace_file_content notebookedit",
    "search": "grep glob ls find rg grep_search list_directory list_dir search_file_content search_content"
    " codebase_search glob_file_search ripgrep_raw_search find_by_name find_file_by_name",
    "web": "webfetch websearch web_fetch web_search google_web_search search_web read_url_content",
    "agent": "agent task subagent spawn_agent invoke_agent invoke_subagent run_subagent spawn_subagent",
    "plan": "todowrite todo_write write_todos update_plan update_todo taskcreate taskupdate",
}
KINDS = {name: kind for kind, names in NAMES.items() for name in names.split()}

# The names that the tools give each argument. The first that a call has is used.
COMMAND_KEYS = ("command", "cmd", "CommandLine")
FOLDER_KEYS = ("workdir", "cwd", "Cwd", "directory", "dir_path", "working_directory")
PATH_KEYS = (
    "file_path",
    "path",
    "filePath",
    "absolute_path",
    "target_file",
    "targetFile",
    "TargetFile",
    "AbsolutePath",
    "relativeWorkspacePath",
    "Path",
    "notebook_path",
)
CONTENT_KEYS = ("content", "contents", "file_text", "CodeContent", "Content", "new_text")
OLD_KEYS = ("old_string", "oldString", "oldText", "old_str", "TargetContent", "Target", "old_text")
NEW_KEYS = ("new_string", "newString", "newText", "new_str", "ReplacementContent", "Replacement", "new_text")

PATCH_START = "*** Begin Patch"
ADD_FILE = "*** Add"
UPDATE_FILE = "*** Update"
SHELL_COMMAND_FLAGS = ("-lc", "-c", "-Command")


class Shell(NamedTuple):
    """Run a command, in `folder` if the call names one."""

    command: str
    folder: str | None = None


class Read(NamedTuple):
    """Read a file."""

    path: str


class Write(NamedTuple):
    """Create a file, or replace all of its content."""

    path: str
    content: str


class Edit(NamedTuple):
    """Replace the text `old` with `new` in a file."""

    path: str
    old: str
    new: str


Action = Shell | Read | Write | Edit


class _Hunk(NamedTuple):
    """One run of lines in a patch. `verb` is ADD_FILE or UPDATE_FILE."""

    verb: str
    path: str
    lines: list[str]


def tool_call(call_id: object, name: object, arguments: object) -> ToolCall:
    """Build a call from the values that a tool stored. `arguments` may be an object, JSON in a string, or free text."""
    call_input = _as_input(arguments)
    check_nesting(call_input)
    call_name = as_text(name)
    kind = KINDS.get(call_name.lower(), "other")
    return ToolCall(id=as_text(call_id), name=call_name, input=call_input, kind=kind)


def actions(call: ToolCall) -> list[Action]:
    """Describe a call as plain commands and file changes. The list is empty if any of the call is something else."""
    if call.kind == "shell":
        return _shell_actions(call.input)
    if call.kind == "edit":
        patch = patch_of(call)
        return _patch_actions(patch) if patch else _edit_actions(call.input)

    path = path_of(call)
    if path and call.kind == "read":
        return [Read(path)]
    if path and call.kind == "write":
        content = _first_text(call.input, CONTENT_KEYS)
        if content is not None:
            return [Write(path, content)]
    return []


def path_of(call: ToolCall) -> str | None:
    """Return the path that a call names, if any."""
    return _first_text(call.input, PATH_KEYS)


def patch_of(call: ToolCall) -> str | None:
    """Return the call's patch, if it has one in the `*** Begin Patch` format that OpenAI's models write."""
    for value in call.input.values():
        if _is_patch(value):
            return as_text(value)
    return None


def command_line(command: object) -> str:
    """Turn a command, given as a string or as arguments, into one line. A wrapper such as `bash -lc` is removed."""
    if not isinstance(command, list):
        return as_text(command)
    words = [str(word) for word in command]
    match words:
        case [_shell, flag, script] if flag in SHELL_COMMAND_FLAGS:
            return script
        case _:
            return shlex.join(words)


def _as_input(arguments: object) -> dict[str, Any]:
    """Turn stored arguments into an object. Any other value goes under the key `patch` or `input`."""
    if isinstance(arguments, str) and arguments.startswith("{"):
        arguments = loads(arguments) or arguments
    if isinstance(arguments, dict):
        return arguments
    if arguments in (None, "", "{}"):
        return {}
    key = "patch" if _is_patch(arguments) else "input"
    return {key: arguments}


def _is_patch(value: object) -> bool:
    return as_text(value).lstrip().startswith(PATCH_START)


def _first_text(arguments: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    """Return the value of the first of `keys` that holds a string."""
    for key in keys:
        value = arguments.get(key)
        if isinstance(value, str):
            return value
    return None


def _shell_actions(arguments: dict[str, Any]) -> list[Action]:
    for key in COMMAND_KEYS:
        command = command_line(arguments.get(key))
        if command:
            folder = _first_text(arguments, FOLDER_KEYS)
            return [Shell(command, folder or None)]
    return []


def _edit_actions(arguments: dict[str, Any]) -> list[Action]:
    """Return the replacements in a call, which has either a single replacement or a list under `edits`."""
    path = _first_text(arguments, PATH_KEYS)
    if not path:
        return []
    edits: list[Action] = []
    for edit in dicts(arguments.get("edits")) or [arguments]:
        old = _first_text(edit, OLD_KEYS)
        new = _first_text(edit, NEW_KEYS)
        if old is None or new is None:
            return []
        edits.append(Edit(path, old, new))
    return edits


def _patch_actions(patch: str) -> list[Action]:
    """Return a write for each file that a patch adds, and an edit for each other hunk."""
    changes: list[Action] = []
    for hunk in _hunks(patch):
        new = _hunk_text(hunk, without="-")
        if hunk.verb == ADD_FILE:
            changes.append(Write(hunk.path, new))
        elif hunk.lines:
            old = _hunk_text(hunk, without="+")
            changes.append(Edit(hunk.path, old, new))
    return changes


def _hunks(patch: str) -> list[_Hunk]:
    """Split a patch into hunks. A patch that deletes or moves a file gives none, since no action does that."""
    hunks: list[_Hunk] = []
    for line in patch.strip().split("\n"):
        verb, _, path = line.partition(" File: ")
        if verb in (ADD_FILE, UPDATE_FILE):
            hunks.append(_Hunk(verb=verb, path=path.strip(), lines=[]))
        elif line.startswith(("*** Delete File:", "*** Move to:")):
            return []
        elif hunks and line.startswith("@@"):  # another hunk of the same file
            hunks.append(hunks[-1]._replace(lines=[]))
        elif hunks and not line.startswith("***"):
            hunks[-1].lines.append(line)
    return hunks


def _hunk_text(hunk: _Hunk, without: str) -> str:
    """Return one side of a hunk: the old text without the "+" lines, or the new text without the "-" lines."""
    kept = [line for line in hunk.lines if not line.startswith(without)]
    return "".join(line[1:] + "\n" for line in kept)
