"""Turn the content of Grok Build's updates into Segue's parts."""

from pathlib import Path

from segue.conversation.calls import tool_call
from segue.conversation.model import Context, Image, Part, Summary, Text, ToolCall, ToolResult
from segue.core.coerce import as_dict, as_int, as_text, dicts
from segue.core.jsonl import read_object
from segue.tools.grok.updates import Json, Update
from segue.tools.prompts import attached, unread_document
from segue.tools.reader import Reading

SHELL = "run_terminal_command"
SUMMARY_OPENING = "This session is being continued"
SUMMARY_HEADING = "\n\nSummary:\n"
# The fields in which the tools keep the text that the model was sent, if their update has no text of its own.
OUTPUT_KEYS = ("tool_output_for_prompt", "summary_for_prompt", "OkayOutput", "output", "content", "text", "message")


def prompt_parts(update: Update, reading: Reading) -> list[Part]:
    """Turn one block of a prompt into parts."""
    block = as_dict(update.fields.get("content"))
    if block.get("type") == "image":
        return [_image(block)]
    if block.get("type") in ("resource", "resource_link"):
        return [attached(as_text(block.get("uri") or as_dict(block.get("resource")).get("uri")))]
    if block.get("type") != "text":
        return [unread_document(as_text(block.get("mimeType")), reading)]

    text = as_text(block.get("text"))
    block_notes = as_dict(block.get("_meta"))
    if not text.strip():
        return []
    if update.notes.get("hostTurn") or update.notes.get("hideFromScrollback"):  # a built-in command, or a reminder
        return [Context(text)]
    if command := as_text(block_notes.get("bash_command")):
        return [Context(f"$ {command}", is_output=True)]
    typed = as_text(block_notes.get("displayText"))
    if typed.strip() and typed != text:  # a skill's command, which Grok Build expanded
        return [Context(text), Text(typed)]
    return [Text(text)]


def call_of(update: Update) -> ToolCall:
    """Return the call in a `tool_call` update. Older versions have its name only as the title."""
    name = as_dict(update.notes.get("x.ai/tool")).get("name") or update.fields.get("title")
    return tool_call(update.fields.get("toolCallId"), name, update.fields.get("rawInput"))


def result_of(update: Update) -> ToolResult:
    """Return the result in the update that ends a call."""
    raw = as_dict(update.fields.get("rawOutput"))
    blocks = [as_dict(item.get("content")) for item in dicts(update.fields.get("content"))]
    shown = "\n".join(as_text(block.get("text")) for block in blocks if block.get("type") == "text")
    has_command_failed = raw.get("type") == "Bash" and as_int(raw.get("exit_code")) != 0
    return ToolResult(
        call_id=as_text(update.fields.get("toolCallId")),
        output=_search_output(raw) or shown or _raw_output(raw),
        is_error=update.fields.get("status") == "failed" or has_command_failed,
        images=tuple(_image(block) for block in blocks if block.get("type") == "image"),
    )


def compaction_summary(folder: Path, update: Update) -> Summary | None:
    """Return the summary in the file that a `compaction_checkpoint` names, or None if the file has none."""
    name = Path(as_text(update.fields.get("checkpoint_file"))).name  # never a path that leaves the folder
    checkpoint = read_object(folder / "compaction_checkpoints" / name)
    for item in dicts(checkpoint.get("compacted_history")):
        text = "\n".join(as_text(block.get("text")) for block in dicts(item.get("content")))
        if text.startswith(SUMMARY_OPENING):
            return Summary(text.partition(SUMMARY_HEADING)[2] or text, kept_prompts=1)
    return None


def _image(block: Json) -> Image:
    return Image(as_text(block.get("mimeType")), as_text(block.get("data")))


def _search_output(raw: Json) -> str:
    """Return what a search found. Its update shows only a count, and has the matches as a list of bytes."""
    output = raw.get("stdout")
    if not isinstance(output, list):
        return ""
    try:
        return bytes(output).decode(errors="replace")
    except (TypeError, ValueError):
        return ""


def _raw_output(raw: Json) -> str:
    """Return the text in a tool's own output, which is at the top or one level down."""
    for fields in (raw, *map(as_dict, raw.values())):
        for key in OUTPUT_KEYS:
            if text := as_text(fields.get(key)):
                return text
    return ""
