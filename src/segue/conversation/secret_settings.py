"""Find secrets that a name gives away, as in `password: ...`, `--token ...` or an HTTP header.

Throughout, `\v` stands for an escaped line break. `Redactor` makes that replacement, and builds the lowered and
outline views of the text.
"""

from collections.abc import Iterator

from segue.conversation.secret_literals import QUOTE, Extent, cookie_header_end, secret_at, secret_cookies
from segue.conversation.secret_shapes import Span
from segue.conversation.secret_syntax import bound_values
from segue.conversation.secret_values import ANY, ODD, PASSWORD_DIRECTIVES, RANDOM, classify, compiled

# Only a name that contains one of these is looked at.
_HINTS = b"key pass pw psk secret token auth credential cookie bearer _pat sig= -signature=".split()
_QUERY_KEYS = ("key", "sig", "X-Amz-Signature", "X-Goog-Signature")  # these are secrets only in a URL's query
_KEY_OWNERS = ("api ", "access ", "secret ", "license ")  # in prose, as in "API key: ..."
_LONGEST_NAME = 80
_LOOK_BEHIND = 8  # enough for a short word, or for a question mark, a space and an escaped quote
_LONGEST_INDENT = 40
_SHORTEST_SPACED_VALUE = 6
_LONGEST_PLAIN_WORD = 16
_BASIC_SAMPLE = 40
_SPACED_LEADS = (" is: ", " is ", " ", "\t")

# In NAME=word, the word is code if it ends an argument, or starts a call or an index.
_ARGUMENT_OR_CALL = r"""[\w.]{1,80}(?:[,)](?:\s|$)|[(\[](?:\\*["')]|[\w.]{1,80}[,)\]]))"""
_ALONE_ON_LINE = (
    r"(?:[a-z][a-z-]{3,40}"  # a lower-case word
    r"|\d{4,40}"  # a number
    r"|[^\s(\[{]{0,40}\d[^\s.,;]{0,40})"  # or anything with a digit in it,
    r"\\*(?:[\r\n\v]|$)"  # and then the line's end
)
_AUTH_SCHEME = rf"(?i)(?:{QUOTE})?(?:basic|bearer|token|apikey|bot|negotiate|ntlm) +"
_NOT_A_PLAIN_WORD = r"\w[a-z\d]*[A-Z\d]"  # a capital or a digit after the first character


def named_values(text: str, lowered: bytes, outline: bytes) -> Iterator[Span]:
    """Find the values that follow a name which suggests a secret, in any language or format."""
    covered_to = 0
    for name_start, name_end in sorted(_hinted_names(lowered, outline)):
        if name_start < covered_to:
            continue
        suggested = _suggestion(text, name_start, name_end)
        if not suggested:
            continue
        kind, name_need = suggested
        name = text[name_start:name_end]

        for value_start, syntax_need in _possible_values(text, name_end, name, kind):
            header_end = cookie_header_end(text, value_start) if kind == "cookie" else None
            if header_end:
                covered_to = header_end
                yield from secret_cookies(text, value_start)
                break

            if kind == "authz":
                extent = _authorization(text, value_start)
            else:
                need = max(name_need, syntax_need)
                bare_is_literal = _takes_bare_words(text, name_start, name_end, value_start)
                extent = secret_at(text, value_start, need, name, bare_is_literal=bare_is_literal)
            if extent:
                start, covered_to = extent
                yield start, covered_to, kind
                break


def _hinted_names(lowered: bytes, outline: bytes) -> set[Extent]:
    """Return the extent of every word that contains a hint."""
    names = set()
    for hint in _HINTS:
        end = 0
        while (position := lowered.find(hint, end)) >= 0:
            start = outline.rfind(b" ", 0, position) + 1
            end = outline.index(b" ", position)
            if end - start <= _LONGEST_NAME:
                names.add((start, end))
    return names


