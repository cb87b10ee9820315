"""Tag the text that Segue itself puts into a copy, so that reading the copy never mistakes it for a prompt."""

import re

from msgspec.structs import replace

from segue.conversation.model import Context, Message, Part, Summary, Text, ToolResult

OPENING = "<segue-"
MARK = re.compile(r"\s*<segue-(?P<tag>note|summary|result)>\n(?P<text>.*?)\n</segue-(?P=tag)>", re.DOTALL)
UNFINISHED = "[This call did not finish.]"
NO_IMAGE = "[An image was left out here.]"


def mark(tag: str, text: str) -> Text:
    """Wrap text in a `note`, `summary` or `result` tag. A closing tag inside the text is made harmless."""
    escaped = text.replace(f"</segue-{tag}>", f"</segue-{tag} >")
    return Text(f"<segue-{tag}>\n{escaped}\n</segue-{tag}>")


def is_note(part: Part) -> bool:
    """Say whether a part is the note that Segue put at the start of a copy."""
    return isinstance(part, Context) and part.text.startswith("<segue-note>")


def unmark(message: Message) -> Message:
    """Turn the marked text in a message back into the parts that it stands for."""
    if message.role != "user":
        return message
    for part in message.parts:
        if isinstance(part, Text) and part.text.startswith(OPENING):
            return replace(message, parts=_unmarked(message.parts))
    return message


def _unmarked(parts: list[Part]) -> list[Part]:
    unmarked: list[Part] = []
    for part in parts:
        if isinstance(part, Text):
            unmarked += _split_marks(part)
        else:
            unmarked.append(part)
    return unmarked


def _split_marks(part: Text) -> list[Part]:
    """Split the leading marks off a text, since a tool may have joined them to the prompt that follows."""
    parts: list[Part] = []
    position = 0
    while match := MARK.match(part.text, position):
        parts.append(_marked_part(match))
        position = match.end()
    if not parts:
        return [part]
    prompt = part.text[position:].strip()
    if prompt:
        parts.append(Text(prompt))
    return parts


def _marked_part(match: re.Match[str]) -> Part:
    if match["tag"] == "note":
        return Context(match.group().lstrip())  # with its tags, which `is_note` looks for
    if match["tag"] == "summary":
        return Summary(match["text"])
    return ToolResult(call_id="", output=match["text"])
