"""Turn results into JSON."""

from datetime import datetime
from typing import Any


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
