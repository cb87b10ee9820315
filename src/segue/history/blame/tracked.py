"""Read a tracked file to show beside its blame: redacted, and with every line at its own number."""

import os

from segue.conversation.redact_lines import redact_lines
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
    if not file.is_file():
        hint = "The file may have been deleted, or may be a submodule."
        raise SegueError("not_found", f"Git tracks {path}, but there is no such file on disk.", hint)

    lines = [well_formed(line).removesuffix("\r") for line in repository.text_of(path, None)]
    return redact_lines(lines, Redactor(os.environ))
