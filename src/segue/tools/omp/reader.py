"""Read an Oh My Pi conversation with Pi's reader, and add the entries that only Oh My Pi has."""

import base64
import re
from pathlib import Path

from msgspec.structs import replace

from segue.conversation.model import Context, Image, Message, Part, Summary, ToolResult
from segue.core import jsonl
from segue.core.coerce import as_dict, as_text, dicts
from segue.core.times import parse_time
from segue.tools.omp.store import OmpStore
from segue.tools.pi.entries import Entry, image_of, joined_text
from segue.tools.pi.reader import PiReader
from segue.tools.pi.store import conversation_id_of
from segue.tools.prompts import attached
from segue.tools.reader import CLEARED, Glance, Reading
from segue.tools.store import Ref

BOOKKEEPING_TYPES = frozenset(
    "title_change model_usage service_tier_change ttsr_injection credential_pin session_init mode_change".split()
)
BLOB = re.compile("blob:sha256:(?P<name>[0-9a-f]{64})")


class OmpReader(PiReader):
    """Reads Oh My Pi's files."""

    store: OmpStore

    def glance(self, ref: Ref) -> Glance:
        """Describe the conversation. Its title is on the first line, and a sub-agent's folder names its parent."""
        glance = super().glance(ref)
        first_line = next(jsonl.head(ref.path, jsonl.OBJECTS), {})
        parent_file = Path(f"{Path(ref.path).parent}.jsonl")
        parent = conversation_id_of(parent_file.name, str(parent_file))
        return glance._replace(title=as_text(first_line.get("title")).strip() or glance.title, parent=parent or None)

    def message_of(self, entry: Entry, reading: Reading) -> Message | None:
        """Turn an entry into a message, with its images loaded. Returns None if the entry has no content."""
        if as_text(entry.type) in BOOKKEEPING_TYPES:
            return None
        if own_parts := _own_parts(entry):
            message: Message | None = Message("user", own_parts, at=parse_time(entry.timestamp))
        else:
            message = super().message_of(entry, reading)
        if not message:
            return None
        loaded = [self._with_images(part, reading) for part in message.parts]
        parts = [part for part in loaded if part]
        return replace(message, parts=parts) if parts else None

    def _with_images(self, part: Part, reading: Reading) -> Part | None:
        if isinstance(part, Image):
            return self._loaded(part, reading)
        if isinstance(part, ToolResult) and part.images:
            images = [self._loaded(image, reading) for image in part.images]
            return replace(part, images=tuple(filter(None, images)))
        return part

    def _loaded(self, image: Image, reading: Reading) -> Image | None:
        """Return an image with its data, or None if its file is missing."""
        blob = BLOB.fullmatch(image.data)
        if not blob:
            return image
        try:
            content = (self.store.data_folder / "blobs" / blob["name"]).read_bytes()
        except OSError:
            reading.skipped["missing image"] += 1
            return None
        return Image(image.media_type, base64.b64encode(content).decode())


def _own_parts(entry: Entry) -> list[Part]:
    """Return the parts of an entry that Pi does not have. The list is empty for any other entry."""
    body = as_dict(entry.message)
    if entry.type == "reset_boundary":  # after /clear, the model sees nothing earlier
        return [Summary(CLEARED)]
    if entry.role() == "developer":
        return [Context(joined_text(body.get("content")))]
    if entry.role() == "pythonExecution":  # code that the user ran
        text = f">>> {as_text(body.get('code'))}\n{as_text(body.get('output'))}"
        return [Context(text, is_output=not body.get("excludeFromContext"))]
    parts: list[Part] = []
    if entry.role() == "fileMention":
        for file in dicts(body.get("files")):
            parts.append(attached(as_text(file.get("path"))))
            if image := image_of(as_dict(file.get("image"))):
                parts.append(image)
    return parts


READER = OmpReader
