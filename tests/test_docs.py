"""The manual's links lead somewhere, and the README leads to every page."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[1]
README = ROOT / "README.md"
PAGES = sorted(ROOT.glob("docs/*.md"))


def parse(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def relative_links(page):
    """Yield the file and the anchor of each link or image that does not lead to the web."""
    for block in parse(page):
        for token in block.children or ():
            address = token.attrs.get("href") or token.attrs.get("src")
            if not address:
                continue
            parts = urlsplit(address)
            if parts.scheme or parts.netloc:
                continue
            target = page.parent / unquote(parts.path) if parts.path else page
            yield target.resolve(), unquote(parts.fragment)


def anchors(page):
    """Return the anchors that GitHub makes from a page's headings."""
    tokens = parse(page)
    headings = [tokens[position + 1] for position, token in enumerate(tokens) if token.type == "heading_open"]
    found = set()
    for heading in headings:
        text = "".join(part.content for part in heading.children)
        found.add(re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-"))
    return found


def broken_links(page):
    broken = []
    for target, anchor in relative_links(page):
        if not target.exists():
            broken.append(target.name)
        elif anchor and anchor not in anchors(target):
            broken.append(f"{target.name}#{anchor}")
    return broken


@pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.name)
def test_every_relative_link_and_anchor_resolves(page):
    assert broken_links(page) == []


def test_a_missing_file_image_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# Segue's `files`\n\n[good](#segues-files) [bad](page.md#gone) [bad](gone.md) ![bad](gone.png)\n")
    assert broken_links(page) == ["page.md#gone", "gone.md", "gone.png"]


def test_the_readme_links_every_page():
    linked = {target for target, _ in relative_links(README)}
    assert [page.name for page in PAGES if page not in linked] == []
