"""`workspace.yaml`, which has a conversation's name and workspace. It is flat, so it needs no YAML library."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from segue.core.coerce import well_formed

FIELD = re.compile(r"^(\w+):(.*(?:\n(?: .*)?$)*)", re.MULTILINE)
ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5}|.)")
ESCAPED = dict(zip("0abtnvfreN_LP", "\0\a\b\t\n\v\f\r\x1b\x85\xa0\u2028\u2029", strict=True))
UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")  # JSON leaves these raw, and YAML does not


def read_details(path: Path) -> dict[str, str]:
    """Each value on one line. Empty if there is no such file."""
    try:
        text = path.read_text("utf-8-sig", "replace")
    except OSError:
        return {}
    return {key: _value(" ".join(map(str.strip, value.split("\n"))).strip()) for key, value in FIELD.findall(text)}


def encode_details(details: dict[str, str | bool]) -> Iterator[bytes]:
    for key, value in details.items():
        quoted = json.dumps(value, ensure_ascii=False)  # YAML has no surrogate pairs
        yield (f"{key}: " + UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", quoted) + "\n").encode()


def _value(text: str) -> str:
    if text.startswith('"'):
        return well_formed(ESCAPE.sub(lambda found: _unescaped(found[1]), text[1:-1]))
    if text.startswith("'"):
        return text[1:-1].replace("''", "'")
    if text.startswith(("|", ">")):
        return text.partition(" ")[2]
    return "" if text in ("null", "~") else text


def _unescaped(code: str) -> str:
    return chr(int(code[1:], 16)) if code[1:] else ESCAPED.get(code, code)
