"""Show a conversation as text, Markdown or one HTML page. The conversation's own text never becomes live markup."""

import html
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from segue.conversation.calls import Read, Shell, actions, patch_of
from segue.conversation.images import FORMATS
from segue.conversation.model import Conversation, Image, Message, Part, Text, ToolCall, ToolResult, is_prompt
from segue.core.errors import SegueError
from segue.core.terminal import inert, one_line

Format = Literal["text", "markdown", "html"]
STYLE = """
:root { color-scheme: light dark }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 56rem; margin: 2rem auto; padding: 0 1rem }
h2 { font-size: .85rem; margin: 1.6rem 0 .3rem; opacity: .65 }
p, pre { white-space: pre-wrap; overflow-wrap: anywhere; margin: .4rem 0 }
pre { font-size: 13px; padding: .6rem; background: #8881 }
.user p { border-left: 3px solid #38f; padding-left: .7rem }
summary { cursor: pointer; opacity: .75; white-space: nowrap; overflow: hidden; text-overflow: ellipsis }
img { max-width: 100% }
"""
POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
TIME_FORMAT = "%Y-%m-%d %H:%M"
PREVIEW_LENGTH = 120  # characters shown of a folded block
COMMIT_LENGTH = 12
MIN_FENCE_LENGTH = 3
UNSAFE_MARKDOWN = r"""(?x)
      <[A-Za-z/!?]      # HTML
    | !\[               # an image
    | ``` | ~~~         # a fence, which might be left open
    | \]\((?!https?:)   # a link to anything but a web page
    | \]:               # a link definition
"""


class Block(NamedTuple):
    """A part as it is shown. Speech has no label. Everything else has a label, and is folded in HTML."""

    label: str
    body: str = ""
    image: Image | None = None


def render(conversation: Conversation, format: Format = "text", *, more_facts: Sequence[str] = ()) -> str:
    """Return a conversation as `text`, `markdown` or a self-contained `html` page.

    `more_facts` are further lines for under the title.
    """
    lines = render_lines(conversation, conversation.messages, format, more_facts)
    return "\n".join(lines) + "\n"


def render_lines(
    about: Conversation, messages: Iterable[Message], format: Format = "text", more_facts: Sequence[str] = ()
) -> Iterator[str]:
    """Do what `render` does, a few lines at a time. Each piece lacks its final line break."""
    writers = {"text": _text_lines, "markdown": _markdown_lines, "html": _html_lines}
    if format not in writers:
        raise SegueError("usage", f"{format} is not a format.", f"Use one of: {', '.join(writers)}.")
    facts = [*_facts(about), *map(one_line, more_facts)]
    return map(inert, writers[format](about.title, facts, messages))


def message_lines(message: Message) -> Iterator[str]:
    """Yield one message as text, in the pieces that `render_lines` would yield."""
    return map(inert, _message_text(message))


def blocks(message: Message) -> Iterator[Block]:
    """Yield a block for each part of a message, and for each image in a result."""
    for part in message.parts:
        yield _block(part)
        if isinstance(part, ToolResult):
            for image in part.images:
                yield _block(image)


def _text_lines(title: str, facts: list[str], messages: Iterable[Message]) -> Iterator[str]:
    yield title
    yield from facts
    for message in messages:
        yield from _message_text(message)


def _message_text(message: Message) -> Iterator[str]:
    if heading := _heading(message):
        yield f"\n── {heading}"
    for block in blocks(message):
        yield _text_block(block)


def _text_block(block: Block) -> str:
    body = block.body.rstrip()
    if not block.label:
        return body
    lines = [f"  [{block.label}]"]
    if body:
        lines += [f"    {line}" for line in body.split("\n")]
    return "\n".join(lines)


def _markdown_lines(title: str, facts: list[str], messages: Iterable[Message]) -> Iterator[str]:
    yield f"# {_escape_markdown(title)}\n"
    for fact in facts:
        yield f"- {_escape_markdown(fact)}"
    for message in messages:
        if heading := _heading(message):
            yield f"\n## {_escape_markdown(heading)}"
        for block in blocks(message):
            if block.label:
                yield f"\n**{_escape_markdown(block.label)}**"
            if block.body:
                yield f"\n{_markdown_body(block)}"


