"""Call an outside service. Its credentials go to its own origin alone, and a write is never sent twice."""

import time
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeVar
from urllib.parse import urljoin, urlsplit

import msgspec

from segue.core.errors import ErrorCode, SegueError

if TYPE_CHECKING:
    import httpx2

Shape = TypeVar("Shape")

LOOPBACK = ("127.0.0.1", "::1", "localhost")
SECONDS = 30.0  # the longest wait for any one step of a request; a whole reply may take four times as long
TRIES = 4
FIRST_PAUSE = 0.5  # in seconds; it doubles with each try
MAX_PAUSE = 65.0
MAX_REPLY = 32 << 20
MAX_EXPLANATION = 300
CHECK_ADDRESS = "Check the service's address."


class ServiceError(SegueError):
    """A call to a service failed. `is_uncertain` means that a write may have taken effect all the same."""

    def __init__(self, code: ErrorCode, message: str, hint: str, status: int = 0, is_uncertain: bool = False) -> None:
        super().__init__(code, message, hint)
        self.status = status
        self.is_uncertain = is_uncertain


class Reply(NamedTuple):
    """A service's whole answer to one request."""

    service: str
    was_write: bool
    status: int
    headers: Mapping[str, str]
    body: bytes

    def json(self, shape: type[Shape]) -> Shape:
        """Decode the body into `shape`. The error leaves out the decoder's own words, which may quote the reply."""
        try:
            return msgspec.json.decode(self.body, type=shape)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            message = f"{self.service} gave an answer that Segue cannot read."
            raise ServiceError("malformed_reply", message, CHECK_ADDRESS, self.status, self.was_write) from None


