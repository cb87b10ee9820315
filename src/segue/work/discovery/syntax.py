"""Tell comments, strings and code apart, in any language that Pygments knows."""

import re
import time
from collections.abc import Callable
from functools import cache
from typing import Any

from segue.work.discovery.sources import Source

MAX_SECONDS = 5
TOKENS_BETWEEN_TIME_CHECKS = 256
MARKDOWN = (".md", ".markdown", ".mdx")
CODE = ".py .pyi .js .jsx .ts .tsx .go .rs .java .kt .scala .swift .rb .php .c .cc .cpp .cs".split()
# Suffixes that are lexed as another language. Markdown's own lexer would take the comments in examples for real ones.
LEX_AS = {
    **dict.fromkeys((*MARKDOWN, ".vue", ".svelte"), ".html"),
    **dict.fromkeys((".mts", ".cts"), ".ts"),
}
GENERIC_COMMENT = re.compile(r"(?<!\S)(?:#|//) .*")

# A token's type and its parent types, such as ("Literal", "String", "Doc").
TokenKind = tuple[str, ...]


def comments(source: Source) -> list[str]:
    """Return each line's comment. In an unknown language, that is what follows a `#` or `//` that stands alone."""
    lines = _keep_tokens(source, lambda kind: "Comment" in kind and "Preproc" not in kind)
    if lines:
        return lines
    matches = (GENERIC_COMMENT.search(line) for line in source.lines)
    return [match[0] if match else "" for match in matches]


def code(source: Source) -> list[str]:
    """Return each line without its comments and strings. In an unknown language, return the whole lines."""
    lines = _keep_tokens(source, lambda kind: "Comment" not in kind and "String" not in kind)
    return lines or source.lines


def literals(source: Source) -> list[str]:
    """Return each line's strings and comments, without documentation, which is full of examples."""
    lines = _keep_tokens(source, lambda kind: ("Comment" in kind or "String" in kind) and "Doc" not in kind)
    return lines or source.lines


def _keep_tokens(source: Source, is_wanted: Callable[[TokenKind], bool]) -> list[str] | None:
    """Return the file's lines with only the wanted tokens in them.

    Return None if the language is unknown, or if lexing takes too long: unclosed comments can take quadratic time.
    """
    lexer_class = _lexer_class_of(source)
    if not lexer_class:
        return None
    deadline = time.thread_time() + MAX_SECONDS
    pieces = []
    tokens = lexer_class().get_tokens_unprocessed(f"{source.text}\n")
    for count, (_, kind, text) in enumerate(tokens):
        if count % TOKENS_BETWEEN_TIME_CHECKS == 0 and time.thread_time() > deadline:
            return None
        if is_wanted(tuple(kind)):
            pieces.append(text)
        else:
            pieces.append("\n" * text.count("\n"))

    # A lexer may drop or add a line, so pad or cut the result to the file's length.
    lines = "".join(pieces).split("\n")
    lines += [""] * (len(source.lines) - len(lines))
    return lines[: len(source.lines)]


def _lexer_class_of(source: Source) -> Any:
    if source.suffix in ("", ".txt"):  # Known by their whole name, as Makefile and CMakeLists.txt are.
        return _lexer_class_for(source.path.name)
    suffix = LEX_AS.get(source.suffix, source.suffix)
    return _lexer_class_for(f"a{suffix}")  # One name for each suffix, so that the cache answers.


@cache
def _lexer_class_for(file_name: str) -> Any:
    from pygments.lexers import find_lexer_class_for_filename

    return find_lexer_class_for_filename(file_name)
