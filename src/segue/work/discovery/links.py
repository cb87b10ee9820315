"""Find Markdown links to files and headings that the repository lacks. No address is fetched."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING
from urllib.parse import unquote

from segue.work.discovery.findings import Finding
from segue.work.discovery.sources import Source
from segue.work.discovery.syntax import MARKDOWN

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

EXTERNAL_OR_TEMPLATE = re.compile(r"[A-Za-z][\w+.-]*:|//|www\.|.*[{}$<]")
BUILT_IN_ANCHOR = re.compile(r"|top|readme|L\d+(?:-L\d+)?")
EXPLICIT_ANCHOR = re.compile(r"""\b(?:id|name)=["']?([^\s"'>]+)|\{:? ?#([\w.-]+) ?\}""")  # id="name" or {#name}
SEVERITY_BY_MISSING_PART = {"file": "medium", "heading": "low"}


def probe(source: Source) -> Iterator[Finding]:
    """Yield the broken links of a Markdown file."""
    if source.suffix not in MARKDOWN:
        return

    @cache
    def read_text(name: str) -> str:
        return Source(source.root, name).text

    for number, link in dict.fromkeys(_links(source)):
        if EXTERNAL_OR_TEMPLATE.match(unquote(link)):
            continue
        missing = _missing_part(source, link, read_text)
        if not missing:
            continue
        line_has_secret = source.redacted[number - 1] != source.lines[number - 1]
        target = "its target" if line_has_secret else unquote(link)
        title = f"Broken link to {target}: no such {missing}"
        yield source.finding("link", number, SEVERITY_BY_MISSING_PART[missing], title, match=target)


def _links(source: Source) -> Iterator[tuple[int, str]]:
    """Yield the line number and the address of each link and image."""
    for block in _parser().parse(source.text.replace("\r", " ")):
        # The parser knows only a block's first line, so count the line breaks from there.
        number = block.map[0] + 1 if block.map else 1
        for token in block.children or ():
            if token.type.endswith("break"):
                number += 1
            number += token.content.count("\n")
            if link := token.attrs.get("href") or token.attrs.get("src"):
                yield min(number, len(source.lines)), str(link)


def _missing_part(source: Source, link: str, read_text: Callable[[str], str]) -> str | None:
    """Return "file" or "heading" if that part of a link's target is missing, or None if nothing is known to be."""
    address, _, anchor = link.partition("#")
    name = _target_name(source, address)
    if name is None:
        return None

    page = name.removesuffix(".html")  # Site generators leave out or change the suffix.
    candidates = [name, *(page + suffix for suffix in MARKDOWN)]
    existing = [candidate for candidate in candidates if os.path.lexists(source.root / candidate)]
    if not existing:
        return "file"

    target = existing[0]
    if not target.endswith(MARKDOWN) or BUILT_IN_ANCHOR.fullmatch(anchor):
        return None
    text = read_text(target)
    wanted = unquote(anchor).lower().removeprefix("user-content-")
    if text and wanted not in _anchors(text):
        return "heading"
    return None


def _target_name(source: Source, address: str) -> str | None:
    """Return the path from the repository's root that an address leads to, or None if it is not meant for a file."""
    path = unquote(address.partition("?")[0])
    if not path:
        return source.name
    if path.startswith("/") and not path.endswith(MARKDOWN):  # A route of a web site.
        return None
    joined = os.path.join(os.path.dirname(source.name), path)
    name = os.path.normpath(joined).lstrip("/")
    if name.split("/")[0] == "..":  # As in ../../issues, which a forge serves.
        return None
    return name


@lru_cache(maxsize=64)
def _anchors(text: str) -> set[str]:
    """Return a page's anchors: those that are written out, and those that GitHub and GitLab make from headings."""
    anchors = {(in_html or in_braces).lower() for in_html, in_braces in EXPLICIT_ANCHOR.findall(text)}
    times_seen = Counter[str]()
    for heading in _headings(text):
        slug = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        anchor = f"{slug}-{times_seen[slug]}" if times_seen[slug] else slug
        anchors.add(anchor)
        anchors.add(re.sub("-+", "-", anchor))  # The forges differ on whether hyphens in a row are merged.
        times_seen[slug] += 1
    return anchors


def _headings(text: str) -> Iterator[str]:
    for token, next_token in pairwise(_parser().parse(text)):
        if token.type == "heading_open":
            parts = next_token.children or ()
            yield "".join(part.content for part in parts if part.type in ("text", "code_inline"))


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt().enable("table")
