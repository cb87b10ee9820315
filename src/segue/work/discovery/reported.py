"""An agent's own findings, checked against the files."""

import os
import re
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from segue.conversation.secrets import Redactor
from segue.core.coerce import well_formed
from segue.core.errors import SegueError, cause
from segue.core.terminal import inert
from segue.work.discovery.findings import SEVERITIES, Finding, title_of
from segue.work.discovery.secrets import MARK
from segue.work.discovery.sources import MAX_LINE, Source

Reports = str | os.PathLike[str] | Sequence[Mapping[str, object]]
PROBE = "agent"
MAX_BYTES, MAX_REPORTS, MAX_DETAIL = 1 << 20, 200, 2000
SHAPE = 'Give a JSON list of {"file", "line", "severity", "title"}, each with a "detail" if you like.'


class Report(msgspec.Struct):
    file: str
    line: int
    severity: str
    title: str
    detail: str | None = None
    description: str | None = None


def accepted(given: Reports, folder: Path, root: Path, names: Collection[str]) -> list[Finding]:
    """All of them, or an error that names the first wrong one. Several about one line become one."""
    findings: dict[str, Finding] = {}
    for number, report in enumerate(_decoded(given, folder), 1):
        try:
            new = _checked(report, folder, root, names)
        except ValueError as error:
            raise SegueError("invalid_findings", f"Finding {number}: {error}.", "Mend it. None was added.") from None
        if (old := findings.get(new.id)) and old != new:
            graver, other = sorted((old, new), key=Finding.rank)
            new = graver._replace(detail=f"{graver.detail}\nAlso: {other.title}\n{other.detail}".strip()[:MAX_DETAIL])
        findings[new.id] = new
    return list(findings.values())


def still_there(source: Source, remembered: Mapping[str, Finding]) -> Iterator[Finding]:
    """Those whose line this file still has, wherever it is now."""
    for number in range(1, len(source.lines) + 1):
        if found := remembered.get(source.id_at(PROBE, number)):
            yield found._replace(line=number)


def _decoded(given: Reports, folder: Path) -> list[Report]:
    try:
        if isinstance(given, str | os.PathLike):
            given = msgspec.json.decode(_read(given, folder))
        reports = msgspec.convert(given, list[Report], strict=False)
    except (OSError, ValueError, msgspec.MsgspecError, RecursionError) as error:
        raise SegueError("invalid_findings", f"Cannot read the findings: {cause(error)}.", SHAPE) from None
    if len(reports) > MAX_REPORTS:
        raise SegueError("invalid_findings", f"There are over {MAX_REPORTS} findings.", "Keep the gravest.")
    return reports


def _read(file: str | os.PathLike[str], folder: Path) -> str:
    if file == "-":
        content = sys.stdin.buffer.read(MAX_BYTES + 1)
    else:
        with open(folder / os.path.expanduser(file), "rb") as opened:
            content = opened.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ValueError("they are over 1 MiB")
    return content.decode("utf-8-sig")


def _checked(report: Report, folder: Path, root: Path, names: Collection[str]) -> Finding:
    typed, detail = report.file.strip().replace("\\", "/"), report.detail or report.description or ""
    paths = (os.path.relpath(os.path.realpath(base / typed), root) for base in (root, folder))
    if not (name := next((each for each in paths if each in names), None)):
        raise ValueError(f"{report.file} is not in the repository, or is ignored or excluded")
    if not (source := Source(root, name)).lines:
        raise ValueError(f"{name} is gone, empty, binary or over 1 MiB")
    if not (0 < report.line <= len(source.lines) and source.lines[report.line - 1].strip()):
        raise ValueError(f"{name} has no text at line {report.line}")
    if (severity := report.severity.strip().lower()) not in SEVERITIES:
        raise ValueError(f"the severity {report.severity} is not one of {', '.join(SEVERITIES)}")
    if not title_of(report.title[:MAX_DETAIL]) or max(len(report.title), len(detail)) > MAX_DETAIL:
        raise ValueError(f"it needs a title, and a title or detail has at most {MAX_DETAIL:,} characters")
    finding = source.finding(PROBE, report.line, severity, _unquoting(report.title, source))
    return finding._replace(detail=inert(Redactor(os.environ).text(well_formed(_unquoting(detail, source)))).strip())


def _unquoting(text: str, source: Source) -> str:
    """An agent may quote a password of the file bare, where nothing else would show it to be one."""
    for line, safe in zip(source.lines, source.redacted, strict=False):
        if safe != line and len(line) < MAX_LINE and len(around := MARK.split(safe)[::2]) < 4:
            found = re.fullmatch("(.+?)".join(map(re.escape, around)), line)
            for secret in found.groups() if found else ():
                text = text.replace(secret, "<REDACTED:secret>")
    return text