class Service:
    """A client for one JSON service. A subclass says how its service signals a rate limit and explains an error."""

    repeats_limited_writes: ClassVar[bool] = True
    """A write that a rate limit refused was not carried out, so it may be sent again."""

    def __init__(self, label: str, base: str, headers: Mapping[str, str], credentials_hint: str) -> None:
        self.label = label
        self.base = safe_address(base)
        self._headers = headers
        self._credentials_hint = credentials_hint
        self._client: httpx2.Client | None = None
        if not all(value.isascii() and value.isprintable() for value in headers.values()):
            raise SegueError("unauthorized", f"The credentials for {label} have a stray character.", credentials_hint)

    def call(
        self, method: str, path: str, body: object = None, query: Mapping[str, Any] = {}, expect: Collection[int] = ()
    ) -> Reply:
        """Send a request, and return the reply if it is a success or its status is in `expect`.

        `path` follows the base address, or is a whole address that the service gave. A read is tried again after a
        failure, and follows redirects. A write is tried again only after a rate limit.
        """
        url = self.base + path if path.startswith("/") else path
        tries = 0
        while True:
            tries += 1
            may_repeat = method == "GET" and tries < TRIES
            backoff = FIRST_PAUSE * 2 ** (tries - 1)
            try:
                reply = self._send(method, url, body, query)
            except ServiceError as error:
                if not may_repeat or error.code != "service_unavailable":
                    raise
                time.sleep(backoff)
                continue

            if reply.status < 300 or reply.status in expect:
                return reply

            limit = self.limit_of(reply)
            if limit is not None:
                self._wait_out_rate_limit(reply, limit, tries)
            elif may_repeat and reply.status >= 500:
                pause = max(retry_after(reply) or 0, backoff)
                time.sleep(min(pause, MAX_PAUSE))
            elif may_repeat and reply.status < 400 and "location" in reply.headers:
                url = self._redirect_target(url, reply)
                query = {}
            else:
                raise self._refusal(reply)

    def limit_of(self, reply: Reply) -> float | None:
        """Return the seconds to wait if the reply is a rate limit, or else None."""
        if reply.status != 429:
            return None
        seconds = retry_after(reply)
        return 4 * FIRST_PAUSE if seconds is None else seconds

    def explain(self, reply: Reply) -> str:
        """Return the service's own words for an error. By default there are none, as they may quote what was sent."""
        return ""

    def _wait_out_rate_limit(self, reply: Reply, seconds: float, tries: int) -> None:
        """Sleep until the request may be sent again. Raises `rate_limited` if that is too far off, or unsafe."""
        is_unsafe = reply.was_write and not self.repeats_limited_writes
        if seconds > MAX_PAUSE or tries >= TRIES or is_unsafe:
            hint = f"Try again in {max(seconds, 1):.0f} seconds."
            raise ServiceError("rate_limited", f"{self.label} limits the rate of calls.", hint, reply.status)
        time.sleep(seconds)

    def _refusal(self, reply: Reply) -> ServiceError:
        """Build the error for a reply that is not a success."""
        explanation = self.explain(reply)[:MAX_EXPLANATION]
        message = f"{self.label} answered {reply.status}. {explanation}".strip()
        if reply.status >= 500 or reply.status == 408:
            return ServiceError("service_unavailable", message, "Try again later.", reply.status, reply.was_write)
        if reply.status in (401, 403):
            return ServiceError("unauthorized", message, self._credentials_hint, reply.status)
        if reply.status in (404, 410):  # services also answer so for what the credentials may not see
            return ServiceError("not_found", message, self._credentials_hint, reply.status)
        return ServiceError("service_refused", message, "Fix that, and try again.", reply.status)

    def _redirect_target(self, url: str, reply: Reply) -> str:
        try:
            return urljoin(url, reply.headers["location"])
        except ValueError:
            raise self._refusal(reply) from None

    def _connect(self) -> "httpx2.Client":
        import httpx2

        # Loopback may use plain HTTP, so a proxy would see its token in the clear.
        may_use_proxy = urlsplit(self.base).hostname not in LOOPBACK
        headers = {"User-Agent": "segue", **self._headers}
        try:
            return httpx2.Client(headers=headers, timeout=SECONDS, trust_env=may_use_proxy)
        except (OSError, ValueError, ImportError, httpx2.InvalidURL) as error:
            # Only the error's type is shown, since its words may hold a proxy's password.
            message = f"The proxy or the certificates for {self.label} cannot be used ({type(error).__name__})."
            hint = "Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE."
            raise ServiceError("invalid_settings", message, hint) from None

    def _send(self, method: str, url: str, body: object, query: Mapping[str, Any]) -> Reply:
        """Send one request, to the service's own origin only."""
        import httpx2

        if _origin(url) != _origin(self.base):
            message = f"{self.label} pointed to another host, which is not followed."
            raise ServiceError("service_refused", message, CHECK_ADDRESS)

        if self._client is None:
            self._client = self._connect()
        is_write = method != "GET"
        deadline = time.monotonic() + 4 * SECONDS
        try:
            with self._client.stream(method, url, params=query or None, json=body) as response:
                content = self._read_body(response, deadline, is_write)
        except UnicodeEncodeError:
            raise ServiceError("usage", f"A text for {self.label} is not valid Unicode.", "Give it in UTF-8.") from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            was_sent = not isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.InvalidURL)
            problem = "did not answer" if was_sent else "cannot be reached"
            message = f"{self.label} {problem} ({type(error).__name__})."
            hint = "Check the network. In an agent's sandbox, use Segue's MCP tools, or run this outside it."
            raise ServiceError("service_unavailable", message, hint, is_uncertain=is_write and was_sent) from None
        return Reply(self.label, is_write, response.status_code, response.headers, content)

    def _read_body(self, response: "httpx2.Response", deadline: float, is_write: bool) -> bytes:
        content = bytearray()
        for chunk in response.iter_bytes():
            content += chunk
            if len(content) > MAX_REPLY or time.monotonic() > deadline:
                message = f"The answer of {self.label} is too large or too slow."
                raise ServiceError("malformed_reply", message, CHECK_ADDRESS, is_uncertain=is_write)
        return bytes(content)


def retry_after(reply: Reply) -> float | None:
    """Return the seconds in the reply's Retry-After header, or None if it holds no number."""
    text = reply.headers.get("retry-after", "").strip()
    is_number = text.isascii() and text.replace(".", "", 1).isdigit()
    return float(text) if is_number else None


def safe_address(url: str) -> str:
    """Check a service's base address, and return it without its last slash.

    It must use https, since credentials may travel in the clear only to this machine.
    """
    try:
        parts = urlsplit(url.strip())
        is_secure = parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in LOOPBACK)
        has_extras = "@" in parts.netloc or parts.query or parts.fragment
        if is_secure and not has_extras and parts.hostname and parts.port != 0:
            return parts.geturl().rstrip("/")
    except ValueError:
        pass
    hint = "Give it as https://HOST or https://HOST/PATH, with no login in it."
    raise SegueError("invalid_settings", "A service's address is not a plain https address.", hint)


def _origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return parts.scheme, parts.netloc.lower()
