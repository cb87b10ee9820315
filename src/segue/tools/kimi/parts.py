"""Turn the content of Kimi Code's messages into parts.

A block is `text`, `think`, or an `image_url`. A large image is a file, which the block names:

    blobref:<media type>;<hash>      agents/<agent>/blobs/<hash>
    kimi-file://<id>                 media/<id>.<extension>, in the conversation's folder
"""

import base64
import html
import mimetypes
import re
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from segue.conversation.calls import tool_call
from segue.conversation.images import from_url
from segue.conversation.model import CallKind, Context, Image, Part, Reasoning, Text, ToolCall, ToolResult
from segue.core.coerce import as_dict, as_list, as_text, dicts
from segue.tools.kimi.records import is_from_person
from segue.tools.prompts import typed_command, unread_document
from segue.tools.reader import Reading, spilled_output, tagged_output, user_parts

OWN_KINDS: dict[str, CallKind] = {"TodoList": "plan", "ReadMediaFile": "read", "FetchURL": "web", "AgentSwarm": "agent"}
INJECTED_TAGS = frozenset({"system", "system-reminder", "git-context"})
BLOB = re.compile(r"blobref:(?P<media_type>[^;]+);(?P<name>[0-9a-f]+)")
MEDIA_FILE = re.compile(r"kimi-file://(?P<name>[\w-]+)")
SPILL_OPENING = "Tool output exceeded "
SPILL_PATH = re.compile(r"^output_path: .*[/\\]tool-results[/\\](?P<name>[^/\\:\n]+)$", re.MULTILINE)


class Content:
    """Reads content for one agent. `folder` holds that agent's log and the files that the log names."""

    def __init__(self, folder: Path, reading: Reading) -> None:
        self._folder = folder
        self._reading = reading

    def message_parts(self, message: dict[str, Any]) -> list[Part]:
        """Return the parts of a whole message, in any role."""
        origin = as_dict(message.get("origin"))
        content = message.get("content")
        if message.get("role") == "tool":
            return [self.result(message.get("toolCallId"), content, message.get("isError"))]
        if message.get("role") == "assistant":
            parts = self.parts(content)
            for call in dicts(message.get("toolCalls")):
                function = as_dict(call.get("function")) or call  # the first version nested these fields
                parts.append(call_of(call.get("id"), function.get("name"), function.get("arguments")))
            return parts
        if message.get("role") == "user" and (is_from_person(origin) or origin.get("name") == "subagent"):
            return self._prompt_parts(content, origin)
        return [_injected(part.text, origin) for part in self.parts(content) if isinstance(part, Text)]

    def result(self, call_id: object, output: object, is_error: object) -> ToolResult:
        """Return a call's result. Output that Kimi Code moved to a file is read back."""
        parts = self.parts(output)
        text = "\n".join(part.text for part in parts if isinstance(part, Text | Context))
        if text.startswith(SPILL_OPENING) and (spill := SPILL_PATH.search(text)):
            text = spilled_output(self._folder / "tool-results" / spill["name"]) or text
        images = tuple(part for part in parts if isinstance(part, Image))
        return ToolResult(call_id=as_text(call_id), output=text, is_error=bool(is_error), images=images)

    def parts(self, content: object) -> list[Part]:
        """Return the parts of some blocks, or of plain text."""
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else dicts(content)
        parts = [self._part(block) for block in blocks]
        return [part for part in parts if part]

    def _prompt_parts(self, content: object, origin: dict[str, Any]) -> list[Part]:
        """Return a prompt as it was typed. The text of a skill or a command is injected context."""
        command = _command(origin)
        skill_count = len(as_list(origin.get("skillActivations")))  # each skill is a block before the prompt
        parts: list[Part] = [command] if command else []
        for number, part in enumerate(self.parts(content)):
            if not isinstance(part, Text):
                parts.append(part)
            elif command or number < skill_count:
                parts.append(Context(part.text))
            else:
                parts += user_parts(part.text, INJECTED_TAGS)
        return parts

    def _part(self, block: dict[str, Any]) -> Part | None:
        kind = block.get("type")
        if kind == "text":
            text = as_text(block.get("text"))
            return Text(text) if text else None
        if kind == "think":
            text = as_text(block.get("think"))
            return Reasoning(text) if text else None
        if kind == "image_url":
            image = self._image(as_text(as_dict(block.get("imageUrl")).get("url")))
            return image or unread_document("missing image", self._reading)
        if kind in ("video_url", "audio_url"):
            return unread_document(kind.removesuffix("_url"), self._reading)
        self._reading.pass_over(kind)
        return None

    def _image(self, url: str) -> Image | None:
        if blob := BLOB.fullmatch(url):
            return _image_in(self._folder / "blobs" / blob["name"], blob["media_type"])
        if media_file := MEDIA_FILE.match(url):
            for path in self._folder.parents[1].glob(f"media/{media_file['name']}.*"):
                media_type = mimetypes.guess_type(path.name)[0] or ""
                if media_type.startswith("image/"):
                    return _image_in(path, media_type)
        return from_url(url)


def call_of(call_id: object, name: object, arguments: object) -> ToolCall:
    """Build a call, with its kind."""
    call = tool_call(call_id, name, arguments)
    return replace(call, kind=OWN_KINDS.get(call.name, call.kind))


def _command(origin: dict[str, Any]) -> Text | None:
    """Return the slash command that a prompt was expanded from, if there was such a command."""
    if origin.get("kind") == "skill_activation":
        return typed_command(f"skill:{as_text(origin.get('skillName'))}", as_text(origin.get("skillArgs")))
    if origin.get("kind") == "plugin_command":
        name = f"{as_text(origin.get('pluginId'))}:{as_text(origin.get('commandName'))}"
        return typed_command(name, as_text(origin.get("commandArgs")))
    return None


def _injected(text: str, origin: dict[str, Any]) -> Context:
    """Return text that Kimi Code sent in the person's name. A command that they ran, or a task's answer, is output."""
    if origin.get("kind") == "shell_command" and (output := tagged_output(text)):
        return Context(html.unescape(output.text), is_output=True)
    return Context(text, is_output=origin.get("kind") in ("task", "background_task"))


def _image_in(path: Path, media_type: str) -> Image | None:
    """Read an image's file. Returns None if the file is missing, unreadable or a link."""
    try:
        return None if path.is_symlink() else Image(media_type, base64.b64encode(path.read_bytes()).decode())
    except OSError:
        return None
