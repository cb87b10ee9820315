"""Find secrets in files. A finding says what kind and where, and quotes nothing of the line."""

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
# The paths of tests and examples.
SAMPLES = re.compile(
    r"(?:^|/)(?:_*tests?_*/|testing/|spec/|fixtures/|testdata/|examples?/|test_)"
    r"|[._](?:test|spec)\."
    r"|\.(?:example|sample)\b"
)
SECRET_START_LENGTH = 3


def probe(source: Source) -> Iterator[Finding]:
    """Yield a finding for each line that has a secret.

    The redactor would rather hide too much than too little. So its guesses are dropped in tests and examples, where
    made-up values are normal, and in code outside strings and comments, where they are variables.
    """
    is_sample = SAMPLES.search(source.name)
    literal_lines = cache(lambda: literals(source))  # Lexing is slow, and most files never need it.

    for number, (line, redacted) in enumerate(zip(source.lines, source.redacted, strict=False), 1):
        if redacted == line:
            continue
        kinds = _kinds_redacted(line, redacted)
        certain_kinds = [kind for kind in kinds if kind not in GUESSES]
        if certain_kinds:
            kind = certain_kinds[0]
            what = NAMES.get(kind, f"Token ({kind})")
            severity = "high" if is_sample else "critical"
        elif kinds and not is_sample:
            if source.suffix in CODE and _start_of_secret(line, redacted) not in literal_lines()[number - 1]:
                continue
            what = f"Possible {GUESSES[kinds[0]]}"
            severity = "low" if source.suffix in MARKDOWN else "high"
        else:
            continue
        yield source.finding("secret", number, severity, f"{what} in {source.path.name}")


def _kinds_redacted(line: str, redacted: str) -> list[str]:
    """Return the kinds of secret that were redacted. Marks that the line itself has do not count."""
    new_marks = Counter(MARK.findall(redacted)) - Counter(MARK.findall(line))
    return list(new_marks)


def _start_of_secret(line: str, redacted: str) -> str:
    """Return the first few characters of the line's first secret."""
    start = redacted.index("<REDACTED:")
    return line[start : start + SECRET_START_LENGTH]
