"""Links in Markdown to files and headings of the repository that are not there. No address is fetched."""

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

ELSEWHERE = re.compile(r"[A-Za-z][\w+.-]*:|//|www\.|.*[{}$<]")  # another host, or a template
ALWAYS_THERE = re.compile(r"|top|readme|L\d+(?:-L\d+)?")
EXPLICIT = re.compile(r"""\b(?:id|name)=["']?([^\s"'>]+)|\{:? ?#([\w.-]+) ?\}""")


def probe(source: Source) -> Iterator[Finding]:
    if source.suffix not in MARKDOWN:
        return
    text_of = cache(lambda name: Source(source.root, name).text)
    for number, link in dict.fromkeys(_links(source)):
        if not ELSEWHERE.match(unquote(link)) and (fault := _fault(source, link, text_of)):
            shown = unquote(link) if source.redacted[number - 1] == source.lines[number - 1] else "its target"
            yield source.finding("link", number, fault[0], f"Broken link to {shown}: no such {fault[1]}", shown)


def _links(source: Source) -> Iterator[tuple[int, str]]:
    for block in _parser().parse(source.text.replace("\r", " ")):
        number = block.map[0] + 1 if block.map else 1
        for token in block.children or ():
            number += token.type.endswith("break") + token.content.count("\n")
            if link := token.attrs.get("href") or token.attrs.get("src"):
                yield min(number, len(source.lines)), str(link)


def _fault(source: Source, link: str, text_of: Callable[[str], str]) -> tuple[str, str] | None:
    address, _, anchor = link.partition("#")
    path = unquote(address.partition("?")[0])
    if path.startswith("/") and not path.endswith(MARKDOWN):  # a site's route
        return None
    name = os.path.normpath(os.path.join(os.path.dirname(source.name), path)).lstrip("/") if path else source.name
    if name.split("/")[0] == "..":  # as in ../../issues, which a forge serves
        return None
    page = name.removesuffix(".html")  # site generators leave out or change the suffix
    names = [name, *(page + suffix for suffix in MARKDOWN)]
    if not (found := next((each for each in names if os.path.lexists(source.root / each)), None)):
        return "medium", "file"
    if found.endswith(MARKDOWN) and not ALWAYS_THERE.fullmatch(anchor) and (text := text_of(found)):
        return None if unquote(anchor).lower().removeprefix("user-content-") in _anchors(text) else ("low", "heading")
    return None


@lru_cache(maxsize=64)
def _anchors(text: str) -> set[str]:
    """As GitHub and GitLab make them from headings, and those that are written out."""
    anchors, seen = {(one or other).lower() for one, other in EXPLICIT.findall(text)}, Counter[str]()
    for opening, inline in pairwise(_parser().parse(text)):
        if opening.type == "heading_open":
            words = "".join(each.content for each in inline.children or () if each.type in ("text", "code_inline"))
            slug = re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-")
            anchor = f"{slug}-{seen[slug]}" if seen[slug] else slug
            anchors |= {anchor, re.sub("-+", "-", anchor)}
            seen[slug] += 1
    return anchors


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt().enable("table")
