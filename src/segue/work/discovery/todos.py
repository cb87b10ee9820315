"""Find notes such as TODO in comments. The older a note is, the more likely it is forgotten."""

import re
from collections.abc import Iterator

from segue.core.git import try_git
from segue.work.discovery.findings import Finding, days_since
from segue.work.discovery.sources import Source
from segue.work.discovery.syntax import comments

# A quick test that spares most files the slow lexer.
KEYWORD = re.compile(r"\b(?:TODO|FIXME|XXX|HACK)\b|(?:@todo|[Tt]odo:|[Ff]ixme:)")
# In a real note, the keyword opens the comment or is followed by ":" or "(". A sentence may only mention it.
NOTE = re.compile(
    r"^[\s#/*;%!<{(.-]*(?P<opening>TODO|FIXME|XXX|HACK|@todo|[Tt]odo:|[Ff]ixme:)(?![\w.-]\w|\w)"
    r"|\s(?P<inside>TODO|FIXME)[:(]"
)
BLAME_ENTRY = re.compile(r"(?m)^[0-9a-f]{40,64} \d+ (?P<line>\d+).*\nauthor .*\n.*\nauthor-time (?P<time>\d+)")
BLAME_TIMEOUT_SECONDS = 30
MAX_BLAME_RANGES = 100
HIGH_AFTER_DAYS = 365
MEDIUM_AFTER_DAYS = 90


def probe(source: Source) -> Iterator[Finding]:
    """Yield a finding for each note in the file's comments."""
    if not KEYWORD.search(source.text) or source.is_minified:
        return
    keyword_by_line = {}
    for number, comment in enumerate(comments(source), 1):
        if note := NOTE.search(comment):
            keyword_by_line[number] = note["opening"] or note["inside"]
    if not keyword_by_line:
        return

    ages = _ages_in_days(source, list(keyword_by_line))
    for number, keyword in keyword_by_line.items():
        days = ages.get(number, 0)
        title = _note_text(source.redacted[number - 1], keyword)
        finding = source.finding("todo", number, _severity(days), title)
        yield finding._replace(detail=f"{days} days old" if days > 1 else "")


def _note_text(line: str, keyword: str) -> str:
    """Return the line from the keyword on, without the end of the comment."""
    start = max(line.find(keyword), 0)  # Redaction may have hidden the keyword.
    return line[start:].strip().removesuffix("-->").removesuffix("*/")


def _severity(days: int) -> str:
    if days >= HIGH_AFTER_DAYS:
        return "high"
    if days >= MEDIUM_AFTER_DAYS:
        return "medium"
    return "low"


def _ages_in_days(source: Source, numbers: list[int]) -> dict[int, int]:
    """Return the age of each of these lines, by `git blame`. The lines of an untracked file have none."""
    ranges = []
    if len(numbers) < MAX_BLAME_RANGES:  # With more, blame the whole file.
        ranges = [f"-L{number},{number}" for number in numbers]
    options = ["--line-porcelain", "--no-textconv", *ranges]
    blame = try_git(source.root, "blame", *options, "--", source.name, timeout=BLAME_TIMEOUT_SECONDS)

    ages = {}
    for entry in BLAME_ENTRY.finditer(blame or ""):
        age = days_since(int(entry["time"]))
        ages[int(entry["line"])] = max(age, 0)  # The author's clock may have been ahead.
    return ages
