"""What a reviewer is asked, and how its answer is read. Anything unclear is no pass."""

import json
import re
from typing import Literal, NamedTuple

import msgspec

from segue.core.fence import fenced

MAX_DIFF = 200_000
FORM = """\
Answer with one JSON object, in this form:
{"verdict": "pass" or "block", "summary": "one sentence", "findings": [{"severity": "critical", "high", "medium" or \
"low", "file": "path", "line": 12, "message": "what is wrong, and why"}]}
Block only for what must be mended before a merge. A critical or high finding blocks."""


class Finding(msgspec.Struct, frozen=True):
    severity: Literal["critical", "high", "medium", "low"]
    message: str
    file: str | None = None
    line: int | None = None

    def text(self) -> str:
        place = ":".join(str(each) for each in (self.file, self.line) if each)
        return f"{self.severity}: {place} {self.message}" if place else f"{self.severity}: {self.message}"


class Answer(msgspec.Struct, frozen=True):
    verdict: Literal["pass", "block"]
    findings: list[Finding]
    summary: str = ""


class Verdict(NamedTuple):
    """It holds for `commit` alone. An advisory one never counts as a review."""

    verdict: Literal["pass", "block"]
    commit: str
    base: str
    reviewer: str
    conversation: str | None
    independent: bool
    advisory: bool
    summary: str
    findings: list[Finding]

    def text(self) -> str:
        return "\n".join(filter(None, [self.summary, *(f"- {each.text()}" for each in self.findings)]))


def question(purpose: str, files: list[str], diff: str) -> str:
    cut = "\n(The diff is cut here. Read the other files yourself.)" if len(diff) > MAX_DIFF else ""
    change = "\n".join(["Files:", *files[:2000], "", diff[:MAX_DIFF] + cut])
    opening = "Review this change for faults, gaps against its purpose, and risks. Its files are in this folder."
    return "\n\n".join([opening, fenced(purpose, "its purpose"), fenced(change, "the change"), FORM])


def read_answer(text: str) -> Answer | None:
    """Prose or a code fence may be around it. Two answers that differ are none."""
    answers: list[Answer] = []
    decoder, end = json.JSONDecoder(), 0
    for start in re.finditer(r'\{\s*"(verdict|summary|findings)"', text):
        if start.start() >= end:
            try:
                value, end = decoder.raw_decode(text, start.start())
                answers.append(msgspec.convert(value, Answer, strict=False))
            except (ValueError, RecursionError, msgspec.ValidationError):
                return None
    if not answers or any(each != answers[0] for each in answers):
        return None
    is_grave = any(each.severity in ("critical", "high") for each in answers[0].findings)
    return msgspec.structs.replace(answers[0], verdict="block") if is_grave else answers[0]
