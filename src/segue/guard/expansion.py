"""Expand a shell's words as far as that can be done without running anything."""

import os
import re

from segue.guard.command import MADE_BY_MKTEMP, PATHS, UNKNOWN, Scope
from segue.guard.syntax import Node

VARIABLE = r"(?P<space>\s*)\$\{?(?P<name>\w+)(?::?-(?P<default>[\w./-]+)|:?[-?].*)?\}?"
BRACE_LIST = r"\{([^{}\s,]*,[^{}\s]*)\}"
MAX_BRACE_SEARCH = 1000
LISTS_FILES = r"--name-only|ls-files"


def expand_and_split(node: Node, scope: Scope) -> list[str]:
    """Return the arguments that a node gives. The value of an unquoted variable is split at its spaces."""
    words = expand(node, scope)
    if node.type == "word":
        return [word.lstrip("\n") for word in words]
    content = node.named_children[0] if node.type == "command_name" and node.named_children else node
    if content.type.endswith("expansion"):
        return [piece for word in words for piece in word.split()]
    return words


def expand(node: Node, scope: Scope) -> list[str]:
    """Return the words that a node stands for: one, unless it has a list in braces."""
    scope.budget.spend(node.end - node.start)
    if node.type == "command_name" and len(node.children) == 1:
        return expand(node.children[0], scope)
    if node.type in ("command_name", "string"):
        return [_joined(node, scope)]
    if node.type == "concatenation":
        return _brace_expanded(_joined(node, scope), scope)
    return [_single_word(node, scope)]


def _joined(node: Node, scope: Scope) -> str:
    """Expand the pieces of one word, and put them together."""
    pieces = []
    position = node.start
    for child in node.children:
        pieces.append(child.text_since(position))  # the grammar leaves line ends out of a string's children
        position = child.end
        if child.type == '"':
            pieces.append(child.text()[:-1])  # white space before a closing quote is parsed as part of the quote
        else:
            pieces += expand(child, scope)
    return "".join(pieces)


def _single_word(node: Node, scope: Scope) -> str:
    source = node.text()
    if node.type in ("simple_expansion", "expansion"):
        return _variable_value(source, scope)
    if node.type == "command_substitution":
        return _command_output(source, scope)
    if node.type == "raw_string":
        return source[1:-1]
    if node.type == "ansi_c_string":
        return source[2:-1].replace("\\n", "\n")
    if node.type == "string_content":
        return re.sub(r'\\([$`"\\])', r"\1", source)

    word = re.sub(r"(?s)\\(.)", r"\1", source) if "\\" in source else source
    return os.path.expanduser(word) if source.startswith("~") else word


def _variable_value(source: str, scope: Scope) -> str:
    """Expand `$NAME`, `${NAME}`, `${NAME:-default}` or `${NAME:?}`. Any other form is unknown."""
    variable = re.fullmatch(VARIABLE, source)
    if not variable:
        return UNKNOWN
    value = scope.lookup(variable["name"])
    if value == UNKNOWN and variable["default"]:
        value = variable["default"]
    scope.budget.spend(len(value))  # `a=$a$a` doubles a value at each step
    return variable["space"] + value


def _command_output(source: str, scope: Scope) -> str:
    """Guess the output of `$(...)`, for the few commands whose output matters to the rules."""
    if re.search(LISTS_FILES, source):
        return PATHS
    program = source.strip("$()` ").split()[:1]
    if program == ["mktemp"]:
        return f"/tmp/{MADE_BY_MKTEMP}"
    if program == ["pwd"]:
        scope.budget.spend(len(scope.cwd))
        return scope.cwd
    return UNKNOWN


def _brace_expanded(word: str, scope: Scope) -> list[str]:
    """Expand the first list in braces, as in `{dist,build}/cache`."""
    braces = re.search(BRACE_LIST, word[:MAX_BRACE_SEARCH])
    if not braces:
        return [word]
    items = braces[1].split(",")
    scope.budget.spend(len(items) * len(word))
    return [word[: braces.start()] + item + word[braces.end() :] for item in items]
