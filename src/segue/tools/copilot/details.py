"""Read and write `workspace.yaml`, which has a conversation's name and workspace.

The file is a flat list of `key: value` lines, so it needs no YAML library.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from segue.core.coerce import well_formed

FIELD = re.compile(r"^(\w+):(.*(?:\n(?: .*)?$)*)", re.MULTILINE)  # a value continues on indented or blank lines
ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5}|.)")
NAMED_ESCAPES = {
    "0": "\0",
    "a": "\a",
    "b": "\b",
    "t": "\t",
    "n": "\n",
    "v": "\v",
    "f": "\f",
    "r": "\r",
    "e": "\x1b",
    "N": "\x85",
    "_": "\xa0",
    "L": "\u2028",
    "P": "\u2029",
}
UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")  # JSON allows these unescaped, and YAML does not


def read_details(path: Path) -> dict[str, str]:
    """Return the file's fields, with each value joined into one line. A missing file has no fields."""
    try:
        text = path.read_text("utf-8-sig", "replace")
    except OSError:
        return {}
    details = {}
    for key, value in FIELD.findall(text):
        lines = [line.strip() for line in value.split("\n")]
        details[key] = _decode_value(" ".join(lines).strip())
    return details


def encode_details(details: dict[str, str | bool]) -> Iterator[bytes]:
    """Yield the file's lines. Values are written as JSON, which YAML accepts."""
    for key, value in details.items():
        quoted = json.dumps(value, ensure_ascii=False)  # ASCII output would use surrogate pairs, which YAML lacks
        printable = UNPRINTABLE.sub(_escape, quoted)
        yield f"{key}: {printable}\n".encode()


def _decode_value(text: str) -> str:
    """Decode a double-quoted, single-quoted, block or plain YAML value."""
    if text.startswith('"'):
        return well_formed(ESCAPE.sub(_unescape, text[1:-1]))
    if text.startswith("'"):
        return text[1:-1].replace("''", "'")
    if text.startswith(("|", ">")):
        _block_header, _, body = text.partition(" ")
        return body
    return "" if text in ("null", "~") else text


def _escape(character: re.Match[str]) -> str:
    return f"\\u{ord(character[0]):04x}"


def _unescape(escape: re.Match[str]) -> str:
    code = escape[1]
    hex_digits = code[1:]
    if hex_digits:
        return chr(int(hex_digits, 16))
    return NAMED_ESCAPES.get(code, code)
