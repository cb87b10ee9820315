"""Secrets in files. A finding says what kind and where, and holds nothing of the line."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache

from segue.work.discovery.findings import Finding
from segue.work.discovery.sources import Source
from segue.work.discovery.syntax import CODE, MARKDOWN, literals

MARK = re.compile(r"<REDACTED:(\w+)>")
# Kinds that only a name or a setting suggests. The others have a shape of their own, and are nearly certain.
GUESSES = {
    "password": "password",
    "secret": "secret",
    "authz": "Authorization header",
    "cookie": "cookie",
    "conn": "password in a URL",
}
NAMES = {"pem": "Private key", "context": "Private context"}
SAMPLES = re.compile(
    r"(?:^|/)(?:_*tests?_*/|testing/|spec/|fixtures/|testdata/|examples?/|test_)|[._](?:test|spec)\.|\.(?:example|sample)\b"
)


def probe(source: Source) -> Iterator[Finding]:
    """Redaction would rather hide too much, so its guesses are dropped where made-up values are the rule."""
    is_sample, quoted = SAMPLES.search(source.name), cache(lambda: literals(source))
    for number, (line, safe) in enumerate(zip(source.lines, source.redacted, strict=False), 1):
        if safe == line or not (kinds := Counter(MARK.findall(safe)) - Counter(MARK.findall(line))):
            continue
        if shaped := next((kind for kind in kinds if kind not in GUESSES), None):
            what, severity = NAMES.get(shaped, f"Token ({shaped})"), "high" if is_sample else "critical"
        elif is_sample or (source.suffix in CODE and _start_of(line, safe) not in quoted()[number - 1]):
            continue
        else:
            what, severity = f"Possible {GUESSES[next(iter(kinds))]}", "low" if source.suffix in MARKDOWN else "high"
        yield source.finding("secret", number, severity, f"{what} in {source.path.name}")


def _start_of(line: str, safe: str) -> str:
    """The first few characters of the line's first secret."""
    return line[safe.index("<REDACTED:") :][:3]
