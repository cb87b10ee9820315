"""File the issues that a requirements document lists under its `## Issues` heading."""

import os
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from segue.core.errors import SegueError, cause
from segue.core.terminal import inert, one_line
from segue.core.workcopy import WorkCopy
from segue.forge import text
from segue.forge.issues import LABEL, Draft, file_once
from segue.forge.labels import label_named
from segue.session.lease import Folder
from segue.tracker.settings import tracker_settings

if TYPE_CHECKING:
    from markdown_it.token import Token

MAX_BYTES = 1 << 20
MAX_ISSUES = 50
ISSUE_LEVEL = 3  # each issue has a ### heading

ISSUES_TITLE = re.compile(r"(?i)(?:\d+[.)]? *)?\W*issues\W*(?:\(.*\))?")  # "Issues", "7. Issues (draft)"
LABELS_LINE = re.compile(r"(?i) {0,3}(?:[-*+•] +)?[*_]*labels?[*_]* ?[:：][*_]*(.*)")  # "- **Labels:** a, b"
LABEL_NAME = re.compile(r"""[^\s,;，|`*\[\]"'“”‘’]+""")
SPACED_COLON = re.compile(r" ?(::?) ?")  # as in "priority: high"
HEADING_WITHOUT_SPACE = re.compile(r"(?m)^(#{2,3})(?=[^\s#])")  # "##Issues"
INVISIBLE = re.compile("[\u200b\ufeff]")
NOT_LABELS = ("", "and", "none", "-", LABEL)


class PlannedIssue(NamedTuple):
    """An issue to file. In a preview it has no `number`, `url` or `is_new`."""

    title: str
    labels: list[str]
    number: int | None = None
    url: str | None = None
    is_new: bool | None = None

    def remark(self) -> str:
        """Return what is shown beside the title: its labels, or that it was filed before."""
        if self.is_new is False:
            return "filed earlier, and left as it is"
        return ", ".join(self.labels)


class PlannedIssues(NamedTuple):
    """A document's issues, and whether they were filed or only previewed."""

    applied: bool
    issues: list[PlannedIssue]


class Heading(NamedTuple):
    """A Markdown heading. It takes up the lines from `start` to just before `end`, counted from 0."""

    level: int
    title: str
    start: int
    end: int


def plan_issues(file: str | os.PathLike[str], *, apply: bool = False, cwd: Folder = None) -> PlannedIssues:
    """List the issues under `## Issues` in a Markdown file. With `apply`, file those that were not filed before."""
    workcopy = WorkCopy.at(cwd)
    path = Path(cwd or ".", os.path.expanduser(file)).resolve()
    # The name is relative to the document's own working copy, so that it is the same in every worktree and clone.
    name = path.relative_to(WorkCopy.at(path.parent).root).as_posix()
    drafts = _drafts(name, _read_document(path))
    return PlannedIssues(applied=apply, issues=issues_of(workcopy, drafts, apply))


def issues_of(workcopy: WorkCopy, drafts: Sequence[Draft], apply: bool) -> list[PlannedIssue]:
    """File the drafts on the forge, each at most once. Without `apply`, only preview them, and contact nothing."""
    if apply and drafts and tracker_settings(workcopy):
        raise SegueError("unsupported", "Jira is the tracker, and Segue files no issues there.", "File them in Jira.")
    previews = [PlannedIssue(title=text.title(draft.title), labels=[*draft.labels, LABEL]) for draft in drafts]
    if not apply:
        return previews

    from segue.forge.detect import forge_of

    filed = file_once(forge_of(workcopy), drafts)
    issues = []
    for preview, (issue, is_new) in zip(previews, filed, strict=True):
        issues.append(preview._replace(number=issue.number, url=issue.url, is_new=is_new))
    return issues


