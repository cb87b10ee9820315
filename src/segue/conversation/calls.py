"""What a tool call does, whichever tool made it."""

import shlex
from typing import Any, NamedTuple

from segue.conversation.model import CallKind, ToolCall
from segue.core.coerce import as_text, check_nesting, dicts
from segue.core.jsonl import loads

NAMES: dict[CallKind, str] = {
    "shell": "bash shell exec_command shell_command local_shell run_shell_command run_terminal_cmd"
    " run_terminal_command_v2 execute_command run_command powershell",
    "read": "read read_file read_file_v2 view view_file view_image read_many_files",
    "write": "write write_file create write_to_file",
    "edit": "edit multiedit multi_edit edit_file edit_file_v2 replace strreplace search_replace apply_patch patch"
    " replace_in_file replace_file_content multi_replace_file_content notebookedit",
    "search": "grep glob ls find rg grep_search list_directory list_dir search_file_content search_content"
    " codebase_search glob_file_search ripgrep_raw_search find_by_name find_file_by_name",
    "web": "webfetch websearch web_fetch web_search google_web_search search_web read_url_content",
    "agent": "agent task subagent spawn_agent invoke_agent invoke_subagent run_subagent",
    "plan": "todowrite todo_write write_todos update_plan taskcreate taskupdate",
}
KINDS = {name: kind for kind, names in NAMES.items() for name in names.split()}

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
)
CONTENT_KEYS = ("content", "contents", "file_text", "CodeContent", "Content")
OLD_KEYS = ("old_string", "oldString", "oldText", "old_str", "TargetContent", "Target")
NEW_KEYS = ("new_string", "newString", "newText", "new_str", "ReplacementContent", "Replacement")
PATCH_START = "*** Begin Patch"


class Shell(NamedTuple):
    command: str
    folder: str | None = None


class Read(NamedTuple):
    path: str


class Write(NamedTuple):
    path: str
    content: str


class Edit(NamedTuple):
    path: str
    old: str
    new: str


Action = Shell | Read | Write | Edit


def tool_call(call_id: object, name: object, arguments: object) -> ToolCall:
    """A call from stored values. Its arguments may be an object, JSON in a string, or free text."""
    given = loads(arguments) or arguments if isinstance(arguments, str) and arguments[:1] == "{" else arguments
    if given == "{}" or given is None or given == "":
        given = {}
    elif not isinstance(given, dict):
        given = {"patch" if as_text(given).lstrip().startswith(PATCH_START) else "input": given}
    check_nesting(given)
    return ToolCall(as_text(call_id), as_text(name), given, KINDS.get(as_text(name).lower(), "other"))


def actions(call: ToolCall) -> list[Action]:
    """The call as plain commands and file changes, or nothing if it is not wholly made of those."""
    given = call.input
    path = _first(given, PATH_KEYS)
    if call.kind == "shell" and (command := next(filter(None, (command_line(given.get(k)) for k in COMMAND_KEYS)), "")):
        return [Shell(command, _first(given, FOLDER_KEYS) or None)]
    if call.kind == "read" and path:
        return [Read(path)]
    if call.kind == "write" and path and (content := _first(given, CONTENT_KEYS)) is not None:
        return [Write(path, content)]
    if call.kind == "edit" and (patch := patch_of(call)):
        return _patch_actions(patch)
    if call.kind == "edit" and path:
        pairs = [(_first(edit, OLD_KEYS), _first(edit, NEW_KEYS)) for edit in dicts(given.get("edits")) or [given]]
        edits: list[Action] = [Edit(path, old, new) for old, new in pairs if old is not None and new is not None]
        return edits if len(edits) == len(pairs) else []
    return []


def patch_of(call: ToolCall) -> str | None:
    """The call's patch, in the `*** Begin Patch` format that OpenAI's models write."""
    return next((value for value in call.input.values() if as_text(value).lstrip().startswith(PATCH_START)), None)


def command_line(command: object) -> str:
    """A command given as a string or as arguments, without the shell that merely wraps it."""
    if not isinstance(command, list):
        return as_text(command)
    words = [str(word) for word in command]
    return words[2] if len(words) == 3 and words[1] in ("-lc", "-c", "-Command") else shlex.join(words)


def _first(given: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    return next((given[key] for key in keys if isinstance(given.get(key), str)), None)


def _patch_actions(patch: str) -> list[Action]:
    """A write for each added file and an edit for each hunk. Deleting and moving have no such form."""
    hunks: list[tuple[str, str, list[str]]] = []
    for line in patch.strip().split("\n"):
        verb, _, path = line.partition(" File: ")
        if verb in ("*** Add", "*** Update"):
            hunks.append((verb, path.strip(), []))
        elif line.startswith(("*** Delete File:", "*** Move to:")):
            return []
        elif hunks and line.startswith("@@"):
            hunks.append((*hunks[-1][:2], []))
        elif hunks and not line.startswith("***"):
            hunks[-1][2].append(line)

    def side(lines: list[str], without: str) -> str:
        return "".join(line[1:] + "\n" for line in lines if not line.startswith(without))

    return [
        Write(path, side(lines, "-")) if verb == "*** Add" else Edit(path, side(lines, "+"), side(lines, "-"))
        for verb, path, lines in hunks
        if lines or verb == "*** Add"
    ]
