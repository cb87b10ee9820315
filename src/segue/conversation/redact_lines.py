"""Redact a file's lines, and keep every line at its own number."""

from difflib import SequenceMatcher

from segue.conversation.secrets import Redactor


def redact_lines(lines: list[str], redactor: Redactor) -> list[str]:
    """Return exactly one redacted line for each line.

    The lines are redacted together, because a secret such as a private key spans lines. Its first line then has the
    placeholder, and its other lines are empty.
    """
    if not lines:
        return []
    redacted = redactor.text("\n".join(lines)).split("\n")
    if len(redacted) == len(lines):
        return redacted

    padded: list[str] = []
    for _, _, original_end, start, end in SequenceMatcher(a=lines, b=redacted).get_opcodes():
        padded += redacted[start:end]
        padded += [""] * (original_end - len(padded))
    return padded[: len(lines)]
