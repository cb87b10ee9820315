"""Results as JSON."""

from datetime import datetime
from typing import Any


def to_json(value: object, indent: int | None = None, ascii_only: bool = True) -> str:
    import json

    return json.dumps(plain(value), indent=indent, ensure_ascii=ascii_only).replace("\x7f", "\\u007f")


def plain(value: Any) -> Any:
    """Results as JSON's own types. By hand, since listing cannot afford to import msgspec."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if fields := getattr(value, "_fields", None) or getattr(value, "__struct_fields__", None):
        tag = getattr(getattr(value, "__struct_config__", None), "tag", None)
        return ({"type": tag} if tag else {}) | {name.rstrip("_"): plain(getattr(value, name)) for name in fields}
    return [plain(item) for item in value]
