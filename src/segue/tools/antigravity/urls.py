"""Antigravity names folders and files by URL."""

from urllib.parse import unquote


def from_file_url(url: str) -> str | None:
    """Return a file URL's path, as the system that wrote it spells it.

    Return None for another scheme, such as a remote workspace's.
    """
    if not url.startswith("file://"):
        return None
    path = unquote(url.removeprefix("file://"))
    if not path.startswith("/"):  # a drive, or a network share, in the place of the host
        is_drive = path[1:2] == ":"
        path = f"/{path}" if is_drive else f"//{path}"
    has_drive = path[2:3] == ":"  # as in /C:/project
    return path.removeprefix("/") if has_drive else path
