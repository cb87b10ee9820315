"""Images as providers judge them: by their bytes, whatever type is declared."""

import base64
import re
import struct
from collections.abc import Iterator, Sequence


def image_faults(media_type: str, encoded: str, longest_side: int | None = None) -> Iterator[str]:
    try:
        data = base64.b64decode(encoded, validate=True)
    except ValueError:
        yield "an image is not valid base64"
        return
    try:
        actual, size = _measure(data)
    except (ValueError, IndexError, struct.error):
        yield "an image is not a JPEG, PNG, GIF or WebP"
        return
    if actual != media_type:
        yield f"an image declared as {media_type} is {actual}"
    if min(size) == 0:
        yield "an image has no pixels"
    if longest_side and max(size) > longest_side:
        yield f"an image is over {longest_side} px a side"


def image_url_faults(url: str) -> Iterator[str]:
    if match := re.fullmatch(r"data:([^;,]*);base64,(.*)", url, re.DOTALL):
        yield from image_faults(match[1], match[2])
    elif not url.startswith(("http://", "https://")):
        yield "an image URL is neither base64 data nor a web address"


def _measure(data: bytes) -> tuple[str, Sequence[int]]:
    if data.startswith(b"\x89PNG\r\n\x1a\n"):
        return "image/png", struct.unpack_from(">II", data, 16)
    if data.startswith((b"GIF87a", b"GIF89a")):
        return "image/gif", struct.unpack_from("<HH", data, 6)
    if data.startswith(b"\xff\xd8\xff"):
        return "image/jpeg", _jpeg_size(data)
    if data.startswith(b"RIFF") and data[8:12] == b"WEBP":
        return "image/webp", _webp_size(data)
    raise ValueError("unknown format")


def _jpeg_size(data: bytes) -> Sequence[int]:
    frame_markers = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
    at = 2
    while (marker := data[at + 1]) not in frame_markers:
        at += 1 if marker == 0xFF else 2 + struct.unpack_from(">H", data, at + 2)[0]  # 0xFF is padding
    return struct.unpack_from(">HH", data, at + 5)


def _webp_size(data: bytes) -> Sequence[int]:
    if data[12:16] == b"VP8X":
        return [1 + int.from_bytes(side, "little") for side in struct.unpack_from("3s3s", data, 24)]
    if data[12:16] == b"VP8L":
        (bits,) = struct.unpack_from("<I", data, 21)
        return 1 + (bits & 0x3FFF), 1 + (bits >> 14 & 0x3FFF)
    return [side & 0x3FFF for side in struct.unpack_from("<HH", data, 26)]
