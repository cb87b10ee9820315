"""Checks that several providers share."""

import functools
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable

from segue.scripted import Json

# The only signature or ciphertext that verifies: the scripted model puts it on its own reasoning.
SIGNATURE = "c2NyaXB0ZWQtbW9kZWw="


def rule(check: Callable[[Json], Iterable[str]]) -> Callable[[Json], list[str]]:
    """Turn a generator of reasons into a rule, adding the refusals that every provider has."""

    @functools.wraps(check)
    def reasons(body: Json) -> list[str]:
        found = []
        if re.search("[\ud800-\udfff]", json.dumps(body, ensure_ascii=False)):
            found.append("the body holds an unpaired surrogate")
        try:
            found.extend(check(body))
        except (AttributeError, KeyError, TypeError) as error:
            found.append(f"the body does not fit the schema: {error!r}")
        return found

    return reasons


def is_plain(name: str) -> bool:
    return isinstance(name, str) and re.fullmatch(r"[a-zA-Z0-9_-]+", name) is not None


def repeated(values: Iterable[str]) -> list[str]:
    return [value for value, count in Counter(values).items() if count > 1]
