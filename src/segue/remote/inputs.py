"""Check what the user gives. No error here repeats it, not even a file's name, which may be misplaced text."""

import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from segue.core.errors import SegueError

Folder = str | os.PathLike[str] | None
MAX_NAME, MAX_TEXT, MAX_SECRETS = 200, 256 << 10, 100
DEFAULT_ACUS, MAX_ACUS = 10, 100
REPOSITORY = re.compile(r"\w[\w.-]{0,99}(/[\w.-]{1,100}){1,20}", re.ASCII)


def plain_name(name: str, what: str) -> str:
    """Case and outer spaces do not count, since a slip in either would pay for the work twice."""
    if not (0 < len(name := name.strip()) <= MAX_NAME and name.isprintable()):
        raise SegueError("usage", f"The {what} is blank, too long or not one line.", f"Use 1 to {MAX_NAME} characters.")
    return unicodedata.normalize("NFC", name).casefold()


def repository_of(text: str) -> str:
    if not REPOSITORY.fullmatch(text := text.strip()):
        raise SegueError("usage", "The repository is not of the form OWNER/REPO.", "Give that, and not its address.")
    return text


def check_budget(limit: int) -> None:
    if type(limit) is not int or not 1 <= limit <= MAX_ACUS:
        raise SegueError("usage", "The ACU limit is out of range.", f"Give a whole number from 1 to {MAX_ACUS}.")


def secrets_of(ids: Iterable[str]) -> list[str]:
    named = sorted({each.strip() for each in ([ids] if isinstance(ids, str) else ids)})
    if len(named) > MAX_SECRETS or not all(re.fullmatch(r"[\w.:-]{1,200}", each, re.ASCII) for each in named):
        hint = f"Give one id for each --secret, {MAX_SECRETS} at most, and never a value."
        raise SegueError("usage", "The secrets are not ids of the provider's.", hint)
    return named


def check_source(input_file: Folder, text: str | None) -> None:
    if (input_file is None) == (text is None):
        raise SegueError("usage", "The text must come from one place.", "Give --input-file or, from Python, text.")


def text_of(input_file: Folder, text: str | None, cwd: Folder) -> str:
    try:
        data = (text or "").encode() if input_file is None else _head_of(input_file, cwd)
        if len(data) > MAX_TEXT:
            raise SegueError("too_large", f"The text is over {MAX_TEXT >> 10} KiB.", "Shorten it.")
        plain = data.decode("utf-8-sig")
    except UnicodeError:
        raise _not_utf8() from None
    if "\0" in plain:
        raise _not_utf8()
    if not (plain := re.sub(r"\r\n?", "\n", plain).strip()):
        raise SegueError("usage", "The text is empty.", "Write what the agent should do.")
    return plain


def _head_of(file: str | os.PathLike[str], cwd: Folder) -> bytes:
    try:
        with Path(os.path.expanduser(cwd or "."), os.path.expanduser(file)).open("rb") as opened:
            return opened.read(MAX_TEXT + 1)
    except OSError as error:
        raise SegueError("unreadable", f"Cannot read the input file: {error.strerror}.", "Check its path.") from None


def _not_utf8() -> SegueError:
    return SegueError("unreadable", "The text is not UTF-8.", "Save it as plain text in UTF-8.")
