"""Replace the secrets in text with `<REDACTED:kind>`, in linear time.

The rules are in the `secret_*` modules and `personal`. Each rule yields spans, and `Redactor` replaces them.
Listing and searching load this module, so it keeps to the standard library and compiles nothing until it must.
"""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping

from segue.conversation.personal import emails, homes
from segue.conversation.private import KIND, Withholder
from segue.conversation.secret_commands import command_flags, idioms, sql_passwords
from segue.conversation.secret_settings import named_values
from segue.conversation.secret_shapes import Span, private_keys, tokens
from segue.conversation.secret_urls import database_addresses, urls
from segue.conversation.secret_values import HIDDEN, ODD, RANDOM, SAMPLE, classify, compiled, is_secret

_VARIABLE_HINTS = ("TOKEN", "SECRET", "KEY", "PASS", "_PWD", "_PAT", "CREDENTIAL", "AUTH")
_MIN_VARIABLE_LENGTH = 8
_MIN_PLAIN_VARIABLE_LENGTH = 12
_ESCAPE_CHARACTER = r"(?:\x1b|\\{1,4}(?:u001[bB]|x1[bB]|033|e))"  # itself, or as code and JSON spell it
_COLOUR = _ESCAPE_CHARACTER + r"\[[\d;]{0,40}[mK]"
_COLOUR_TAIL = r"\[[\d;]*+[mK]"  # much quicker to look for than a whole colour code
# A table that turns each character of a word into "w", and every other character into a space.
_OUTLINE = bytes(ord("w" if chr(byte).isalnum() or chr(byte) in "_.-" else " ") for byte in range(256))
_HEADERS = {"authz": "Authorization: ", "cookie": "Cookie: "}  # only part of their value is secret
# An escaped line break becomes \v: that ends a word as a real line break does, but does not end a quoted string.
_UNESCAPED = {"\\n": "\v\v", "\\r": "\v\v", "\\t": "\t\t", "\\/": "//"}
_PASSES = 4


