"""Take values from JSON whose shape nobody promised."""

from typing import Any

MAX_NESTING = 100


def as_text(value: object) -> str:
    """Return the value if it is text, or else empty text."""
    return value if isinstance(value, str) else ""


def as_int(value: object) -> int:
    """Return the value if it is a whole number, or else 0."""
    return value if isinstance(value, int) else 0


def as_number(value: object) -> float | None:
    """Return the value if it is a number, or else None, because 0 would be a reading too."""
    return float(value) if isinstance(value, int | float) else None


def as_dict(value: object) -> dict[str, Any]:
    """Return the value if it is an object, or else an empty one."""
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    """Return the value if it is a list, or else an empty one."""
    return value if isinstance(value, list) else []


def dicts(value: object) -> list[dict[str, Any]]:
    """Return the objects in a list, and skip its other items."""
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]


def check_nesting(value: object, room: int = MAX_NESTING) -> None:
    """Raise RecursionError, as the JSON decoders do further down, for a value nested past the limit."""
    if isinstance(value, dict | list):
        if not room:
            raise RecursionError
        items = value.values() if isinstance(value, dict) else value
        for item in items:
            if type(item) is not str:
                check_nesting(item, room - 1)


def well_formed(text: str) -> str:
    """Replace unpaired surrogates, which cannot be printed, hashed or sent to a provider."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
