"""What a reviewer is asked, and how its answer is read. An unclear answer is never a pass."""

import json
import re
from typing import Literal, NamedTuple

import msgspec

from segue.core.fence import fenced

MAX_DIFF = 200_000
MAX_FILES = 2000
BLOCKING_SEVERITIES = ("critical", "high")
ANSWER_START = re.compile(r'\{\s*"(verdict|summary|findings)"')
FORM = """\
Answer with one JSON object, in this form:
{"verdict": "pass" or "block", "summary": "one sentence", "findings": [{"severity": "critical", "high", "medium" or \
"low", "file": "path", "line": 12, "message": "what is wrong, and why"}]}
Block only for what must be fixed before a merge. A critical or high finding blocks."""


class Finding(msgspec.Struct, frozen=True):
    """One problem that a reviewer found."""

    severity: Literal["critical", "high", "medium", "low"]
    message: str
    file: str | None = None
    line: int | None = None

    def text(self) -> str:
        """Return the finding as a line, such as "high: cart.py:12 The total is not rounded"."""
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        if place:
            return f"{self.severity}: {place} {self.message}"
        return f"{self.severity}: {self.message}"


class Answer(msgspec.Struct, frozen=True):
    """The JSON object that `FORM` asks a reviewer for."""

    verdict: Literal["pass", "block"]
    findings: list[Finding]
    summary: str = ""


class Verdict(NamedTuple):
    """The result of a review. It holds only for `commit`, compared with `base`."""

    verdict: Literal["pass", "block"]
    commit: str
    base: str
    reviewer: str
    conversation: str | None  # The id of the reviewer's conversation.
    independent: bool  # Whether the reviewer wrote none of the change.
    advisory: bool  # An advisory verdict never counts as a review.
    summary: str
    findings: list[Finding]
    warnings: tuple[str, ...] = ()  # Such as that only the last commit was reviewed.

    def text(self) -> str:
        """Return the summary, followed by the findings as a list."""
        lines = [self.summary] if self.summary else []
        lines += [f"- {finding.text()}" for finding in self.findings]
        return "\n".join(lines)


def question(purpose: str, files: list[str], diff: str) -> str:
    """Return the prompt that asks for a review."""
    if len(diff) > MAX_DIFF:
        diff = diff[:MAX_DIFF] + "\n(The diff is cut here. Read the other files yourself.)"
    change = "\n".join(["Files:", *files[:MAX_FILES], "", diff])
    opening = "Review this change for faults, gaps against its purpose, and risks. Its files are in this folder."
    return "\n\n".join([opening, fenced(purpose, "its purpose"), fenced(change, "the change"), FORM])


def read_answer(text: str) -> Answer | None:
    """Find the answer in a reviewer's reply, which may have prose or a code fence around it.

    Return None if there is no answer, a malformed answer, or two answers that differ. A critical or high finding
    turns a pass into a block.
    """
    try:
        answers = _answers_in(text)
    except (ValueError, RecursionError, msgspec.ValidationError):
        return None
    if not answers:
        return None
    answer, *repeats = answers
    if any(repeat != answer for repeat in repeats):
        return None
    if any(finding.severity in BLOCKING_SEVERITIES for finding in answer.findings):
        return msgspec.structs.replace(answer, verdict="block")
    return answer


def _answers_in(text: str) -> list[Answer]:
    """Decode every JSON object in `text` that starts like an answer."""
    decoder = json.JSONDecoder()
    answers = []
    end_of_previous = 0
    for match in ANSWER_START.finditer(text):
        if match.start() < end_of_previous:  # This is inside the previous answer.
            continue
        value, end_of_previous = decoder.raw_decode(text, match.start())
        answers.append(msgspec.convert(value, Answer, strict=False))
    return answers
