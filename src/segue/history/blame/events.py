"""Find the edits and commits that a conversation made, and describe each with hashes alone."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from segue.conversation import calls
from segue.conversation.calls import Edit, Read, Shell, Write
from segue.conversation.model import Message, ToolCall, ToolResult, is_prompt
from segue.history.blame import shell
from segue.history.blame.hashes import RARE_LENGTH, Hashes, hash_of, path_hashes, squeezed_lines

MAX_KNOWN_LENGTH = 500_000  # characters that are remembered of one file
NEIGHBOURS = 2  # unchanged lines that are kept on each side of an edit

# What tools put before each line that they read: `12→`, `12<tab>`, `00012| ` or `12: `.
LINE_NUMBER = re.compile(r"^ *\d+(?:[→\t]|[|:.] ?)", re.MULTILINE)
ABSOLUTE_PATH = re.compile(r"[/\\~]|[A-Za-z]:")
PATCH_MOVE = re.compile(r"^\*\*\* Update File: .*\n\*\*\* Move to: ", re.MULTILINE)
PATCH_DELETION = re.compile(r"^\*\*\* Delete File: .*\n", re.MULTILINE)
COMMAND_RAN = "Exit code"  # how the output starts if a command ran and failed, and was not refused


class Moment(NamedTuple):
    """Where a call is in its conversation. `turn` counts the prompts so far, and times are in Unix seconds."""

    call: int  # the hash of the call's id, which a fork repeats
    message: int
    turn: int
    at: float
    finished_at: float


class Change(NamedTuple):
    """What one edit did to one file.

    `lines` are the new text's lines that are not blank. `added` are those that it has more often than the old text.
    """

    path: Hashes
    depth: int  # how many of the path's names are below the workspace. It is 0 for a file outside the workspace
    lines: Hashes
    added: frozenset[int]
    removed: frozenset[int]
    is_whole_file: bool


class Event(NamedTuple):
    """An edit, or a commit if there is no `change`. The cache can look an event up by any of its `keys`."""

    moment: Moment
    change: Change | None
    keys: frozenset[int]


def events_in(messages: Iterable[Message], workspace: str | None, started_at: float) -> Iterator[Event]:
    """Yield a conversation's edits and commits. A call that failed, was refused or never ended is skipped."""
    files = _Files(workspace or "")
    open_calls: dict[str, tuple[ToolCall, Moment]] = {}
    turn = 0
    at = started_at
    for number, message in enumerate(messages):
        if is_prompt(message):
            turn += 1
        if message.at:
            at = message.at.timestamp()
        for part in message.parts:
            if isinstance(part, ToolCall):
                moment = Moment(call=hash_of(part.id), message=number, turn=turn, at=at, finished_at=at)
                open_calls[part.id] = (part, moment)
            elif isinstance(part, ToolResult) and part.call_id in open_calls:
                call, moment = open_calls.pop(part.call_id)
                yield from _events_of_call(call, part, moment._replace(finished_at=at), files)


def _events_of_call(call: ToolCall, result: ToolResult, moment: Moment, files: "_Files") -> Iterator[Event]:
    for action in _actions(call):
        if isinstance(action, Shell):
            yield from _events_of_command(action, result, moment, files)
        elif result.is_error:
            return
        elif isinstance(action, Read):
            files.note_read(action.path, result.output)
        else:
            yield files.apply(action, moment)


def _events_of_command(action: Shell, result: ToolResult, moment: Moment, files: "_Files") -> Iterator[Event]:
    command = action.command
    if result.is_error and not result.output.startswith(COMMAND_RAN):
        return
    if shell.is_commit(command):
        keys = shell.printed_commits(result.output) + shell.possible_subjects(command)
        yield Event(moment, change=None, keys=frozenset(keys))

    folder = action.folder or ""
    if "apply_patch" in command and calls.PATCH_START in command and not result.is_error:
        patch = command[command.index(calls.PATCH_START) :].partition("*** End Patch")[0]
        for change in _patch_actions(patch):
            if isinstance(change, Edit | Write):
                yield files.apply(change._replace(path=_joined(folder, change.path)), moment)
        return
    for document in shell.here_documents(command):
        path = _joined(folder, document.path)
        if document.is_script:
            yield files.note_script(path, document.text, moment)
        else:
            yield files.apply(Write(path, document.text), moment)


