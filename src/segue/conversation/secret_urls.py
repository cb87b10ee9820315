"""Find secrets in URLs."""

from collections.abc import Iterator

from segue.conversation.secret_shapes import Span
from segue.conversation.secret_values import ANY, RANDOM, SAMPLE, compiled, is_secret

# Each row has how the host starts, the kind of secret, and the pattern of the URL after its scheme.
_WEBHOOKS = (
    ("hooks.slack.com/", "slackhook", r"[^/]+/[a-z]+/(?P<secret>[\w/]{20,})"),
    ("discord", "webhook", r"discord(?:app)?\.com/api/webhooks/(?P<secret>[\w/-]{40,})"),
    ("api.telegram.org/bot", "provider", r"[^/]+/bot(?P<secret>\d{6,12}:[\w-]{30,})"),
)
_LOGIN_REACH = 2 * SAMPLE
_HOST = (
    r"[\w-]++[.:][\w.:-]++(?!@)"  # a name with a dot or a port
    r"""|[^\s"'`@]++(?!@)"""  # or whatever follows the last @
)
# People leave @, # and / unescaped in passwords, so a password runs to the @ that a host follows.
_USER_AND_PASSWORD = (
    r"/*+"  # escaped slashes count twice
    r"""[^\s:/"'`?#\[]*+:"""  # the user
    r"(?!\d*[/?#,])"  # digits and then a slash are a port, not a password
    r"""(?P<password>(?:(?!://)[^\s"'`])+?)"""
    rf"@(?={_HOST})"
)
_TOKEN_AS_USER = r"/*+(?P<user>[\w-]++)(?::|:x-oauth-basic)?@"
# Addresses of databases that are not URLs. Each row has a sign that is quick to find, and a pattern.
_DATABASE_ADDRESSES = (
    ("@tcp(", r""":(?P<password>[^\s"'`:]{1,200})@tcp\("""),  # Go's MySQL driver
    ("jdbc:oracle:", r"""jdbc:oracle:\w{1,8}:\w{1,80}/(?P<password>[^\s"'`]{1,200})@"""),
)


def database_addresses(text: str) -> Iterator[Span]:
    """Find the password in `user:password@tcp(host)` and in Oracle's `user/password@host`."""
    for sign, pattern in _DATABASE_ADDRESSES:
        if sign not in text:
            continue
        for address in compiled(pattern).finditer(text):
            if is_secret(address["password"], ANY):
                yield *address.span("password"), "conn"


def urls(text: str) -> Iterator[Span]:
    """Find the credentials before a URL's host, and the secret paths of webhooks."""
    position = 0
    while (position := text.find("://", position)) >= 0:
        position += len("://")
        if "@" in text[position : position + _LOGIN_REACH]:
            yield from _credentials(text, position)
        for host, kind, pattern in _WEBHOOKS:
            if not text.startswith(host, position):
                continue
            webhook = compiled(pattern).match(text, position)
            if webhook and is_secret(webhook["secret"][:SAMPLE], RANDOM):
                yield *webhook.span("secret"), kind


def _credentials(text: str, position: int) -> Iterator[Span]:
    login = compiled(_USER_AND_PASSWORD).match(text, position, position + _LOGIN_REACH)
    if login and is_secret(login["password"], ANY):
        yield *login.span("password"), "conn"
    token = compiled(_TOKEN_AS_USER).match(text, position, position + SAMPLE)
    if token and is_secret(token["user"], RANDOM):
        yield *token.span("user"), "conn"
