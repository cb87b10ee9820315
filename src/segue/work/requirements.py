"""File the issues with which a requirements document ends."""

import os
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from segue.core.errors import SegueError, cause
from segue.core.terminal import inert, one_line
from segue.core.workcopy import WorkCopy
from segue.forge import text
from segue.forge.issues import LABEL, Draft, file_once
from segue.forge.labels import label_named
from segue.session.lease import Folder
from segue.tracker.settings import tracker_settings

MAX_BYTES, MAX_ISSUES = 1 << 20, 50
SECTION = re.compile(r"(?i)(?:\d+[.)]? *)?\W*issues\W*(?:\(.*\))?")
LABELS = re.compile(r"(?i) {0,3}(?:[-*+•] +)?[*_]*labels?[*_]* ?[:：][*_]*(.*)")
EXAMPLE = "End it with ## Issues, and under that a ### Title for each."


class PlannedIssue(NamedTuple):
    """A preview has no `number`, `url` or `is_new`."""

    title: str
    labels: list[str]
    number: int | None = None
    url: str | None = None
    is_new: bool | None = None

    def remark(self) -> str:
        return "filed earlier, and left as it is" if self.is_new is False else ", ".join(self.labels)


class PlannedIssues(NamedTuple):
    applied: bool
    issues: list[PlannedIssue]


class Heading(NamedTuple):
    """It takes up the lines from `start` to just before `end`, counted from 0."""

    level: int
    title: str
    start: int
    end: int


def plan_issues(file: str | os.PathLike[str], *, apply: bool = False, cwd: Folder = None) -> PlannedIssues:
    """The issues under `## Issues` in a Markdown file. With `apply`, each is filed, unless it was before."""
    workcopy, path = WorkCopy.at(cwd), Path(cwd or ".", os.path.expanduser(file)).resolve()
    # From its own working copy's root, so that it is one document in every worktree and clone.
    name = path.relative_to(WorkCopy.at(path.parent).root).as_posix()
    return PlannedIssues(apply, issues_of(workcopy, _drafts(name, _read(path)), apply))


def issues_of(workcopy: WorkCopy, drafts: Sequence[Draft], apply: bool) -> list[PlannedIssue]:
    """Without `apply`, nothing is contacted."""
    if apply and drafts and tracker_settings(workcopy):
        raise SegueError("unsupported", "Jira is the tracker, and Segue files no issues there.", "File them in Jira.")
    planned = [PlannedIssue(text.title(each.title), [*each.labels, LABEL]) for each in drafts]
    if not apply:
        return planned
    from segue.forge.detect import forge_of

    filed = zip(planned, file_once(forge_of(workcopy), drafts), strict=True)
    return [each._replace(number=issue.number, url=issue.url, is_new=is_new) for each, (issue, is_new) in filed]


def _read(path: Path) -> str:
    if not path.is_file():
        raise SegueError("not_found", f"There is no file at {path}.", "Name a Markdown document.")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError("it is over 1 MiB")
        document = unicodedata.normalize("NFC", inert(path.read_text(encoding="utf-8-sig")))
        return re.sub("[\u200b\ufeff]", "", document).replace("\xa0", " ")
    except (OSError, ValueError) as error:
        hint = "Save it as Markdown in UTF-8, under 1 MiB."
        raise SegueError("invalid_document", f"Cannot read {path}: {cause(error)}.", hint) from None


def _drafts(name: str, document: str) -> list[Draft]:
    lines = document.split("\n")
    headings, quoted = _outline(document)
    drafts: dict[str, Draft] = {}
    for heading, end in _issue_headings(headings, len(lines)):
        place, key = f"{name}:{heading.start + 1}", f"{name}\n{heading.title.casefold()}"
        if key in drafts or not 0 < len(heading.title) <= text.MAX_TITLE:
            message = f"{place}: this title is repeated, empty or over {text.MAX_TITLE} characters."
            raise SegueError("invalid_document", message, "Give each issue a short title of its own.")
        labels, body = [], []
        for number in range(heading.end, end):
            if number not in quoted and (found := LABELS.fullmatch(lines[number])):
                labels += _labels(found[1], f"{name}:{number + 1}")
            else:
                body.append(lines[number].rstrip())
        words = "\n".join(body).strip("\n")
        drafts[key] = Draft(key, heading.title, f"{words}\n\nFrom {name}".lstrip("\n"), list(dict.fromkeys(labels)))
    if not 0 < len(drafts) <= MAX_ISSUES:
        message = f"{name} lists {len(drafts)} issues, and must list 1 to {MAX_ISSUES}."
        raise SegueError("invalid_document", message, "Split it." if drafts else EXAMPLE)
    return list(drafts.values())


def _outline(document: str) -> tuple[list[Heading], set[int]]:
    """The headings, and the lines that are code or HTML."""
    from markdown_it import MarkdownIt

    tokens = MarkdownIt().parse(re.sub(r"(?m)^(#{2,3})(?=[^\s#])", r"\1 ", document))  # people leave out the space
    headings, quoted = [], set[int]()
    for at, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        if token.type in ("fence", "html_block"):
            quoted.update(range(start, end))
        elif token.type == "heading_open" and not token.level:
            parts = [
                each for each in tokens[at + 1].children or () if each.type != "html_inline" or "<!" not in each.content
            ]
            title = one_line("".join(each.content for each in parts))
            # A rule right under an issue's last line would make a heading of that, and end the section in silence.
            if token.markup != "-" or SECTION.fullmatch(title):
                headings.append(Heading(int(token.tag[1]), title, start, end))
    return headings, quoted


def _issue_headings(headings: list[Heading], length: int) -> list[tuple[Heading, int]]:
    """Each issue's heading, and where its text ends."""
    outer = [each for each in headings if each.level <= 3]
    found, is_inside = [], False
    for heading, end in zip(outer, [*(each.start for each in outer[1:]), length], strict=False):
        if heading.level < 3:
            is_inside = bool(SECTION.fullmatch(heading.title))
        elif is_inside:
            found.append((heading, end))
    return found


def _labels(typed: str, place: str) -> list[str]:
    names = [
        name.strip(".")
        for name in re.findall(r"""[^\s,;，|`*\[\]"'“”‘’]+""", re.sub(r" ?(::?) ?", r"\1", one_line(typed)))
    ]
    try:
        return [label_named(name) for name in names if name.lower() not in ("", "and", "none", "-", LABEL)]
    except SegueError as error:
        raise SegueError("invalid_document", f"{place}: {error.message}", error.hint) from None
