"""Replace the secrets in text with `<REDACTED:kind>`, in linear time.

Listing and searching load this module, so it keeps to the standard library and compiles nothing until it must.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from segue.conversation.personal import emails, homes
from segue.conversation.private import KIND, Withholder
from segue.conversation.secret_settings import command_flags, named_values, sql_passwords, urls
from segue.conversation.secret_shapes import Span, private_keys, tokens
from segue.conversation.secret_values import HIDDEN, ODD, RANDOM, classify, compiled, is_secret

_VARIABLE_HINTS = ("TOKEN", "SECRET", "KEY", "PASS", "_PWD", "_PAT", "CREDENTIAL", "AUTH")
_COLOUR = r"(?:\x1b|\\{1,4}(?:u001[bB]|x1[bB]|033|e))\[[\d;]{0,40}[mK]"
_OUTLINE = bytes(ord("w" if chr(byte).isalnum() or chr(byte) in "_.-" else " ") for byte in range(256))
_HEADERS = {"authz": "Authorization: ", "cookie": "Cookie: "}  # only part of their value is secret
# An escaped line break becomes \v: it ends a word as a real one does, but not a quoted string.
_UNESCAPED = {"\\n": "\v\v", "\\r": "\v\v", "\\t": "\t\t", "\\/": "//"}
_PASSES = 4


class Redactor:
    """Hides secrets and private text, and counts them by kind in `found`.

    The values of secret-looking variables in `environ` are hidden wherever they appear, under the variable's name.
    With `personal`, so are email addresses, and home folders become `~`.
    """

    def __init__(self, environ: Mapping[str, str] | None = None, *, personal: bool = False) -> None:
        self.found: Counter[str] = Counter()
        self._personal = personal
        self._private = Withholder()
        self._variables = {
            spelling: name
            for name, value in (environ or {}).items()
            if len(value) >= 8 and any(hint in name.upper() for hint in _VARIABLE_HINTS)
            for spelling in (value, value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n"))
        }

    def text(self, text: str) -> str:
        """`text` without its secrets. Redacting the result again changes nothing."""
        before = self._private.count
        text = self._private.text(text)  # first, since a secret's span could take a mark with it
        if self._private.count > before:
            self.found[KIND] += self._private.count - before
        # Hiding one secret can expose the edge of another that was joined to it.
        for _ in range(_PASSES):
            if not (spans := list(self._find(text))):
                break
            text = self._replace(text, spans)
        return text

    def value(self, name: str, text: str) -> str:
        """Redact `text` that is kept under the key `name`, which may itself show it to be a secret."""
        text = self.text(text)
        if suggests := classify(name):
            kind, need = suggests
            if header := _HEADERS.get(kind):
                return self.text(header + text).removeprefix(header)
            if is_secret(text[:256], need, name):
                return self._replace(text, [(0, len(text), kind)])
        return text

    def arguments(self, arguments: list[str]) -> list[str]:
        """Redact a command's arguments, where one may be the flag that shows the next to be a secret."""
        arguments = [self.text(argument) for argument in arguments]
        spans = sorted(self._find(" ".join(arguments)), reverse=True)
        redacted, offset = [], 0
        for argument in arguments:
            own = []
            while spans and spans[-1][0] < offset + len(argument):
                start, _, kind = spans.pop()
                own.append((max(start - offset, 0), len(argument), kind))
            redacted.append(self._replace(argument, own))
            offset += len(argument) + 1
        return redacted

    def _find(self, text: str) -> Iterator[Span]:
        if "<REDACTED:" in text:
            text = compiled(r"<REDACTED:\w+>").sub(lambda mark: HIDDEN * len(mark[0]), text)
        coloured = "\x1b" in text or ("\\" in text and compiled(r"\[[\d;]*+[mK]").search(text))
        if coloured and (codes := [code.span() for code in compiled(_COLOUR).finditer(text)]):
            # A colour code may be all that sets a secret apart, or may fall in the middle of one.
            yield from _around(codes, self._scan(compiled(_COLOUR).sub("", text)))
            text = compiled(_COLOUR).sub(lambda code: "\v" * len(code[0]), text)
        yield from self._scan(text)

    def _scan(self, escaped: str) -> Iterator[Span]:
        """Run every rule. All the views of the text have one length, so a position holds in each."""
        text = escaped
        if "\\" in text:
            text = compiled(r"\\[nrt/]").sub(lambda escape: _UNESCAPED[escape[0]], text)
        lowered = text.encode("ascii", "replace").lower()
        outline = lowered.translate(_OUTLINE) + b" "  # where the words are
        yield from self._literals(escaped)
        yield from private_keys(text)
        yield from tokens(text, outline)
        yield from urls(text)
        yield from named_values(text, lowered, outline)
        yield from command_flags(text)
        yield from sql_passwords(text, lowered)
        if self._personal:
            yield from emails(text)
            yield from homes(text, escaped)

    def _literals(self, text: str) -> Iterator[Span]:
        for value, name in self._variables.items():
            if value in text and _is_secret_variable(name, value):
                kind, end = name if name.isascii() and name.isidentifier() else "secret", 0
                while (start := text.find(value, end)) >= 0:
                    end = start + len(value)
                    yield start, end, kind

    def _replace(self, text: str, spans: list[Span]) -> str:
        """Overlapping spans become one, named by whichever starts first, and then by the earlier rule."""
        pieces, done = [], 0
        for start, end, kind in sorted(spans, key=lambda span: span[0]):
            if start >= done:
                pieces += [text[done:start], "~" if kind == "home" else f"<REDACTED:{kind}>"]
                self.found[kind] += 1
            done = max(done, end)
        return "".join([*pieces, text[done:]])


def _is_secret_variable(name: str, value: str) -> bool:
    """A value is hidden everywhere, so a short plain word such as `postgres` would take ordinary text with it."""
    _, need = classify(name.upper()) or ("", RANDOM)
    return is_secret(value, ODD if len(value) < 12 and need < ODD else need, name)


def _around(gaps: list[tuple[int, int]], spans: Iterable[Span]) -> Iterator[Span]:
    """Move spans that were found with `gaps` cut out of the text to where they lie in the whole."""
    from bisect import bisect_left, bisect_right  # few texts have colours, so start-up does not pay for this

    places, shifts = [], [0]
    for start, end in gaps:
        places.append(start - shifts[-1])
        shifts.append(shifts[-1] + end - start)
    for start, end, kind in spans:
        yield start + shifts[bisect_right(places, start)], end + shifts[bisect_left(places, end)], kind
