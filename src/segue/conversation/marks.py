"""Tag the text that Segue itself puts into a copy, so that reading the copy never mistakes it for a prompt.

There are four tags: the handover `note`, its `rules`, a compaction's `summary`, and a `result` that has no call.
Reading skips the rules. They come from this machine's files, so they must never be shown, indexed or archived as
part of a conversation.
"""

import re

from msgspec.structs import replace

from segue.conversation.model import Context, Message, Part, Summary, Text, ToolResult

OPENING = "<segue-"
RULES_OPENING = "<segue-rules>\n"
MARK = re.compile(r"\s*<segue-(?P<tag>note|rules|summary|result)>\n(?P<text>.*?)\n</segue-(?P=tag)>", re.DOTALL)
LEFT_OUT = re.compile(r"\[\.\.\. (?P<count>\d[\d,]{0,15}) characters left out \.\.\.\]")
UNFINISHED = "[This call did not finish.]"
NO_IMAGE = "[An image was left out here.]"
DOCUMENT_OPENING = "[A document was left out here: "


def mark(tag: str, text: str) -> Text:
    """Wrap text in one of the four tags. A closing tag inside the text is made harmless."""
    escaped = text.replace(f"</segue-{tag}>", f"</segue-{tag} >")
    return Text(f"<segue-{tag}>\n{escaped}\n</segue-{tag}>")


def is_note(part: Part) -> bool:
    """Say whether a part is the note that Segue put at the start of a copy."""
    return isinstance(part, Context) and part.text.startswith("<segue-note>")


def is_marked(part: Part) -> bool:
    """Say whether a part of a draft is text that `mark` wrapped."""
    return isinstance(part, Text) and MARK.fullmatch(part.text) is not None


def is_from_segue(message: Message) -> bool:
    """Say whether a user message of a draft is Segue's own. A writer must not draw it as the person's prompt."""
    return message.role == "user" and all(map(is_marked, message.parts))


def is_shortened(text: str) -> bool:
    """Say whether Segue cut the middle out of a text."""
    return LEFT_OUT.search(text) is not None


def document(media_type: str) -> Context:
    """Return the part that holds the place of content that is neither text nor an image, such as a PDF."""
    return Context(f"{DOCUMENT_OPENING}{media_type}]")


def is_document(part: Part) -> bool:
    """Say whether a part holds the place of a document."""
    return isinstance(part, Context) and not part.is_output and part.text.startswith(DOCUMENT_OPENING)


def unmark(message: Message) -> Message:
    """Turn the marked text in a message back into the parts that it stands for."""
    if message.role != "user":
        return message
    for part in message.parts:
        if isinstance(part, Text | Context) and part.text.startswith(OPENING):
            return replace(message, parts=_unmarked(message.parts))
    return message


def _unmarked(parts: list[Part]) -> list[Part]:
    unmarked: list[Part] = []
    for part in parts:
        if isinstance(part, Text | Context):  # a reader gives Context for text that is hidden from the screen
            unmarked += _split_marks(part)
        else:
            unmarked.append(part)
    return unmarked


def _split_marks(part: Text | Context) -> list[Part]:
    """Split the leading marks off a text, since a tool may have joined them to the prompt that follows."""
    parts: list[Part] = []
    position = 0
    while match := MARK.match(part.text, position):
        if match["tag"] != "rules":
            parts.append(_marked_part(match))
        position = match.end()

    rest = part.text[position:].strip()
    if rest.startswith(RULES_OPENING):  # a tool cut the rules short, and their closing tag with them
        return parts
    if position == 0:
        return [part]
    if rest:
        parts.append(replace(part, text=rest))
    return parts


def _marked_part(match: re.Match[str]) -> Part:
    if match["tag"] == "note":
        return Context(match.group().lstrip())  # with its tags, which `is_note` looks for
    if match["tag"] == "summary":
        return Summary(match["text"])
    return ToolResult(call_id="", output=match["text"])
