"""Turn Markdown and code into HTML that can run nothing and load nothing. The text must already be redacted."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename, get_lexer_by_name
from pygments.token import STANDARD_TYPES
from pygments.util import ClassNotFound

# Longer text is shown plain, because parsers can be slow on odd input.
MAX_MARKDOWN = 100_000
MAX_HIGHLIGHTED = 200_000
MAX_HIGHLIGHTED_LINE = 2_000

# A link must name a public host. A login, a port or an IP address could hide a service on this machine.
WEB_PAGE = re.compile(r"https?://(?P<host>(?:[a-z0-9-]+\.)+[a-z][a-z0-9-]*)(?:[/?#]|\Z)", re.IGNORECASE)
LINK = Markup('<a href="{0}" title="{0}" target="_blank" rel="noopener noreferrer nofollow">')
NOT_A_LINK = Markup('<a class="no-link" title="{0}">')


def markdown(text: str) -> Markup:
    """Render Markdown. HTML in it stays text, an image becomes its description, and only web pages are linked."""
    if len(text) > MAX_MARKDOWN:
        return Markup('<pre class="output">{}</pre>').format(text)
    return Markup(_PARSER.render(text))


def is_web_page(url: str) -> bool:
    """Say whether an address is safe to link to."""
    match = WEB_PAGE.match(url)
    return match is not None and not match["host"].lower().endswith(".localhost")


def highlighted(code: str, lexer: Lexer | None) -> Markup:
    """Return code as HTML, with a class for each kind of token."""
    return Markup("\n").join(highlighted_lines(code.split("\n"), lexer))


def highlighted_lines(lines: list[str], lexer: Lexer | None) -> list[Markup]:
    """Highlight lines as one piece of code, and return exactly one piece of HTML for each line."""
    code = "\n".join(lines)
    is_too_long = len(code) > MAX_HIGHLIGHTED or any(len(line) > MAX_HIGHLIGHTED_LINE for line in lines)
    if not lexer or is_too_long:
        return [escape(line) for line in lines]

    rows: list[list[str]] = [[]]
    for kind, text in lexer.get_tokens(code + "\n"):
        css_class = STANDARD_TYPES.get(kind, "")
        for number, piece in enumerate(text.split("\n")):
            if number > 0:
                rows.append([])
            if css_class in ("", "w", "n", "p"):  # these have no colour
                rows[-1].append(escape(piece))
            elif piece:
                rows[-1].append(f'<span class="{css_class}">{escape(piece)}</span>')
    if len(rows) != len(lines) + 1:  # a few lexers drop or add line breaks
        return [escape(line) for line in lines]
    return [Markup("".join(row)) for row in rows[:-1]]


@lru_cache(maxsize=256)
def lexer_named(language: str) -> Lexer | None:
    """Return the lexer for a language's name, if there is one."""
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None


def lexer_for_file(path: str) -> Lexer | None:
    """Return the lexer for a file, judging by its name."""
    name = path.replace("\\", "/").rpartition("/")[2]
    _, dot, suffix = name.rpartition(".")
    return _lexer_for_name(f"file.{suffix}" if dot else name)  # one look-up for each suffix, since look-ups are slow


@lru_cache(maxsize=256)
def _lexer_for_name(name: str) -> Lexer | None:
    lexer_class = find_lexer_class_for_filename(name)
    return lexer_class(stripnl=False) if lexer_class else None


def _fence(renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    token = tokens[index]
    language = token.info.strip().partition(" ")[0]
    code = highlighted(token.content.removesuffix("\n"), lexer_named(language) if language else None)
    return str(Markup('<pre class="code"><code>{}</code></pre>').format(code))


def _link_open(renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    url = str(tokens[index].attrGet("href"))
    return str((LINK if is_web_page(url) else NOT_A_LINK).format(url))


def _image(renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    token = tokens[index]
    placeholder = Markup('<span class="no-image" title="{}">Image not loaded: {}</span>')
    return str(placeholder.format(token.attrGet("src"), token.content or token.attrGet("src")))


def _cell_open(renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    """Align a table's cell with a class, because the content security policy allows no inline style."""
    token = tokens[index]
    is_right_aligned = token.attrGet("style") == "text-align:right"
    return f'<{token.tag} class="number">' if is_right_aligned else f"<{token.tag}>"


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Say whether to parse a link. A placeholder such as <REDACTED:key> looks like a link, and stays text."""
        return not url.startswith("REDACTED:") and super().validateLink(url)


_PARSER = _Parser("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
_PARSER.add_render_rule("fence", _fence)
_PARSER.add_render_rule("link_open", _link_open)
_PARSER.add_render_rule("image", _image)
_PARSER.add_render_rule("th_open", _cell_open)
_PARSER.add_render_rule("td_open", _cell_open)
