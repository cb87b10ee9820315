"""The scripted model, which the tests share with `segue selftest`, and an assertion about what it was sent."""

from segue.scripted.model import ScriptedModel
from segue.scripted.script import Call, Failure, Reply, UsageLimit
from segue.scripted.seen import Item, first_missing

__all__ = ["Call", "Failure", "Item", "Reply", "ScriptedModel", "UsageLimit", "assert_in_order"]


def assert_in_order(seen, expected):
    """Each expected (kind, words) is in `seen`, after the one before it. Anything may lie between them."""
    __tracebackhide__ = True
    if missing := first_missing(seen, expected):
        kind, words = missing
        listing = "\n".join(f"  {item.kind:<15}{_shorten(item.text)!r}" for item in seen)
        raise AssertionError(f"{kind} {_shorten(words)!r} is missing or out of order. The model saw:\n{listing}")


def _shorten(text):
    return text if len(text) <= 160 else f"{text[:100]} ... {text[-55:]}"