def _actions(call: ToolCall) -> list[calls.Action]:
    patch = calls.patch_of(call) if call.kind == "edit" else None
    return _patch_actions(patch) if patch else calls.actions(call)


def _patch_actions(patch: str) -> list[calls.Action]:
    """Return a patch's changes. A moved file is changed under its new name, and a deleted file is left out."""
    patch = PATCH_MOVE.sub("*** Update File: ", patch)
    patch = PATCH_DELETION.sub("", patch)
    return calls.actions(ToolCall(id="", name="apply_patch", input={"patch": patch}, kind="edit"))


class _Files:
    """Remembers what a conversation has seen of each file, which tells the lines that an edit added from the rest."""

    def __init__(self, workspace: str) -> None:
        self._workspace = workspace
        self._workspace_hashes = path_hashes(workspace) if workspace else ()
        self._known: dict[Hashes, str] = {}

    def note_read(self, path: str, output: str) -> None:
        """Remember the part of a file that was read, ahead of the parts that were seen earlier."""
        key = self._key(path)
        text = LINE_NUMBER.sub("", output[:MAX_KNOWN_LENGTH])
        self._known[key] = f"{text}\n{self._known.get(key, '')}"[:MAX_KNOWN_LENGTH]

    def apply(self, action: Edit | Write, moment: Moment) -> Event:
        """Describe a change, and remember the file's new text."""
        key = self._key(action.path)
        known = self._known.get(key, "")
        if isinstance(action, Write):
            self._known[key] = action.content[:MAX_KNOWN_LENGTH]
            return self._event(moment, key, old=known, new=action.content, is_whole_file=True)

        start = known.find(action.old) if action.old else -1
        if start < 0:
            self._known[key] = f"{action.new}\n{known}"[:MAX_KNOWN_LENGTH]
            return self._event(moment, key, action.old, action.new, is_whole_file=False)

        # An edit may replace part of a line, and only whole lines can be matched. A short line needs its neighbours.
        end = start + len(action.old)
        before = "\n".join(known[:start].rsplit("\n", NEIGHBOURS + 1)[-NEIGHBOURS - 1 :])
        after = "\n".join(known[end:].split("\n", NEIGHBOURS + 1)[: NEIGHBOURS + 1])
        self._known[key] = (known[:start] + action.new + known[end:])[:MAX_KNOWN_LENGTH]
        return self._event(moment, key, before + action.old + after, before + action.new + after, is_whole_file=False)

    def note_script(self, path: str, script: str, moment: Moment) -> Event:
        """Describe a script that wrote a file. Any of the script's lines may be what it wrote."""
        key = self._key(path)
        return self._event(moment, key, old=self._known.get(key, ""), new=script, is_whole_file=True)

    def _key(self, path: str) -> Hashes:
        return path_hashes(_joined(self._workspace, path))

    def _event(self, moment: Moment, path: Hashes, old: str, new: str, is_whole_file: bool) -> Event:
        old_counts = Counter(map(hash_of, squeezed_lines(old)))
        new_lines = squeezed_lines(new)
        new_hashes = tuple(map(hash_of, new_lines))
        new_counts = Counter(new_hashes)
        added = frozenset(new_counts - old_counts)
        workspace = self._workspace_hashes
        is_in_workspace = path[: len(workspace)] == workspace
        change = Change(
            path=path,
            depth=len(path) - len(workspace) if is_in_workspace else 0,
            lines=new_hashes,
            added=added,
            removed=frozenset() if is_whole_file else frozenset(old_counts - new_counts),
            is_whole_file=is_whole_file,
        )
        rare = added.intersection(hash_of(line) for line in new_lines if len(line) >= RARE_LENGTH)
        file_name = path[-1:]
        return Event(moment, change, keys=rare.union(file_name))


def _joined(folder: str, path: str) -> str:
    """Put a relative path under a folder. Both may be from another system, so `os.path` cannot judge them."""
    return path if ABSOLUTE_PATH.match(path) else posixpath.join(folder, path)
