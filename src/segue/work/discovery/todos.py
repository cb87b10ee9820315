"""Notes to self in comments. The older one is, the likelier it is forgotten."""

import re
import time
from collections.abc import Iterator

from segue.core.git import try_git
from segue.work.discovery.findings import Finding
from segue.work.discovery.sources import Source
from segue.work.discovery.syntax import comments

HINT = re.compile(r"\b(?:TODO|FIXME|XXX|HACK)\b|(?:@todo|[Tt]odo:|[Ff]ixme:)")
# It opens the comment or has a colon, unlike a sentence that only speaks of one.
NOTE = re.compile(r"^[\s#/*;%!<{(.-]*(TODO|FIXME|XXX|HACK|@todo|[Tt]odo:|[Ff]ixme:)(?![\w.-]\w|\w)|\s(TODO|FIXME)[:(]")
AGES = ((365, "high"), (90, "medium"), (0, "low"))


def probe(source: Source) -> Iterator[Finding]:
    if not HINT.search(source.text) or source.is_minified:
        return
    notes = {number: note for number, comment in enumerate(comments(source), 1) if (note := NOTE.search(comment))}
    ages = _ages(source, list(notes)) if notes else {}
    for number, note in notes.items():
        days, line = ages.get(number, 0), source.redacted[number - 1]
        words = line[max(line.find(note[1] or note[2]), 0) :].strip().removesuffix("-->").removesuffix("*/")
        severity = next(severity for least, severity in AGES if days >= least)
        yield source.finding("todo", number, severity, words)._replace(detail=f"{days} days old" if days > 1 else "")


def _ages(source: Source, numbers: list[int]) -> dict[int, int]:
    """In days. An untracked file has none."""
    ranges = [f"-L{number},{number}" for number in numbers] if len(numbers) < 100 else []
    blame = try_git(source.root, "blame", "--line-porcelain", "--no-textconv", *ranges, "--", source.name, timeout=30)
    entries = re.findall(r"(?m)^[0-9a-f]{40,64} \d+ (\d+).*\nauthor .*\n.*\nauthor-time (\d+)", blame or "")
    return {int(number): max(int(time.time() - int(written)) // 86_400, 0) for number, written in entries}
