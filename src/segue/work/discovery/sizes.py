"""Find files that are too big for git, and code that is too long to read."""

from collections.abc import Iterator

from segue.core.coerce import well_formed
from segue.core.git import try_git
from segue.work.discovery.findings import Finding, id_of, title_of
from segue.work.discovery.sources import MAX_SIZE, MEBIBYTE, Source
from segue.work.discovery.syntax import CODE

MAX_LINES = 1000
HUGE_SIZE = 50 * MEBIBYTE
LOCK_FILES = (".lock", "-lock.json", "-lock.yaml")


def probe(source: Source) -> Iterator[Finding]:
    """Yield one finding if the file is oversized."""
    if source.size > MAX_SIZE and not source.name.endswith(LOCK_FILES):
        severity = "high" if source.size > HUGE_SIZE else "medium"
        measure = f"{source.size / MEBIBYTE:.1f} MiB"
    elif len(source.lines) > MAX_LINES and source.suffix in CODE:
        severity = "low"
        measure = f"{len(source.lines):,} lines"
    else:
        return
    if _is_big_on_purpose(source):
        return
    yield Finding(
        id=id_of("oversized", source.name),
        probe="oversized",
        severity=severity,
        file=well_formed(source.name),
        line=1,
        title=title_of(f"{source.path.name} is oversized: {measure}"),
    )


def _is_big_on_purpose(source: Source) -> bool:
    """Say whether git's attributes put the file in Git LFS, or mark it as generated or vendored."""
    attributes = ("filter", "linguist-generated", "linguist-vendored")
    listing = try_git(source.root, "check-attr", *attributes, "--", source.name) or ""
    return any(line.endswith((": lfs", ": set", ": true")) for line in listing.split("\n"))
