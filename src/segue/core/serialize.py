"""Turn results into JSON."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, NamedTuple


class LongText(NamedTuple):
    """A string that `json_pieces` writes a piece at a time."""

    pieces: Iterable[str]


def json_pieces(value: object) -> Iterator[str]:
    """Yield what `to_json` returns, in pieces. An iterator or a `LongText` in a dictionary is never held whole."""
    if isinstance(value, LongText):
        yield '"'
        for piece in value.pieces:
            yield to_json(piece)[1:-1]  # without its quotes
        yield '"'
    elif isinstance(value, Iterator):
        yield "["
        for number, item in enumerate(value):
            separator = ", " if number else ""
            yield separator + to_json(item)
        yield "]"
    elif isinstance(value, dict) and _has_streams(value):
        yield "{"
        for number, (key, member) in enumerate(value.items()):
            separator = ", " if number else ""
            yield f"{separator}{to_json(key)}: "
            yield from json_pieces(member)
        yield "}"
    else:
        yield to_json(value)


def _has_streams(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_has_streams, value.values()))
    return isinstance(value, LongText | Iterator)


def to_json(value: object, indent: int | None = None, ascii_only: bool = True) -> str:
    """Write a result as JSON that is safe to print in a terminal."""
    import json

    text = json.dumps(plain(value), indent=indent, ensure_ascii=ascii_only)
    return text.replace("\x7f", "\\u007f")  # DEL is a control character that `json` does not escape


def plain(value: Any) -> Any:
    """Convert a result to JSON's own types. Named tuples and msgspec structs become objects.

    This is done by hand, since a listing cannot afford to import msgspec.
    """
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}

    fields = getattr(value, "_fields", None) or getattr(value, "__struct_fields__", None)
    if not fields:
        return [plain(item) for item in value]

    struct_config = getattr(value, "__struct_config__", None)
    tag = getattr(struct_config, "tag", None)
    members = {"type": tag} if tag else {}
    for name in fields:
        key = name.rstrip("_")  # a field such as `from_` stands for a Python keyword
        members[key] = plain(getattr(value, name))
    return members