def _suggestion(text: str, name_start: int, name_end: int) -> tuple[str, int] | None:
    """If a name suggests a secret where it stands, return the kind of secret and how odd its value must be."""
    name = text[name_start:name_end]
    before = text[max(name_start - _LOOK_BEHIND, 0) : name_start]
    if name in _QUERY_KEYS and before.endswith(("?", "&")):
        return "secret", RANDOM
    if name.lower() == "key" and before.lower().endswith(_KEY_OWNERS):
        return "secret", RANDOM
    suggested = classify(name)
    if not suggested or name.endswith("."):
        return None

    is_ternary = before.replace("\\", "").endswith(('? "', "? '"))  # as in `hide ? "password" : "text"`
    is_test_result = name == "PASS" and before.endswith("--- ")
    is_other_call = text.startswith("(", name_end) and not _is_setter(name)  # as in `get_secret("db-2")`
    return None if is_ternary or is_test_result or is_other_call else suggested


def _is_setter(name: str) -> bool:
    """Say whether a function of this name is given the secret itself, as `setPassword` and `builder.apiKey` are."""
    method = name.rpartition(".")[2].lower().replace("_", "")
    return method.startswith(("set", "with")) or method in ("password", "apikey", "token")


def _possible_values(text: str, name_end: int, name: str, kind: str) -> list[tuple[int, int]]:
    """Return each place where a name's value may start, with how odd a value there must be."""
    values = list(bound_values(text, name_end))
    if not values and (spaced := _spaced_value(text, name_end, name, kind)):
        values.append(spaced)
    return values


def _spaced_value(text: str, name_end: int, name: str, kind: str) -> tuple[int, int] | None:
    """Find a value after a space, as in `--password value`, `Bearer value` or "the password is value"."""
    lead = next((lead for lead in _SPACED_LEADS if text.startswith(lead, name_end)), None)
    if not lead:
        return None
    value_start = name_end + len(lead)
    word, _, _ = text[value_start : value_start + _LONGEST_PLAIN_WORD].partition(" ")

    if name.startswith("-"):
        is_usage_text = word.isalpha() and word.isupper()  # as in `--password PASSWORD`
        if is_usage_text or word.startswith("-"):
            return None
        return value_start, ANY

    is_prose = len(word) < _LONGEST_PLAIN_WORD and word.strip(".,:;?()\n").isalpha()
    if is_prose or len(word) < _SHORTEST_SPACED_VALUE:
        return None
    is_clear_name = kind == "authz" or name.lower().endswith(("password", *PASSWORD_DIRECTIVES))
    return value_start, ODD if is_clear_name else RANDOM


def _takes_bare_words(text: str, name_start: int, name_end: int, value_start: int) -> bool:
    """Say whether an unquoted value here is a literal, as in a shell or YAML, rather than a variable."""
    name = text[name_start:name_end]
    between = text[name_end:value_start]
    if name.startswith("-") or between == ">":  # a flag, or an XML element
        return True
    if between == "=":
        if text.endswith(("?", "&"), 0, name_start):  # a query string
            return True
        if name.isupper() or text.endswith(";", 0, name_start):  # a shell variable, or a connection string
            return not compiled(_ARGUMENT_OR_CALL).match(text, value_start)
    if between in ("=", ": ") and _starts_line(text, name_start):  # a settings file
        return compiled(_ALONE_ON_LINE).match(text, value_start) is not None
    return False


def _starts_line(text: str, position: int) -> bool:
    """Say whether only indentation, a list's dash, a patch's sign or a line number comes before `position`."""
    before = text[max(position - _LONGEST_INDENT, 0) : position]
    _, _, line = before.replace("\v", "\n").rpartition("\n")
    return not line.strip(" \t+-→0123456789")


def _authorization(text: str, position: int) -> Extent | None:
    """Return the extent of the credentials in an Authorization header's value, after any scheme."""
    scheme = compiled(_AUTH_SCHEME).match(text, position)
    if scheme:
        position = scheme.end()
        # Short base64 can be all letters, so after Basic anything but a plain word counts.
        is_basic = "basic" in scheme.group().lower()
        if is_basic and compiled(_NOT_A_PLAIN_WORD).match(text, position, position + _BASIC_SAMPLE):
            return secret_at(text, position, ANY)
    return secret_at(text, position, ODD, bare_is_literal=False)
