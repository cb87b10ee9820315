"""The ways in which code, settings files and commands join a name to its value.

As in `secret_settings`, `\v` stands for an escaped line break. Every repeat has a limit, so matching takes linear time.
"""

from collections.abc import Iterator
from typing import NamedTuple

from segue.conversation.secret_literals import QUOTE
from segue.conversation.secret_values import ANY, ODD, RANDOM, compiled

_LOOK_AHEAD = 48  # enough for what closes a name, and the spaces after it


class _Binding(NamedTuple):
    """Syntax that joins a name to its value. `pattern` is tried only if one of `leads` follows the name."""

    leads: tuple[str, ...]
    pattern: str
    need: int


_CLOSE = rf"(?:{QUOTE})?\]?\*{{0,2}}"  # what may close a name: a quote, a bracket, or Markdown's stars
_LINE_ENDS = ("\n", "\r", "\v")
_NEXT_LINE = (
    r"(?:\\{0,7}[\r\n\v]){1,4}+"  # a line break, however often it was escaped
    r"(?: {0,8}\d{1,8}[→\t])?+"  # perhaps a line number
    r"[+-]?+"  # perhaps the sign of a line in a patch
    r"[ \t]{0,40}+"
)
_ASSIGN = rf"{_CLOSE} ?[:=] ?"
_BETWEEN_FIELDS = rf",?(?:{_NEXT_LINE}| ?)"
_FIELD_SIGN = rf"(?:{QUOTE})? {{0,20}}[:=] ?"
_DESCRIBING_FIELD = (
    rf"(?:{QUOTE})?(?i:type|description|sensitive|secure|required|nullable|arn|version){_FIELD_SIGN}"
    rf"""(?:{QUOTE}[^"'\n\v]{{0,200}}+["']|\w{{1,20}}+)"""
)
_VALUE_FIELD = rf"(?:{QUOTE})?(?:Parameter|android:)?(?i:value|default){_FIELD_SIGN}"

_BINDINGS = (
    # name: str = "value"
    _Binding(leads=(":",), pattern=rf": ?[\w\[\]|.&<> ]{{1,40}} = (?=b?{QUOTE})", need=ANY),
    # name string = "value", name[32] = "value"
    _Binding(leads=("string =", "["), pattern=rf"(?: {{1,20}}string|\[\d{{0,6}}\]) ?= ?(?={QUOTE})", need=ANY),
    # name As String = "value", SET PASSWORD FOR user = 'value'
    _Binding(leads=("As ", "FOR "), pattern=rf" (?:As String|FOR \S{{1,80}}) = (?={QUOTE})", need=ANY),
    # secret put NAME <<< value
    _Binding(leads=("<<<",), pattern=" <<< ?", need=ODD),
    # name <- "value"
    _Binding(leads=("<-",), pattern=rf" ?<- ?(?={QUOTE})", need=ANY),
    # ${NAME:-value}
    _Binding(leads=(":-",), pattern=r":-(?=[^\s}]{1,80}\})", need=ODD),
    # name == "value"
    _Binding(leads=("==", "!="), pattern=rf"{_CLOSE} ?[=!]==? ?(?={QUOTE})", need=ODD),
    # name = value, name: value, name => value, name := value, name ?= value
    _Binding(
        leads=(":", "=", "?=", "："),
        pattern=rf"{_CLOSE}[ \t]{{0,40}}(?:=>|[:?]?=(?!=)|:(?![:?])|：)(?:\*\* )?[ \t]{{0,40}}",
        need=ANY,
    ),
    # name = SecretStr("value"), name := []byte("value")
    _Binding(leads=(":", "="), pattern=rf"{_CLOSE} ?(?::=|[:=]) ?[\w.:\[\]]{{1,40}}\((?={QUOTE})", need=RANDOM),
    # The value on the next line, after YAML's | or >, or after three quotes
    _Binding(leads=(":", "="), pattern=rf"{_ASSIGN}(?:[|>][+-]?|(?:{QUOTE}){{3}}){_NEXT_LINE}", need=ODD),
    # A quoted value on the next line, perhaps after a bracket
    _Binding(
        leads=(":", "="),
        pattern=rf"{_ASSIGN}\(?{_NEXT_LINE}(?={QUOTE}[^\s:]{{1,400}}+(?!:))",
        need=ODD,
    ),
    # A bare value alone on the next line
    _Binding(leads=(":",), pattern=rf":{_NEXT_LINE}(?=[\w+/=-]{{16,400}}+(?:[\\\r\n\v\"]|$))", need=RANDOM),
    # {"name": "NAME", "value": "value"}, <add key="name" value="value"/>, variable "name" { default = "value" }
    _Binding(
        leads=(",", ":", "{", "value=", "android:value=", *_LINE_ENDS),
        pattern=rf"{_CLOSE}:?(?: ?\{{)?(?:{_BETWEEN_FIELDS}{_DESCRIBING_FIELD}){{0,4}}{_BETWEEN_FIELDS}{_VALUE_FIELD}",
        need=ANY,
    ),
    # secret set NAME --body value
    _Binding(
        leads=("--", "-b "),
        pattern=rf"{_CLOSE}(?: --[a-z-]{{1,20}}(?: [^\s-]\S{{0,80}}+)?){{0,3}}? (?:--value|--body|-b)[ =]",
        need=ANY,
    ),
    # getenv("NAME", "value"), getenv("NAME") or "value"
    _Binding(leads=(",", ")", "||", "??"), pattern=rf"{_CLOSE}\)?(?:, ?| or | \|\| | \?\? )(?={QUOTE})", need=ODD),
    # setName("value")
    _Binding(leads=("(",), pattern=rf"\((?={QUOTE})", need=ODD),
    # <name>value</name>
    _Binding(leads=(">",), pattern=r">(?=[^<\s]{1,200}</)", need=ANY),
    # <string name="name">value</string>, <name><![CDATA[value]]></name>
    _Binding(leads=(">",), pattern=rf"{QUOTE}>(?=[^<\s]{{1,200}}</)|><!\[CDATA\[", need=ODD),
    # <key>name</key><string>value</string>
    _Binding(leads=("</",), pattern=rf"</(?:key|name)>(?:{_NEXT_LINE}| ?)<(?:string|value)>(?!<)", need=ODD),
    # | name | value |
    _Binding(leads=("| ",), pattern=rf"{_CLOSE} {{0,40}}\| {{1,40}}", need=RANDOM),
    # name=value in a URL that was encoded, "name":"value" in HTML
    _Binding(leads=("%3D", "&quot;"), pattern=r"%3D|&quot;: ?&quot;", need=ODD),
)


def bound_values(text: str, name_end: int) -> Iterator[tuple[int, int]]:
    """For each syntax that fits after a name, yield where the value starts and how odd the value must be."""
    following = text[name_end : name_end + _LOOK_AHEAD].lstrip("\\\"'`]* \t")
    for leads, pattern, need in _BINDINGS:
        if not following.startswith(leads):
            continue
        match = compiled(pattern).match(text, name_end)
        if match:
            yield match.end(), need
