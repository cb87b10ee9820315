"""Edit JSON, comments allowed, as text: all that is not added or removed stays byte for byte."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

# Only the tokens that carry meaning are captured.
TOKEN = re.compile(
    r"""
      \s+                       # white space
    | //[^\n]*                  # a line comment
    | /\*.*?\*/                 # a block comment
    | (
          "(?:[^"\\]|\\.)*+"    # a string
        | [^\s"{}\[\]:,/]+      # a number, true, false or null
        | .                     # punctuation
      )
    """,
    re.DOTALL | re.VERBOSE,
)
CLOSERS = {"{": "}", "[": "]"}

Token = re.Match[str]


class Node(NamedTuple):
    """A value and its place in the text.

    `start` is where its key begins, or the value itself in a list. The value runs from `opening` to `end`.
    `comma` is where the comma after it is, if it has one.
    """

    key: str | None
    start: int
    opening: int
    end: int
    value: Any
    children: "list[Node]"
    comma: int | None = None

    def child(self, key: str) -> "Node | None":
        """Return the member with this key. If the key is repeated, the last counts, as in JavaScript."""
        members: list[Node] = [child for child in self.children if child.key == key]
        return members[-1] if members else None


def parse(text: str) -> Node:
    """Parse a whole document. Raises ValueError, naming the line, if it is not valid."""
    tokens = (token for token in TOKEN.finditer(text) if token[1])
    try:
        root = _parse_value(_next_token(tokens), tokens)
        extra = next(tokens, None)
        if extra:
            raise _UnexpectedToken(extra)
    except _UnexpectedToken as error:
        position = error.token.start() if error.token else len(text)
        line = text.count("\n", 0, position) + 1
        raise ValueError(f"it is not valid JSON at line {line}") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    return root


def add(text: str, parent: Node, key: str | None, value: object) -> str:
    """Return the text with a member, or with no key an item, at the end of `parent`, in the file's own indentation."""
    newline = "\r\n" if "\r\n" in text else "\n"
    step = _indentation_step(text)
    outer_indentation = _indentation_at(text, parent.opening)

    member = json.dumps(value, indent=step, ensure_ascii=False)
    if key is not None:
        member = f"{json.dumps(key)}: {member}"
    member = f"\n{member}".replace("\n", newline + outer_indentation + step)

    # The member goes after any last comment, which belongs to what stands before it.
    before = text[: parent.end - 1].rstrip()
    after = text[len(before) :]

    if not parent.children:
        closes_on_own_line = "\n" in text[len(before) : parent.end]
        line_break = "" if closes_on_own_line else newline + outer_indentation
        return before + member + line_break + after

    last = parent.children[-1]
    if last.comma is not None:  # the file uses trailing commas
        return before + member + "," + after
    return before[: last.end] + "," + before[last.end :] + member + after


def remove(text: str, parent: Node, node: Node) -> str:
    """Return the text without `node`, a child of `parent`. This is the reverse of `add`."""
    before = text[: node.start].rstrip()
    after = text[node.end :]
    if node.comma is not None:
        after = text[node.end : node.comma] + text[node.comma + 1 :]
    elif len(parent.children) > 1:  # the last child takes the comma before it along
        comma = parent.children[-2].comma or 0
        before = before[:comma] + before[comma + 1 :]

    *_, last_token = (token[0] for token in TOKEN.finditer(before))
    leaves_nothing = len(parent.children) == 1 and last_token in CLOSERS and after.lstrip()[:1] in CLOSERS.values()
    if leaves_nothing:
        return before + after.lstrip()

    ends_in_comment = last_token.startswith("//")
    if ends_in_comment and not after.startswith(("\n", "\r")):
        return before + "\n" + after
    return before + after


def replace(text: str, node: Node, value: object) -> str:
    """Return the text with another value in the place of `node`'s."""
    return text[: node.opening] + json.dumps(value, ensure_ascii=False) + text[node.end :]


class _UnexpectedToken(Exception):
    """The parser met a token that does not belong there, or with no token, the end of the text."""

    def __init__(self, token: Token | None) -> None:
        self.token = token


def _next_token(tokens: Iterator[Token]) -> Token:
    token = next(tokens, None)
    if token is None:
        raise _UnexpectedToken(None)
    return token


def _parse_scalar(token: Token) -> Any:
    try:
        return json.loads(token[0], strict=False)
    except ValueError:
        raise _UnexpectedToken(token) from None


def _parse_value(first: Token, tokens: Iterator[Token]) -> Node:
    """Parse the value that begins with the token `first`."""
    start = first.start()
    if first[0] not in CLOSERS:
        return Node(key=None, start=start, opening=start, end=first.end(), value=_parse_scalar(first), children=[])

    is_list = first[0] == "["
    closer = CLOSERS[first[0]]
    children = []
    token = _next_token(tokens)
    while token[0] != closer:
        child = _parse_value(token, tokens) if is_list else _parse_member(token, tokens)
        token = _next_token(tokens)
        if token[0] == ",":
            child = child._replace(comma=token.start())
            token = _next_token(tokens)
        elif token[0] != closer:
            raise _UnexpectedToken(token)
        children.append(child)

    value = [child.value for child in children] if is_list else {child.key: child.value for child in children}
    return Node(key=None, start=start, opening=start, end=token.end(), value=value, children=children)


def _parse_member(key_token: Token, tokens: Iterator[Token]) -> Node:
    """Parse an object's `"key": value`."""
    if not key_token[0].startswith('"') or _next_token(tokens)[0] != ":":
        raise _UnexpectedToken(key_token)
    first = _next_token(tokens)
    key = _parse_scalar(key_token)
    return _parse_value(first, tokens)._replace(key=key, start=key_token.start())


def _indentation_step(text: str) -> str:
    """Return the indentation of the first indented line, or two spaces."""
    indented_line = re.search(r"\n([ \t]+)\S", text)
    return indented_line[1] if indented_line else "  "


def _indentation_at(text: str, position: int) -> str:
    line_start = text.rfind("\n", 0, position) + 1
    line = text[line_start:position]
    return line[: len(line) - len(line.lstrip())]
