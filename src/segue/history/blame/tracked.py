"""Read a tracked file to show beside its blame: redacted, and with every line at its own number."""

import os
from difflib import SequenceMatcher

from segue.conversation.secrets import Redactor
from segue.core.coerce import well_formed
from segue.core.errors import SegueError
from segue.history.blame.repository import Repository


def tracked_lines(repository: Repository, path: str) -> list[str]:
    """Return the redacted lines of a file as it is on disk. `path` must be spelled exactly as git lists it.

    Raises `not_found` for a file that git does not track. A link is refused too, since it may lead to any file.
    """
    if path not in repository.tracked_paths:
        hint = "Only the files that git tracks are shown."
        raise SegueError("not_found", "That is not a tracked file of this project.", hint)
    file = repository.root / path
    if os.path.normcase(os.path.realpath(file)) != os.path.normcase(file):
        raise SegueError("not_found", f"{path} is a link, or is reached through a link.", "Open the file itself.")

    lines = [well_formed(line).removesuffix("\r") for line in repository.text_of(path, None)]
    if not lines:
        return []
    # The file is redacted whole, because a secret such as a private key spans lines.
    redacted = Redactor(os.environ).text("\n".join(lines)).split("\n")
    return redacted if len(redacted) == len(lines) else _at_their_numbers(redacted, lines)


def _at_their_numbers(redacted: list[str], original: list[str]) -> list[str]:
    """Add an empty line for each line that a placeholder swallowed."""
    padded: list[str] = []
    for _, _, original_end, start, end in SequenceMatcher(a=original, b=redacted).get_opcodes():
        padded += redacted[start:end]
        padded += [""] * (original_end - len(padded))
    return padded[: len(original)]
