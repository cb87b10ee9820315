"""Helpers for what comes with a prompt in several tools: attachments, and requests typed after a command."""

from segue.conversation import marks
from segue.conversation.model import Context, Text
from segue.tools.reader import MAX_KIND_LENGTH, Reading


def attached(location: str) -> Context:
    """Return the part that names a file, folder or link that the person attached. Copies keep this part."""
    return Context(f"Attached: {location}", is_output=True)


def unread_document(media_type: str, reading: Reading) -> Context:
    """Count content that is neither text nor an image, such as a PDF, and return the part that holds its place."""
    kind = media_type[:MAX_KIND_LENGTH] or "unknown type"
    reading.skipped[f"document ({kind})"] += 1
    return marks.document(kind)


def typed_command(name: str, arguments: str) -> Text:
    """Return a slash command as the person typed it."""
    return Text(f"/{name} {arguments.strip()}".rstrip())
