"""Write the board's addresses, and read their parameters."""

import hashlib
import os
from pathlib import Path
from urllib.parse import quote, urlencode

from markupsafe import Markup, escape
from starlette.requests import Request

from segue.core.errors import SegueError

PROJECT_KEY_LENGTH = 12
MAX_DIGITS = 9


def address(*segments: object, **parameters: object) -> Markup:
    """Return an address on the board, ready for an attribute. Parameters that are None, False or empty are left out."""
    path = "/" + "/".join(quote(str(segment), safe="", errors="replace") for segment in segments)
    given = {name: value for name, value in parameters.items() if value not in (None, "") and value is not False}
    return escape(f"{path}?{urlencode(given, errors='replace')}" if given else path)


def project_key(root: Path) -> str:
    """Name a project in an address. No address holds a folder's path, so no address can name an unknown folder."""
    return hashlib.sha256(os.fsencode(root)).hexdigest()[:PROJECT_KEY_LENGTH]


def project_with_key(key: str, projects: list[Path]) -> Path:
    """Return the project that a key names. Raises `not_found` if it is none of `projects`."""
    for root in projects:
        if project_key(root) == key:
            return root
    hint = "The board knows the folder that it was started in, and each folder that a conversation ran in."
    raise SegueError("not_found", "That project is not known on this machine.", hint)


def text_parameter(request: Request, name: str) -> str | None:
    """Return a parameter without the spaces around it, or None if it is missing or empty."""
    return request.query_params.get(name, "").strip() or None


def number_parameter(request: Request, name: str) -> int | None:
    """Return a parameter that is a whole number from 0 up, or None if it is missing. Raises `usage` otherwise."""
    text = text_parameter(request, name)
    if text is None:
        return None
    if not text.isdecimal() or len(text) > MAX_DIGITS:
        raise SegueError("usage", f"In the address, {name} must be a whole number.", "Check the address.")
    return int(text)
