"""Read prompts, summaries and images, which CodeBuddy Code, CodeBuddy IDE and WorkBuddy all store alike."""

import base64
import re
from contextlib import suppress
from pathlib import Path

from segue.conversation import marks
from segue.conversation.model import Context, Image, Part, Summary, Text
from segue.tools.reader import MAX_SPILL, Reading, tagged_output, user_parts

INJECTED_TAGS = frozenset(
    "system-reminder system_reminder user_info additional_data project_context project_layout git_status"
    " command-name command-message command-args local-command-stdout local-command-stderr bash-input bash-stdout"
    " bash-stderr task-notification teammate-message turn_aborted image_local_path".split()
)
QUERY_OPENING = re.compile(r"(?:^|(?<=>))<user_query>", re.MULTILINE)

SUMMARY_TAGS = ("conversation_history_summary", "cb_summary")
SUMMARY_OPENING = re.compile(r"""\s*<(?:conversation_history_summary|cb_summary|[\w-]+ data-role=.compact-summary)""")
SUMMARY_MENTION = r"""(?i)(<(?=(?:cb|conversation_history)_summary)|data-role=(?=.compact-summary))"""
WORD_JOINER = "\u2060"  # an invisible character


def prompt_parts(text: str) -> list[Part]:
    """Split a prompt into what the person typed, and what the tool put before and after it."""
    parts: list[Part] = []
    for part in user_parts(text, INJECTED_TAGS):
        if isinstance(part, Text):
            parts += _split_typed(part.text)
        elif isinstance(part, Context):
            parts.append(tagged_output(part.text) or part)
    return parts


def _split_typed(text: str) -> list[Part]:
    before, typed, after = _find_typed(text)
    pieces: list[Context | Text] = [Context(before.strip()), Text(typed), Context(after.strip())]
    return [piece for piece in pieces if piece.text.strip()]


def _find_typed(text: str) -> tuple[str, str, str]:
    """Return the text before the person's words, the words, and the text after them."""
    is_tagged = text.lstrip().startswith("<") and not text.startswith(marks.OPENING)
    if is_tagged and (query := QUERY_OPENING.search(text)):
        typed, closing_tag, after = text[query.end() :].rpartition("</user_query>")
        if closing_tag:
            return text[: query.start()], typed.removeprefix("\n").removesuffix("\n"), after

    if text.rstrip().endswith("</system-reminder>"):
        reminder_start = text.find("\n<system-reminder")
        if reminder_start >= 0:
            return "", text[:reminder_start].rstrip(), text[reminder_start:]
    return "", text, ""


def escape_summary_tags(prompt: str) -> str:
    """Break up any summary tag in a prompt with an invisible character.

    CodeBuddy mistakes a prompt that merely mentions such a tag for a summary, and forgets everything before it.
    """
    return re.sub(SUMMARY_MENTION, rf"\1{WORD_JOINER}", prompt)


def unescape_summary_tags(prompt: str) -> str:
    """Undo `escape_summary_tags`. A prompt that has the invisible character for another reason is left alone."""
    if WORD_JOINER not in prompt:
        return prompt
    original = prompt.replace(WORD_JOINER, "")
    return original if escape_summary_tags(original) == prompt else prompt


def read_summary(text: str) -> Summary:
    """Return a summary without the tags that it is stored in."""
    for tag in SUMMARY_TAGS:
        text = re.sub(f"</?{tag}[^<>]*>", "", text)
    text = text.strip()
    if text.startswith("<summary>") and text.endswith("</summary>"):
        text = text.removeprefix("<summary>").removesuffix("</summary>").strip()
    return Summary(text)


def stored_image(path: Path | None, media_type: str, reading: Reading) -> Image:
    """Read an image from a file of its own. If the file is gone, an image with no data holds its place."""
    with suppress(OSError):
        if path and path.is_file() and not path.is_symlink() and path.stat().st_size <= MAX_SPILL:
            data = base64.b64encode(path.read_bytes()).decode()
            return Image(media_type=media_type, data=data)
    reading.skipped["image that is not in the store"] += 1
    return Image(media_type=media_type, data="")