def _markdown_body(block: Block) -> str:
    """Put a block's body in a code fence. Speech is Markdown already, and is fenced only if it is unsafe."""
    body = block.body.rstrip()
    shown = inert(block.body)
    if not block.label and not re.search(UNSAFE_MARKDOWN, shown):
        return body
    longest_run = max(map(len, re.findall("`+", shown)), default=0)
    fence = "`" * max(MIN_FENCE_LENGTH, longest_run + 1)
    return f"{fence}\n{body}\n{fence}"


def _escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>&!#|~])", r"\\\1", text)


def _html_lines(title: str, facts: list[str], messages: Iterable[Message]) -> Iterator[str]:
    title = html.escape(title)
    subtitle = "<br>".join(html.escape(fact) for fact in facts)
    yield "<!doctype html>"
    yield '<meta charset="utf-8">'
    yield '<meta name="viewport" content="width=device-width">'
    yield f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'
    yield f"<title>{title}</title>"
    yield f"<style>{STYLE}</style>"
    yield f"<h1>{title}</h1>"
    yield f"<p>{subtitle}</p>"
    for message in messages:
        yield f'<section class="{message.role}">'
        if heading := _heading(message):
            yield f"<h2>{html.escape(heading)}</h2>"
        for block in blocks(message):
            yield _html_block(block)
        yield "</section>"


def _html_block(block: Block) -> str:
    image = block.image
    if image and image.media_type in FORMATS.values():
        return f'<img alt="" src="data:{image.media_type};base64,{html.escape(image.data)}">'
    body = html.escape(block.body)
    if not block.label:
        return f"<p>{body}</p>"
    preview = one_line(block.body[:PREVIEW_LENGTH])
    summary = html.escape(f"{block.label}: {preview}")
    return f"<details><summary>{summary}</summary><pre>{body}</pre></details>"


def _facts(conversation: Conversation) -> list[str]:
    """Return the lines that go under the title."""
    facts = [f"{conversation.tool} {conversation.id}"]
    if conversation.workspace:
        facts.append(f"in {conversation.workspace}")
    if conversation.author:
        facts.append(f"by {conversation.author}")
    if source := conversation.copied_from:
        facts.append(f"copied from {source.tool} {source.id}")

    git = conversation.git_at_start
    if git and git.commit:
        changes = " with changes" if git.dirty else ""
        facts.append(f"started at commit {git.commit[:COMMIT_LENGTH]}{changes}")

    ending = conversation.ending
    if ending and ending.kind != "finished":
        facts.append(f"ending: {ending.kind.replace('_', ' ')}")
    if ending and ending.resets_at:
        facts.append(f"the limit resets at {ending.resets_at.astimezone():{TIME_FORMAT}}")

    for reason, count in conversation.skipped.items():
        facts.append(f"skipped: {reason} ({count})")
    return [one_line(fact) for fact in facts]


def _heading(message: Message) -> str:
    """Say who spoke and when. Results and injected text get no heading, and follow the previous message."""
    if message.role == "user" and not is_prompt(message):
        return ""
    details: list[str] = [message.role]
    if message.model:
        details.append(message.model)
    if message.at:
        details.append(f"{message.at.astimezone():{TIME_FORMAT}}")
    return one_line(" · ".join(details))


def _block(part: Part) -> Block:
    if isinstance(part, Text):
        return Block(label="", body=part.text)
    if isinstance(part, Image):
        size = len(part.data) * 3 // 4  # base64 takes four characters for three bytes
        return Block(label=one_line(f"image, {part.media_type}, {size:,} bytes"), image=part)
    if isinstance(part, ToolResult):
        return Block(label="error" if part.is_error else "result", body=part.output)
    if isinstance(part, ToolCall):
        return Block(label=one_line(part.name) or "call", body=_call_body(part))
    return Block(label=str(part.__struct_config__.tag), body=part.text)


def _call_body(call: ToolCall) -> str:
    match actions(call):
        case [Shell(command)]:
            return f"$ {command}"
        case [Read(path)]:
            return path
        case _:
            return patch_of(call) or json.dumps(call.input, ensure_ascii=False, indent=1)