class Redactor:
    """Hides secrets and private text, and counts them by kind in `found`.

    The values of secret-looking variables in `environ` are hidden wherever they appear, under the variable's name.
    With `personal`, email addresses are hidden too, and home folders become `~`.
    """

    def __init__(self, environ: Mapping[str, str] | None = None, *, personal: bool = False) -> None:
        self.found: Counter[str] = Counter()
        self._personal = personal
        self._private = Withholder()
        self._variables = _suspect_variables(environ or {})

    def text(self, text: str) -> str:
        """Return `text` without its secrets. Redacting the result again changes nothing."""
        count_before = self._private.count
        text = self._private.text(text)  # first, since a secret's span could take a private mark with it
        if self._private.count > count_before:
            self.found[KIND] += self._private.count - count_before
        # Hiding one secret can expose the edge of another secret that was joined to it.
        for _ in range(_PASSES):
            spans = list(self._find(text))
            if not spans:
                break
            text = self._replace(text, spans)
        return text

    def value(self, name: str, text: str) -> str:
        """Redact `text` that is stored under the key `name`. The name may itself show the text to be a secret."""
        text = self.text(text)
        suggested = classify(name)
        if not suggested:
            return text
        kind, need = suggested
        if header := _HEADERS.get(kind):
            return self.text(header + text).removeprefix(header)
        if is_secret(text[:SAMPLE], need, name):
            return self._replace(text, [(0, len(text), kind)])
        return text

    def arguments(self, arguments: list[str]) -> list[str]:
        """Redact a command's arguments. A flag may show that the next argument is a secret."""
        arguments = [self.text(argument) for argument in arguments]
        remaining = deque(sorted(self._find(" ".join(arguments))))
        redacted = []
        offset = 0  # of the argument in the joined command
        for argument in arguments:
            spans = []
            while remaining and _start_of(remaining[0]) < offset + len(argument):
                start, _, kind = remaining.popleft()
                spans.append((max(start - offset, 0), len(argument), kind))  # a secret runs to its argument's end
            redacted.append(self._replace(argument, spans))
            offset += len(argument) + 1
        return redacted

    def _find(self, text: str) -> Iterator[Span]:
        """Find the secrets in text that may have placeholders and colour codes in it."""
        if "<REDACTED:" in text:
            text = compiled(r"<REDACTED:\w+>").sub(lambda mark: HIDDEN * len(mark[0]), text)
        if codes := _colour_codes(text):
            # A colour code may fall in the middle of a secret, or may be all that separates a secret from a word.
            # So the text is scanned twice: without the codes, and with each code as a break.
            colour = compiled(_COLOUR)
            yield from _with_gaps_restored(self._scan(colour.sub("", text)), codes)
            text = colour.sub(lambda code: "\v" * len(code[0]), text)
        yield from self._scan(text)

    def _scan(self, escaped: str) -> Iterator[Span]:
        """Run every rule. All views of the text have the same length, so a position means the same in each."""
        text = escaped
        if "\\" in text:
            text = compiled(r"\\[nrt/]").sub(lambda escape: _UNESCAPED[escape[0]], text)
        lowered = text.encode("ascii", "replace").lower()
        outline = lowered.translate(_OUTLINE) + b" "  # shows where the words are
        yield from self._variable_values(escaped)
        yield from private_keys(text)
        yield from tokens(text, outline)
        yield from urls(text)
        yield from database_addresses(text)
        yield from named_values(text, lowered, outline)
        yield from command_flags(text)
        yield from idioms(text, lowered)
        yield from sql_passwords(text, lowered)
        if self._personal:
            yield from emails(text)
            yield from homes(text, escaped)

    def _variable_values(self, text: str) -> Iterator[Span]:
        """Find the values of the environment's secret variables."""
        for value, name in self._variables.items():
            if value not in text or not _is_secret_variable(name, value):
                continue
            kind = name if name.isascii() and name.isidentifier() else "secret"
            end = 0
            while (start := text.find(value, end)) >= 0:
                end = start + len(value)
                yield start, end, kind

    def _replace(self, text: str, spans: list[Span]) -> str:
        """Put a placeholder in each span.

        Overlapping spans share one placeholder. It is named by the span that starts first, or else by the earlier rule.
        """
        pieces = []
        position = 0
        for start, end, kind in sorted(spans, key=_start_of):
            if start >= position:
                placeholder = "~" if kind == "home" else f"<REDACTED:{kind}>"
                pieces += [text[position:start], placeholder]
                self.found[kind] += 1
            position = max(position, end)
        pieces.append(text[position:])
        return "".join(pieces)


def _start_of(span: Span) -> int:
    return span[0]


def _suspect_variables(environ: Mapping[str, str]) -> dict[str, str]:
    """Return the names of the variables that may hold a secret, by each way that their value may be written."""
    names = {}
    for name, value in environ.items():
        if len(value) >= _MIN_VARIABLE_LENGTH and any(hint in name.upper() for hint in _VARIABLE_HINTS):
            as_in_json = value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
            names[value] = name
            names[as_in_json] = name
    return names


def _is_secret_variable(name: str, value: str) -> bool:
    """Say whether to hide a variable's value everywhere."""
    _, need = classify(name.upper()) or ("", RANDOM)
    if len(value) < _MIN_PLAIN_VARIABLE_LENGTH:
        need = max(need, ODD)  # hiding a short plain word, such as `postgres`, would take ordinary text with it
    return is_secret(value, need, name)


def _colour_codes(text: str) -> list[tuple[int, int]]:
    """Return the start and end of each terminal colour code."""
    may_have_codes = "\x1b" in text or ("\\" in text and compiled(_COLOUR_TAIL).search(text))
    if not may_have_codes:
        return []
    return [code.span() for code in compiled(_COLOUR).finditer(text)]


def _with_gaps_restored(spans: Iterable[Span], gaps: list[tuple[int, int]]) -> Iterator[Span]:
    """Take spans that were found with `gaps` cut out of the text, and move them to their places in the whole text."""
    from bisect import bisect_left, bisect_right  # few texts have colours, so start-up does not pay for this

    cuts = []  # where each gap was, in the shorter text
    removed = [0]  # how many characters the first n gaps held
    for start, end in gaps:
        cuts.append(start - removed[-1])
        removed.append(removed[-1] + end - start)
    for start, end, kind in spans:
        start += removed[bisect_right(cuts, start)]
        end += removed[bisect_left(cuts, end)]
        yield start, end, kind
