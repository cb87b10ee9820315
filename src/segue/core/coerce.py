"""Take values from JSON whose shape nobody promised."""

from typing import Any

MAX_NESTING = 100


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_int(value: object) -> int:
    return value if isinstance(value, int) else 0


def as_dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def dicts(value: object) -> list[dict[str, Any]]:
    """The objects in a list."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def check_nesting(value: object, room: int = MAX_NESTING) -> None:
    """Raise RecursionError, as the JSON decoders do further down, for a value nested past the limit."""
    if isinstance(value, dict | list):
        if not room:
            raise RecursionError
        for item in value.values() if isinstance(value, dict) else value:
            if type(item) is not str:
                check_nesting(item, room - 1)


def well_formed(text: str) -> str:
    """Replace unpaired surrogates, which cannot be printed, hashed or sent to a provider."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
