"""Read the value that stands at a position in any kind of text, and judge whether the value is a secret."""

import re
from collections.abc import Iterator

from segue.conversation.secret_shapes import Span
from segue.conversation.secret_values import ODD, SAMPLE, compiled, is_code, is_secret

Extent = tuple[int, int]  # start, end

QUOTE = r"""\\{0,7}["'`]"""  # any quote, escaped up to three times

_QUOTED = (
    r"[bfr@]?"  # a string's prefix in Python, C# or Objective-C
    r"""(\\{0,7})(["'`])(?:\2\2)?"""  # the quote's escapes (group 1) and the quote (group 2), perhaps tripled
    r"(?P<value>(?:(?!(?<!\\)\1\2)[^\n])*+)"  # up to the same quote with the same escapes, or the line's end
    r"(?P<closed>\1\2)?"
)
_NEXT_SETTING = r"[,;&][\w-]{1,40}[=:]|</|\]\]>|&quot;"  # as in ";user=", or what closes a value in XML
_BARE = rf"""(?P<value>(?:(?!{_NEXT_SETTING})[^\s"'`])++)"""
_PUNCTUATION = ",;.:)]}\\"  # after a bare value, these belong to the surrounding text
# In `input("Password: ") + f("x")`, what seems to be quoted is the code between two strings.
_CODE_BETWEEN_STRINGS = (
    r"[,;)\]}+%.].*(?:\s|[(+,.]$)"  # starts with an operator, and continues as code
    r"|\s"  # starts with a space
    r"|[,;)\]}\\]+$"  # is only closing punctuation
)

_COOKIE = r"""([\w.-]{1,80})=([^\s;"'`\\]*)"""  # a name and a value
_COOKIE_HEADER = rf"(?:{QUOTE})?{_COOKIE}(?:; ?{_COOKIE})*"
_COOKIE_ATTRIBUTES = ("path", "domain", "expires")


def secret_at(text: str, position: int, need: int, name: str = "", *, bare_is_literal: bool = True) -> Extent | None:
    """Return the extent of the quoted or bare value at `position`, if that value is a secret.

    `bare_is_literal` says that an unquoted word is a value here, as in a shell, rather than a variable.
    """
    sample_end = position + SAMPLE
    quoted = compiled(_QUOTED).match(text, position, sample_end)
    if not quoted:
        return _bare_secret_at(text, position, need, name, bare_is_literal)
    if not quoted["closed"] and quoted.end() != sample_end:
        # This is a string that was cut off, or the quote that ends a string.
        return _bare_secret_at(text, quoted.start("value"), need, name, is_literal=False)

    value = quoted["value"]
    if compiled(_CODE_BETWEEN_STRINGS).match(value) or not is_secret(value, need, name):
        return None
    return _whole_extent(quoted, value)


def cookie_header_end(text: str, position: int) -> int | None:
    """Return where the list of cookies that starts at `position` ends, or None if there is no such list."""
    header = compiled(_COOKIE_HEADER).match(text, position)
    return header.end() if header else None


def secret_cookies(text: str, position: int) -> Iterator[Span]:
    """Find the secret values in the list of cookies that starts at `position`."""
    end = cookie_header_end(text, position)
    if end is None:
        return
    for cookie in compiled(_COOKIE).finditer(text, position, end):
        name, value = cookie.groups()
        sample = value[:SAMPLE]
        if name.lower() not in _COOKIE_ATTRIBUTES and is_secret(sample, ODD) and not is_code(sample):
            yield cookie.end() - len(value), cookie.end(), "cookie"


def _bare_secret_at(text: str, position: int, need: int, name: str, is_literal: bool) -> Extent | None:
    bare = compiled(_BARE).match(text, position, position + SAMPLE)
    if not bare or "-..." in bare["value"]:  # `sk-...` is an example
        return None
    value = bare["value"].rstrip(_PUNCTUATION)
    if not is_literal:
        if is_code(value):
            return None
        need = max(need, ODD)
    return _whole_extent(bare, value) if is_secret(value, need, name) else None


def _whole_extent(sample: re.Match[str], value: str) -> Extent:
    """Return a value's extent. If the value filled the sample that it was judged by, find its real end."""
    if sample.end() == sample.pos + SAMPLE:
        whole = sample.re.match(sample.string, sample.pos)
        if whole:
            value = whole["value"].rstrip("\\")
    start = sample.start("value")
    return start, start + len(value)
