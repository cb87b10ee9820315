"""Find what is personal rather than secret: email addresses and home folders."""

from collections.abc import Iterator

from segue.conversation.secret_shapes import Span
from segue.conversation.secret_values import compiled

_RESERVED = (".example.com", ".example.org", ".example.net", ".example", ".test", ".invalid", ".localhost")
_FILE_ENDINGS = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".js", ".ts", ".json", ".patch", ".service", ".tgz")
_NOT_MAIL_DOMAINS = _RESERVED + _FILE_ENDINGS
_DOMAIN = (
    r"(?:[A-Za-z0-9-]{1,63}\.){1,8}"  # labels
    r"(?:[a-z]{2,24}|[A-Z]{2,24})\b"  # a top-level domain, all in one letter case
    r"(?![(-]|:[\w/~])"  # not a function call, a longer name, or a remote's host:path
)
_MAILBOX_BACKWARDS = r"[\w.%+-]*[A-Za-z0-9]"  # matched on reversed text, starting from the @
_MAX_MAILBOX_LENGTH = 64

_USER_NAME = r"(?!Shared\b|Public\b|linuxbrew\b)(?u:\w+(?:[.-]\w+)*)"
_PATH_START = r"(?:(?<![\w.~})/-])|(?<=://))"  # not in the middle of a path, but it may follow file://
_DRIVE = r"(?:/?[A-Za-z]:|(?:/mnt)?/[a-z])"  # C:, /C:, /c or /mnt/c
# Each pattern is tried only if the text has the literal beside it, which is much quicker to look for.
_HOMES = (
    ("/home/", rf"{_PATH_START}(?:/var)?/home/{_USER_NAME}"),
    ("/Users/", rf"{_PATH_START}{_DRIVE}?/Users/{_USER_NAME}"),
    # Some tools name a folder after a workspace, with dashes for its slashes.
    ("-home-", r"(?<=/)-home-\w+"),
    ("-Users-", r"(?:(?<=/)|(?<=\\)[A-Z]-)-Users-\w+"),
)
_BACKSLASH = r"\\{1,8}"  # doubled by each level of escaping
_MORE_NAMES = r"(?:(?: \w+){1,2}(?=\\[^nrt]))?"  # the rest of a name with spaces, if the path continues after it
_WINDOWS_HOME = rf"[A-Za-z]:{_BACKSLASH}[Uu]sers{_BACKSLASH}{_USER_NAME}{_MORE_NAMES}"


def emails(text: str) -> Iterator[Span]:
    """Find people's email addresses. Git remotes, decorators, package versions and examples are skipped."""
    position = 0
    while (at_sign := text.find("@", position)) >= 0:
        position = at_sign + 1
        previous_character = text[at_sign - 1 : at_sign]
        if not previous_character.strip():
            continue

        domain = compiled(_DOMAIN).match(text, position)
        if not domain or f".{domain.group().lower()}".endswith(_NOT_MAIL_DOMAINS):
            continue

        before = text[max(at_sign - _MAX_MAILBOX_LENGTH, 0) : at_sign]
        mailbox = compiled(_MAILBOX_BACKWARDS).match(before[::-1])
        if not mailbox:
            continue
        start = at_sign - mailbox.end()
        is_login = text[start:at_sign] == "git" or text.endswith("://", 0, start)
        if not is_login:
            yield start, domain.end(), "email"


def homes(text: str, escaped: str) -> Iterator[Span]:
    """Find home folders, up to the end of the user's name.

    `escaped` is the same text with its backslashes intact, which Windows paths need.
    """
    if "home" not in text and "sers" not in text:  # "sers" stands for both Users and users
        return
    for literal, pattern in _HOMES:
        if literal in text:
            for match in compiled(pattern).finditer(text):
                yield match.start(), match.end(), "home"
    if "sers\\" in escaped:
        for match in compiled(_WINDOWS_HOME).finditer(escaped):
            yield match.start(), match.end(), "home"
