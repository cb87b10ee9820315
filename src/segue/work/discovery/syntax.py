"""Tell comments and code from strings, in any language that Pygments knows."""

import re
import time
from collections.abc import Callable
from functools import cache
from typing import Any

from segue.work.discovery.sources import Source

MAX_SECONDS = 5
MARKDOWN = (".md", ".markdown", ".mdx")
CODE = ".py .pyi .js .jsx .ts .tsx .go .rs .java .kt .scala .swift .rb .php .c .cc .cpp .cs".split()
# Markdown's own lexer would take the comments in its examples for real ones.
READ_AS = dict.fromkeys((*MARKDOWN, ".vue", ".svelte"), "a.html") | dict.fromkeys((".mts", ".cts"), "a.ts")


def comments(source: Source) -> list[str]:
    """Each line's comment. In an unknown language, that is what follows a `#` or `//` that stands by itself."""
    return _kept(source, lambda kind: "Comment" in kind and "Preproc" not in kind) or [
        found[0] if (found := re.search(r"(?<!\S)(?:#|//) .*", line)) else "" for line in source.lines
    ]


def code(source: Source) -> list[str]:
    """Each line without its comments and strings."""
    return _kept(source, lambda kind: "Comment" not in kind and "String" not in kind) or source.lines


def literals(source: Source) -> list[str]:
    """Each line's strings and comments, without documentation, which is full of examples."""
    return _kept(source, lambda kind: ("Comment" in kind or "String" in kind) and "Doc" not in kind) or source.lines


def _kept(source: Source, is_wanted: Callable[[tuple[str, ...]], bool]) -> list[str] | None:
    """None if the language is unknown, or the lexer is lost: unclosed comments can take it quadratic time."""
    if not (lexer := _lexer_of(source)):
        return None
    pieces, deadline = [], time.thread_time() + MAX_SECONDS
    for at, (_, kind, text) in enumerate(lexer().get_tokens_unprocessed(f"{source.text}\n")):
        if at % 256 == 0 and time.thread_time() > deadline:
            return None
        pieces.append(text if is_wanted(tuple(kind)) else "\n" * text.count("\n"))
    lines = "".join(pieces).split("\n") + [""] * len(source.lines)  # a lexer may drop or add a line
    return lines[: len(source.lines)]


def _lexer_of(source: Source) -> Any:
    is_named = source.suffix in ("", ".txt")  # such as Makefile and CMakeLists.txt
    return _lexer_for(source.path.name if is_named else READ_AS.get(source.suffix, f"a{source.suffix}"))


@cache
def _lexer_for(name: str) -> Any:
    from pygments.lexers import find_lexer_class_for_filename  # type: ignore[import-untyped]

    return find_lexer_class_for_filename(name)
