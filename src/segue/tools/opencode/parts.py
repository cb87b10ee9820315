"""Turn the stored parts of an OpenCode message into Segue's parts. The two versions differ only in field names."""

import base64
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from segue.conversation.calls import tool_call
from segue.conversation.images import from_url
from segue.conversation.model import Context, Image, Part, Reasoning, Text, ToolResult
from segue.core.coerce import as_dict, as_int, as_text, dicts
from segue.tools.opencode.session import Json, Session
from segue.tools.prompts import attached, typed_command, unread_document
from segue.tools.reader import Reading, spilled_output

BOOKKEEPING_PARTS = ("step-start", "step-finish", "snapshot", "patch", "retry", "agent", "compaction")
SUBAGENT_OPENING = "You are a subagent spawned by another session.\n"
# Version 1 replaces a skill's command with the skill, this footer, and then what was typed after the command.
SKILL_FOOTER = re.compile(
    r"^Base directory for this skill: .*[/\\](?P<name>[^/\\\n]+)\nRelative paths in this skill .*$", re.MULTILINE
)
TEXT_MEDIA_TYPES = ("text/", "application/x-directory")  # OpenCode sends the model these as injected text
# Long output is moved to a file. A note near the start or the end of the preview names that file.
SPILL_NOTE = re.compile(r"[Ff]ull output saved to:? ([^\n]+?)\]?$", re.MULTILINE)
SPILL_NOTE_WITHIN = 2000  # characters
SPILL_FILE = re.compile(r".*/(?P<folder>tool-output|shell)/(?P<name>.+)")


class PartReader:
    """Converts the parts of one conversation. `root` is OpenCode's data folder, which holds spilled output."""

    def __init__(self, session: Session, root: Path, reading: Reading) -> None:
        self.session = session
        self.root = root
        self.reading = reading

    def read(self, content: list[Json], *, is_prompt: bool) -> Iterator[Part]:
        """Yield a message's parts. A stored call holds its own result, which is yielded right after the call."""
        for part in content:
            kind = part.get("type")
            text = as_text(part.get("text"))
            if kind == "text" and is_prompt:
                yield from _prompt_text(part, text, self.reading.legacy)
            elif kind in ("text", "reasoning"):
                if text.strip():
                    yield Text(text) if kind == "text" else Reasoning(text)
            elif kind == "file":
                yield from self._attachment(part)
            elif kind == "tool":
                yield from self._call_and_result(part)
            elif kind == "subtask":
                yield from self._command(part)
            elif kind not in BOOKKEEPING_PARTS:
                self.reading.pass_over(kind)

    def _attachment(self, file: Json) -> Iterator[Part]:
        """Yield an attached image, or else the file's path or name."""
        if image := self._image(file):
            yield image
        elif not self.reading.legacy:
            url = as_text(file.get("url") or file.get("uri"))
            name = as_text(file.get("filename") or file.get("name"))
            path = unquote(url.removeprefix("file://")) if url.startswith("file://") else ""
            if path or name:
                yield attached(path or name)
            yield from self._unread_documents([file])

    def _unread_documents(self, files: list[Json]) -> Iterator[Part]:
        """Yield a placeholder for each file that is neither text nor an image."""
        for file in files:
            media_type = as_text(file.get("mime"))
            if media_type and not media_type.startswith(("image/", *TEXT_MEDIA_TYPES)):
                yield unread_document(media_type, self.reading)

    def _command(self, subtask: Json) -> Iterator[Part]:
        """Yield a command that ran in a sub-agent. What was typed after it is stored only inside its prompt."""
        command = as_text(subtask.get("command"))
        is_request = bool(command) and not self.reading.legacy
        if is_request:
            yield typed_command(command, "")
        yield Context(as_text(subtask.get("prompt")), is_output=is_request)

    def _call_and_result(self, part: Json) -> Iterator[Part]:
        """Yield a call, and then its result if the call has ended."""
        state = as_dict(part.get("state"))
        call_id = part.get("callID") or part.get("id")
        name = part.get("tool") or part.get("name")
        call = tool_call(call_id, name, state.get("input"))
        yield call
        if state.get("status") in ("completed", "error"):
            yield self._result(call.id, state)
            yield from self._unread_documents(dicts(state.get("content")) + dicts(state.get("attachments")))

    def _result(self, call_id: str, state: Json) -> ToolResult:
        content = dicts(state.get("content"))
        metadata = as_dict(state.get("metadata"))
        error = state.get("error")

        pieces = [state.get("output")]
        pieces += [block.get("text") for block in content]
        pieces.append(as_dict(error).get("message") or error)
        output = "\n".join(filter(None, map(as_text, pieces)))
        if metadata.get("truncated"):
            path = as_text(metadata.get("outputPath")) or _path_in_note(output)
            output = self._spilled_output(path) or output

        images = [self._image(file) for file in content + dicts(state.get("attachments"))]
        return ToolResult(
            call_id=call_id,
            output=output,
            is_error=state["status"] == "error" or as_int(metadata.get("exit")) != 0,
            images=tuple(filter(None, images)),
        )

    def _image(self, file: Json) -> Image | None:
        """Return a file's image, which may be in the `blob` table, inline, or in a data URL."""
        media_type = as_text(file.get("mime"))
        if not media_type.startswith("image/"):
            return None
        url = as_text(file.get("url") or file.get("uri"))
        if url.startswith("media:"):
            stored = self.session.image_bytes(url.removeprefix("media:"))
            if stored:
                return Image(media_type, base64.b64encode(stored).decode())
        if data := as_text(file.get("data")):
            return Image(media_type, data)
        return from_url(url)

    def _spilled_output(self, path: str) -> str | None:
        """Read spilled output, but only from the two folders for output: the data folder also holds credentials."""
        found = SPILL_FILE.fullmatch(path.replace("\\", "/"))
        if not found or "\0" in path:
            return None
        folder = self.root.resolve() / found["folder"]
        file = (folder / found["name"]).resolve()
        return spilled_output(file) if file.is_relative_to(folder) else None


def _path_in_note(preview: str) -> str:
    """Return the file that the last spill note in a preview names, or an empty string."""
    both_ends = preview[:SPILL_NOTE_WITHIN] + "\n" + preview[-SPILL_NOTE_WITHIN:]
    paths: list[str] = SPILL_NOTE.findall(both_ends)
    return paths[-1] if paths else ""


def _prompt_text(part: Json, text: str, legacy: bool) -> Iterator[Part]:
    """Tell what the user typed from what OpenCode injected in the user's name."""
    if text.startswith(SUBAGENT_OPENING):
        yield Context(SUBAGENT_OPENING.strip())
        text = text.removeprefix(SUBAGENT_OPENING)
    if not text.strip():
        return
    is_injected = part.get("synthetic") or part.get("ignored")
    if is_injected:
        yield Context(text)
    elif not legacy and (footer := SKILL_FOOTER.search(text)):
        yield Context(text[: footer.end()])
        yield typed_command(footer["name"], text[footer.end() :])
    else:
        yield Text(text)
