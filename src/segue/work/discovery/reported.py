"""Read the findings that an agent reports, and check them against the files."""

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

# The path of a JSON file, "-" for stdin, or the reports themselves.
Reports = str | os.PathLike[str] | Sequence[Mapping[str, object]]
PROBE = "agent"
MAX_BYTES = 1024 * 1024
MAX_REPORTS = 200
MAX_DETAIL = 2000
MAX_SECRETS_IN_LINE = 2  # Each secret is a wildcard in a pattern, and more would make matching slow.
FORMAT_HINT = 'Give a JSON list of {"file", "line", "severity", "title"}, each with an optional "detail".'


class Report(msgspec.Struct):
    """A finding as an agent writes it. `description` is another name for `detail`."""

    file: str
    line: int
    severity: str
    title: str
    detail: str | None = None
    description: str | None = None


def read_findings(given: Reports, folder: Path, root: Path, names: Collection[str]) -> list[Finding]:
    """Turn an agent's reports on the files `names` into findings. Several reports on one line become one finding.

    If any report is wrong, raise an error that names the first.
    """
    by_id: dict[str, Finding] = {}
    for number, report in enumerate(_decode(given, folder), 1):
        try:
            finding = _check(report, folder, root, names)
        except ValueError as error:
            message = f"Finding {number}: {error}."
            raise SegueError("invalid_findings", message, "Fix it, and try again. No finding was added.") from None
        earlier = by_id.get(finding.id)
        if earlier and earlier != finding:
            finding = _combine(earlier, finding)
        by_id[finding.id] = finding
    return list(by_id.values())


def still_there(source: Source, remembered: Mapping[str, Finding]) -> Iterator[Finding]:
    """Yield the remembered findings whose line is still in this file, each with its current line number."""
    for number in range(1, len(source.lines) + 1):
        if finding := remembered.get(source.id_at(PROBE, number)):
            yield finding._replace(line=number)


def _combine(first: Finding, second: Finding) -> Finding:
    """Keep the more severe finding, and add the other to its detail."""
    main, other = sorted((first, second), key=Finding.rank)
    detail = f"{main.detail}\nAlso: {other.title}\n{other.detail}".strip()
    return main._replace(detail=detail[:MAX_DETAIL])


def _decode(given: Reports, folder: Path) -> list[Report]:
    try:
        if isinstance(given, str | os.PathLike):
            given = msgspec.json.decode(_read(given, folder))
        reports = msgspec.convert(given, list[Report], strict=False)
    except (OSError, ValueError, msgspec.MsgspecError, RecursionError) as error:
        raise SegueError("invalid_findings", f"Cannot read the findings: {cause(error)}.", FORMAT_HINT) from None
    if len(reports) > MAX_REPORTS:
        raise SegueError("invalid_findings", f"There are over {MAX_REPORTS} findings.", "Keep the most severe.")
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


def _check(report: Report, folder: Path, root: Path, names: Collection[str]) -> Finding:
    """Turn one report into a finding, or raise a ValueError that says what is wrong with it."""
    name = _file_name(report, folder, root, names)
    source = Source(root, name)
    if not source.lines:
        raise ValueError(f"{name} is gone, empty, binary or over 1 MiB")
    has_line = 0 < report.line <= len(source.lines)
    if not has_line or not source.lines[report.line - 1].strip():
        raise ValueError(f"{name} has no text at line {report.line}")

    severity = report.severity.strip().lower()
    if severity not in SEVERITIES:
        raise ValueError(f"the severity {report.severity} is not one of {', '.join(SEVERITIES)}")

    detail = report.detail or report.description or ""
    is_too_long = max(len(report.title), len(detail)) > MAX_DETAIL
    if is_too_long or not title_of(report.title):
        raise ValueError(f"it needs a title, and a title or detail has at most {MAX_DETAIL:,} characters")

    title = _hide_secrets_of(source, report.title)
    detail = well_formed(_hide_secrets_of(source, detail))
    detail = inert(Redactor(os.environ).text(detail)).strip()
    return source.finding(PROBE, report.line, severity, title)._replace(detail=detail)


def _file_name(report: Report, folder: Path, root: Path, names: Collection[str]) -> str:
    """Find the report's file from the repository's root, or else from the current folder."""
    typed = report.file.strip().replace("\\", "/")
    for base in (root, folder):
        name = os.path.relpath(os.path.realpath(base / typed), root)
        if name in names:
            return name
    raise ValueError(f"{report.file} is not in the repository, or is ignored or excluded")


def _hide_secrets_of(source: Source, text: str) -> str:
    """Redact the file's secrets in `text`. An agent may quote a password alone, where nothing shows that it is one."""
    for line, redacted in zip(source.lines, source.redacted, strict=False):
        if redacted != line and len(line) < MAX_LINE:
            for secret in _secrets_in(line, redacted):
                text = text.replace(secret, "<REDACTED:secret>")
    return text


def _secrets_in(line: str, redacted: str) -> Sequence[str]:
    """Return the parts of `line` that stand where `redacted` has its marks."""
    unchanged_parts = MARK.split(redacted)[::2]  # Every second item is the kind of a mark.
    if len(unchanged_parts) - 1 > MAX_SECRETS_IN_LINE:
        return ()
    pattern = "(.+?)".join(re.escape(part) for part in unchanged_parts)
    match = re.fullmatch(pattern, line)
    return match.groups() if match else ()
