"""Files too big for git, and code too long to read."""

from collections.abc import Iterator

from segue.core.coerce import well_formed
from segue.core.git import try_git
from segue.work.discovery.findings import Finding, id_of, title_of
from segue.work.discovery.sources import MAX_SIZE, Source
from segue.work.discovery.syntax import CODE

MAX_LINES = 1000
LOCK_FILES = (".lock", "-lock.json", "-lock.yaml")


def probe(source: Source) -> Iterator[Finding]:
    if source.size > MAX_SIZE and not source.name.endswith(LOCK_FILES):
        severity, measure = "high" if source.size > 50 * MAX_SIZE else "medium", f"{source.size / MAX_SIZE:.1f} MiB"
    elif len(source.lines) > MAX_LINES and source.suffix in CODE:
        severity, measure = "low", f"{len(source.lines):,} lines"
    else:
        return
    attributes = try_git(
        source.root, "check-attr", "filter", "linguist-generated", "linguist-vendored", "--", source.name
    )
    if not any(line.endswith((": lfs", ": set", ": true")) for line in (attributes or "").split("\n")):
        title = title_of(f"{source.path.name} is oversized: {measure}")
        yield Finding(id_of("oversized", source.name), "oversized", severity, well_formed(source.name), 1, title)
