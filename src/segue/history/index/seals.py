"""Tell a file that was only appended to from a file whose earlier text was changed, as when a secret is masked."""

import zlib
from typing import IO, NamedTuple

BLOCK = 1 << 20


class Check(NamedTuple):
    """Whether a file still starts with the bytes that were sealed, and the seal for the file as it is now."""

    is_intact: bool
    seal: str | None


def check(path: str, old_seal: str | None) -> Check:
    """Compare a file with its old seal and make a new seal, in one pass. A seal is a length and a checksum."""
    old_length = int(old_seal.partition(":")[0]) if old_seal else 0
    try:
        with open(path, "rb") as file:
            crc = _checksum(file, 0, end=old_length)
            is_intact = old_seal == f"{file.tell()}:{crc}"
            crc = _checksum(file, crc, end=None)
            return Check(is_intact=is_intact, seal=f"{file.tell()}:{crc}")
    except OSError:
        return Check(is_intact=False, seal=None)


def _checksum(file: IO[bytes], crc: int, end: int | None) -> int:
    """Continue a checksum up to the offset `end`, or to the end of the file."""
    while True:
        size = BLOCK if end is None else min(BLOCK, end - file.tell())
        block = file.read(size)
        if not block:
            return crc
        crc = zlib.crc32(block, crc)
