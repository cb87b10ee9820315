"""Turn lines and paths into short hashes, so that blame's cache can match text without holding any."""

import posixpath
from array import array
from collections.abc import Iterable
from zlib import crc32

Hashes = tuple[int, ...]

BYTE_ORDER_MARK = "\ufeff"
RARE_LENGTH = 24  # characters, without white space. A line this long is worth looking up in every file's edits


def squeezed(line: str) -> str:
    """Remove all white space from a line, since formatters indent and align lines after an agent wrote them."""
    return "".join(line.removeprefix(BYTE_ORDER_MARK).split())


def hash_of(text: str) -> int:
    """Return a text's hash. With only 32 bits, the hash cannot be turned back into a line."""
    return crc32(text.encode(errors="replace"))


def squeezed_lines(text: str) -> list[str]:
    """Return the lines of a text that are not blank, each without its white space."""
    return [line for line in map(squeezed, text.split("\n")) if line]


def path_hashes(path: str) -> Hashes:
    """Return a hash for each folder and file name in a path, whichever system the path is from."""
    names = posixpath.normpath(path.replace("\\", "/")).split("/")
    return tuple(hash_of(name) for name in names if name)


def ends_with(path: Hashes, end: Hashes) -> bool:
    """Say whether the last names of `path` are those of `end`."""
    return path[-len(end) :] == end


def pack(hashes: Iterable[int]) -> bytes:
    """Write hashes as bytes, for the cache."""
    return array("I", hashes).tobytes()


def unpack(data: bytes) -> Hashes:
    """Read the hashes that `pack` wrote."""
    return tuple(array("I", data))
