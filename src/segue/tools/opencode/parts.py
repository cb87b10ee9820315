"""What a message holds. The two versions differ here only in the names of a few fields."""

import base64
import re
from collections.abc import Iterator
from pathlib import Path

from segue.conversation.calls import tool_call
from segue.conversation.images import from_url
from segue.conversation.model import Context, Image, Part, Reasoning, Text, ToolResult
from segue.core.coerce import as_dict, as_int, as_text, dicts
from segue.tools.opencode.session import Json, Session
from segue.tools.reader import Reading, spilled_output

BOOKKEEPING = ("step-start", "step-finish", "snapshot", "patch", "retry", "agent", "compaction")
SUBAGENT_OPENING = "You are a subagent spawned by another session.\n"
SPILL_NOTE = re.compile(r"[Ff]ull output saved to:? ([^\n]+?)\]?$", re.MULTILINE)
SPILL_FILE = re.compile(r".*/(tool-output|shell)/(.+)")


class Parts:
    def __init__(self, session: Session, root: Path, reading: Reading) -> None:
        self.session, self.root, self.reading = session, root, reading

    def of(self, content: list[Json], *, is_prompt: bool) -> Iterator[Part]:
        """A stored call holds its own result, which follows it here."""
        for part in content:
            kind, text = part.get("type"), as_text(part.get("text"))
            if kind == "text":
                yield from _typed(part, text) if is_prompt else [Text(text)] if text.strip() else []
            elif kind == "reasoning":
                yield from [Reasoning(text)] if text.strip() else []
            elif kind == "file":
                yield self._image(part) or Context(f"Attached: {as_text(part.get('filename') or part.get('name'))}")
            elif kind == "tool":
                yield from self._call(part)
            elif kind == "subtask":  # what a command expanded to
                yield Context(as_text(part.get("prompt")))
            elif kind not in BOOKKEEPING:
                self.reading.pass_over(kind)

    def _call(self, part: Json) -> Iterator[Part]:
        state = as_dict(part.get("state"))
        call = tool_call(part.get("callID") or part.get("id"), part.get("tool") or part.get("name"), state.get("input"))
        yield call
        if state.get("status") not in ("completed", "error"):
            return
        content, about = dicts(state.get("content")), as_dict(state.get("metadata"))
        error = state.get("error")
        pieces = [state.get("output"), *(each.get("text") for each in content), as_dict(error).get("message") or error]
        output = "\n".join(filter(None, map(as_text, pieces)))
        if about.get("truncated"):
            output = self._spilled(as_text(about.get("outputPath")), output) or output
        is_error = state["status"] == "error" or as_int(about.get("exit")) != 0
        images = filter(None, map(self._image, content + dicts(state.get("attachments"))))
        yield ToolResult(call.id, output, is_error, tuple(images))

    def _image(self, file: Json) -> Image | None:
        media_type, url = as_text(file.get("mime")), as_text(file.get("url") or file.get("uri"))
        if not media_type.startswith("image/"):
            return None
        if url.startswith("media:") and (raw := self.session.image_bytes(url.removeprefix("media:"))):
            return Image(media_type, base64.b64encode(raw).decode())
        return Image(media_type, data) if (data := as_text(file.get("data"))) else from_url(url)

    def _spilled(self, named: str, output: str) -> str | None:
        """Only from the two folders for output: the data folder itself holds credentials."""
        path = named or "".join(SPILL_NOTE.findall(output[:2000] + "\n" + output[-2000:])[-1:])
        if "\0" in path or not (found := SPILL_FILE.fullmatch(path.replace("\\", "/"))):
            return None
        folder = self.root.resolve() / found[1]
        file = (folder / found[2]).resolve()
        return spilled_output(file) if file.is_relative_to(folder) else None


def _typed(part: Json, text: str) -> Iterator[Part]:
    """Tell what the person typed from what OpenCode said in their name."""
    if text.startswith(SUBAGENT_OPENING):
        yield Context(SUBAGENT_OPENING.strip())
        text = text.removeprefix(SUBAGENT_OPENING)
    if text.strip():
        yield Context(text) if part.get("synthetic") or part.get("ignored") else Text(text)
