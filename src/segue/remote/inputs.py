"""Check what the user gives. No error here repeats it, not even a file's name, which may be misplaced text."""

import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from segue.core.errors import SegueError

Folder = str | os.PathLike[str] | None
MAX_NAME = 200
MAX_TEXT = 256 * 1024  # bytes
MAX_SECRETS = 100
DEFAULT_ACUS = 10  # an ACU is Devin's unit of cost
MAX_ACUS = 100
SECRET_ID = re.compile(r"[\w.:-]{1,200}", re.ASCII)
REPOSITORY = re.compile(r"\w[\w.-]{0,99}(/[\w.-]{1,100}){1,20}", re.ASCII)


def plain_name(name: str, what: str) -> str:
    """Check an alias or a request key, and return it in standard form. The error calls it `what`.

    Letter case and outer spaces are ignored, because a slip in either would pay for the work twice.
    """
    name = name.strip()
    if not name or len(name) > MAX_NAME or not name.isprintable():
        raise SegueError("usage", f"The {what} is blank, too long or not one line.", f"Use 1 to {MAX_NAME} characters.")
    return unicodedata.normalize("NFC", name).casefold()


def repository_of(text: str) -> str:
    """Check that `text` has the form OWNER/REPO, and return it trimmed."""
    repository = text.strip()
    if not REPOSITORY.fullmatch(repository):
        raise SegueError("usage", "The repository is not of the form OWNER/REPO.", "Give its name, not its address.")
    return repository


def check_budget(limit: int) -> None:
    """Refuse an ACU limit that is not a whole number in range."""
    if type(limit) is not int or not 1 <= limit <= MAX_ACUS:
        raise SegueError("usage", "The ACU limit is out of range.", f"Give a whole number from 1 to {MAX_ACUS}.")


def secrets_of(ids: Iterable[str]) -> list[str]:
    """Check the ids of the provider's secrets, and return them sorted and without repeats."""
    if isinstance(ids, str):
        ids = [ids]
    unique_ids = sorted({secret_id.strip() for secret_id in ids})
    if len(unique_ids) > MAX_SECRETS or not all(SECRET_ID.fullmatch(secret_id) for secret_id in unique_ids):
        hint = f"Give one id for each --secret, {MAX_SECRETS} at most, and never a value."
        raise SegueError("usage", "The secrets must be ids of secrets that the provider holds.", hint)
    return unique_ids


def check_source(input_file: Folder, text: str | None) -> None:
    """Require exactly one of `input_file` and `text`."""
    if (input_file is None) == (text is None):
        raise SegueError("usage", "The text must come from one place.", "Give --input-file or, from Python, text.")


def text_of(input_file: Folder, text: str | None, cwd: Folder) -> str:
    """Return the text for the agent, from the file or the argument, trimmed and with Unix line ends."""
    try:
        data = (text or "").encode() if input_file is None else _read_start(input_file, cwd)
        if len(data) > MAX_TEXT:
            raise SegueError("too_large", f"The text is over {MAX_TEXT // 1024} KiB.", "Shorten it.")
        decoded = data.decode("utf-8-sig")
    except UnicodeError:
        raise _not_utf8() from None
    if "\0" in decoded:  # UTF-16 without a byte order mark, or a binary file
        raise _not_utf8()
    cleaned = re.sub(r"\r\n?", "\n", decoded).strip()
    if not cleaned:
        raise SegueError("usage", "The text is empty.", "Write what the agent should do.")
    return cleaned


def _read_start(file: str | os.PathLike[str], cwd: Folder) -> bytes:
    """Read a file up to one byte past the limit, so that a huge file is refused quickly."""
    path = Path(os.path.expanduser(cwd or "."), os.path.expanduser(file))
    try:
        with path.open("rb") as opened:
            return opened.read(MAX_TEXT + 1)
    except OSError as error:
        raise SegueError("unreadable", f"Cannot read the input file: {error.strerror}.", "Check its path.") from None


def _not_utf8() -> SegueError:
    return SegueError("unreadable", "The text is not UTF-8.", "Save it as plain text in UTF-8.")