def _read_document(path: Path) -> str:
    """Read a Markdown file, without the invisible characters that editors and pasting leave in it."""
    if not path.is_file():
        raise SegueError("not_found", f"There is no file at {path}.", "Name a Markdown document.")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError("it is over 1 MiB")
        document = path.read_text(encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        hint = "Save it as Markdown in UTF-8, under 1 MiB."
        raise SegueError("invalid_document", f"Cannot read {path}: {cause(error)}.", hint) from None
    document = unicodedata.normalize("NFC", inert(document))
    return INVISIBLE.sub("", document).replace("\xa0", " ")


def _drafts(name: str, document: str) -> list[Draft]:
    """Return a draft for each issue in the document. A draft's key is the document's name and the issue's title."""
    lines = document.split("\n")
    headings, literal_lines = _outline(document)
    drafts: dict[str, Draft] = {}
    for heading, end in _issue_headings(headings, len(lines)):
        key = f"{name}\n{heading.title.casefold()}"
        if key in drafts or not 1 <= len(heading.title) <= text.MAX_TITLE:
            message = f"{name}:{heading.start + 1}: this title is repeated, empty or over {text.MAX_TITLE} characters."
            raise SegueError("invalid_document", message, "Give each issue a short title of its own.")

        labels = []
        body_lines = []
        for index in range(heading.end, end):
            labels_line = LABELS_LINE.fullmatch(lines[index])
            if labels_line and index not in literal_lines:
                labels += _labels(labels_line[1], place=f"{name}:{index + 1}")
            else:
                body_lines.append(lines[index].rstrip())
        description = "\n".join(body_lines).strip("\n")
        body = f"{description}\n\nFrom {name}".lstrip("\n")
        drafts[key] = Draft(key, heading.title, body, list(dict.fromkeys(labels)))

    if not 1 <= len(drafts) <= MAX_ISSUES:
        message = f"{name} lists {len(drafts)} issues, and must list 1 to {MAX_ISSUES}."
        hint = "Split it." if drafts else "End it with ## Issues, and under that a ### Title for each."
        raise SegueError("invalid_document", message, hint)
    return list(drafts.values())


def _outline(document: str) -> tuple[list[Heading], set[int]]:
    """Return the document's headings, and the indexes of the lines that are code or HTML."""
    from markdown_it import MarkdownIt

    tokens = MarkdownIt().parse(HEADING_WITHOUT_SPACE.sub(r"\1 ", document))
    headings = []
    literal_lines: set[int] = set()
    for index, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        is_nested = token.level > 0  # in a list or a quotation
        if token.type in ("fence", "html_block"):
            literal_lines.update(range(start, end))
        elif token.type == "heading_open" and not is_nested:
            title = _title(tokens[index + 1])
            # A rule (---) right under an issue's last line makes that line a heading, which would silently end the
            # section. So a heading underlined with dashes counts only if it is the Issues heading itself.
            if token.markup != "-" or ISSUES_TITLE.fullmatch(title):
                level = int(token.tag.removeprefix("h"))
                headings.append(Heading(level=level, title=title, start=start, end=end))
    return headings, literal_lines


def _title(inline: "Token") -> str:
    """Return a heading's text, without its markup and HTML comments."""
    parts = []
    for child in inline.children or ():
        is_comment = child.type == "html_inline" and "<!" in child.content
        if not is_comment:
            parts.append(child.content)
    return one_line("".join(parts))


def _issue_headings(headings: list[Heading], line_count: int) -> list[tuple[Heading, int]]:
    """Return each issue's heading, with the index of the line at which the issue's text ends."""
    major = [heading for heading in headings if heading.level <= ISSUE_LEVEL]
    ends = [heading.start for heading in major[1:]] + [line_count]
    issues = []
    is_in_section = False
    for heading, end in zip(major, ends, strict=False):
        if heading.level < ISSUE_LEVEL:
            is_in_section = bool(ISSUES_TITLE.fullmatch(heading.title))
        elif is_in_section:
            issues.append((heading, end))
    return issues


def _labels(typed: str, place: str) -> list[str]:
    """Return the labels in the text after "Labels:". `place` is the file and line, for an error."""
    tidied = SPACED_COLON.sub(r"\1", one_line(typed))
    names = [name.strip(".") for name in LABEL_NAME.findall(tidied)]
    try:
        return [label_named(name) for name in names if name.lower() not in NOT_LABELS]
    except SegueError as error:
        raise SegueError("invalid_document", f"{place}: {error.message}", error.hint) from None
