"""Call an outside service. Its credentials go to its own origin alone, and a write is never sent twice."""

import time
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeVar
from urllib.parse import urljoin, urlsplit

import msgspec

from segue.core.errors import SegueError

if TYPE_CHECKING:
    import httpx2

Shape = TypeVar("Shape")
LOOPBACK = ("127.0.0.1", "::1", "localhost")
SECONDS, MAX_PAUSE, TRIES = 30.0, 65.0, 4
FIRST_PAUSE = 0.5
MAX_REPLY = 32 << 20
CODES = {401: "unauthorized", 403: "unauthorized", 404: "not_found", 410: "not_found"}


class ServiceError(SegueError):
    """`is_uncertain` means that a write may have taken effect all the same."""

    def __init__(self, code: str, message: str, hint: str, status: int = 0, is_uncertain: bool = False) -> None:
        super().__init__(code, message, hint)
        self.status, self.is_uncertain = status, is_uncertain


class Reply(NamedTuple):
    service: str
    was_write: bool
    status: int
    headers: Mapping[str, str]
    body: bytes

    def json(self, shape: type[Shape]) -> Shape:
        """The decoder's own words are left out, since they may quote the reply."""
        try:
            return msgspec.json.decode(self.body, type=shape)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            message = f"{self.service} gave an answer that Segue cannot read."
            raise ServiceError("malformed_reply", message, "Check its address.", self.status, self.was_write) from None


class Service:
    """A subclass says how its service signals a rate limit, and words an error."""

    repeats_limited_writes: ClassVar[bool] = True
    """A write that a rate limit refused was not carried out, so it may be sent again."""

    def __init__(self, label: str, base: str, headers: Mapping[str, str], credentials_hint: str) -> None:
        self.label, self.base, self._headers, self._hint = label, safe_address(base), headers, credentials_hint
        self._client: httpx2.Client | None = None
        if not all(value.isascii() and value.isprintable() for value in headers.values()):
            raise SegueError("unauthorized", f"The credentials for {label} have a stray character.", credentials_hint)

    def call(
        self, method: str, path: str, body: object = None, query: Mapping[str, Any] = {}, expect: Collection[int] = ()
    ) -> Reply:
        """A success, or a status in `expect`. `path` follows the base, or is a whole address that the service gave."""
        url, tries = self.base + path if path.startswith("/") else path, 0
        while True:
            tries += 1
            backoff = FIRST_PAUSE * 2 ** (tries - 1) if method == "GET" and tries < TRIES else None
            try:
                reply = self._send(method, url, body, query)
            except ServiceError as error:
                if backoff is None or error.code != "service_unavailable":
                    raise
                time.sleep(backoff)
                continue
            if reply.status < 300 or reply.status in expect:
                return reply
            if (limit := self.limit_of(reply)) is not None:
                if limit > MAX_PAUSE or tries >= TRIES or (reply.was_write and not self.repeats_limited_writes):
                    hint = f"Try again in {max(limit, 1):.0f} seconds."
                    raise ServiceError("rate_limited", f"{self.label} limits the rate of calls.", hint, reply.status)
                time.sleep(limit)
            elif backoff and reply.status >= 500:
                time.sleep(min(max(retry_after(reply) or 0, backoff), MAX_PAUSE))
            elif backoff and reply.status < 400 and "location" in reply.headers:
                url, query = self._redirected(url, reply), {}
            else:
                raise self._refusal(reply)

    def limit_of(self, reply: Reply) -> float | None:
        """The seconds to wait, if this is a rate limit."""
        if reply.status != 429:
            return None
        return 4 * FIRST_PAUSE if (seconds := retry_after(reply)) is None else seconds

    def explain(self, reply: Reply) -> str:
        """The service's own words for an error. By default none, since they may quote what was sent."""
        return ""

    def _refusal(self, reply: Reply) -> ServiceError:
        is_down = reply.status >= 500 or reply.status == 408
        code = "service_unavailable" if is_down else CODES.get(reply.status, "service_refused")
        hints = {"service_unavailable": "Try again later.", "service_refused": "Mend that, and try again."}
        message = f"{self.label} answered {reply.status}. {self.explain(reply)[:300]}".strip()
        return ServiceError(code, message, hints.get(code, self._hint), reply.status, is_down and reply.was_write)

    def _redirected(self, url: str, reply: Reply) -> str:
        try:
            return urljoin(url, reply.headers["location"])
        except ValueError:
            raise self._refusal(reply) from None

    def _connect(self) -> "httpx2.Client":
        import httpx2

        is_remote = urlsplit(self.base).hostname not in LOOPBACK  # a proxy would see a token for loopback in the clear
        try:
            return httpx2.Client(headers={"User-Agent": "segue", **self._headers}, timeout=SECONDS, trust_env=is_remote)
        except (OSError, ValueError, ImportError, httpx2.InvalidURL) as error:  # its words may have a proxy's password
            message = f"The proxy or the certificates for {self.label} cannot be used ({type(error).__name__})."
            hint = "Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE."
            raise ServiceError("invalid_settings", message, hint) from None

    def _send(self, method: str, url: str, body: object, query: Mapping[str, Any]) -> Reply:
        import httpx2

        is_write, there, base = method != "GET", urlsplit(url), urlsplit(self.base)
        if (there.scheme, there.netloc.lower()) != (base.scheme, base.netloc.lower()):
            message = f"{self.label} pointed to another host, which is not followed."
            raise ServiceError("service_refused", message, "Check its address.")
        self._client = self._client or self._connect()
        content, deadline = bytearray(), time.monotonic() + 4 * SECONDS
        try:
            with self._client.stream(method, url, params=query or None, json=body) as response:
                for chunk in response.iter_bytes():
                    content += chunk
                    if len(content) > MAX_REPLY or time.monotonic() > deadline:
                        message = f"The answer of {self.label} is too large or too slow."
                        raise ServiceError("malformed_reply", message, "Check its address.", 0, is_write)
        except UnicodeEncodeError:
            raise ServiceError("usage", f"A text for {self.label} is not valid Unicode.", "Give it in UTF-8.") from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            was_sent = not isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.InvalidURL)
            message = f"{self.label} {'did not answer' if was_sent else 'cannot be reached'} ({type(error).__name__})."
            hint = "Check the network. In an agent's sandbox, use Segue's MCP tools, or run this outside it."
            raise ServiceError("service_unavailable", message, hint, 0, is_write and was_sent) from None
        return Reply(self.label, is_write, response.status_code, response.headers, bytes(content))


def retry_after(reply: Reply) -> float | None:
    text = reply.headers.get("retry-after", "").strip()
    return float(text) if text.isascii() and text.replace(".", "", 1).isdigit() else None


def safe_address(url: str) -> str:
    """Without its last slash. Credentials travel in the clear only to this machine."""
    try:
        parts = urlsplit(url.strip())
        is_secure = parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in LOOPBACK)
        is_plain = not ("@" in parts.netloc or parts.query or parts.fragment)
        if is_secure and is_plain and parts.hostname and parts.port != 0:
            return parts.geturl().rstrip("/")
    except ValueError:
        pass
    hint = "Give it as https://HOST or https://HOST/PATH, with no login in it."
    raise SegueError("invalid_settings", "A service's address is not a plain https address.", hint)
