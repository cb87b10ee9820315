"""The hosts that are forges: the public ones, and those that the user named. A repository never names one."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from segue.core.errors import SegueError, suggestion
from segue.core.http import safe_address
from segue.core.settings import Settings, user_settings

HTTPS_PORT = 443
SETTINGS = "config.toml"
EXAMPLE = '[forges."git.example.com"]'
KEYS = {"kind": str, "api": str, "token_variable": str}
API_PATHS = {"github": "/api/v3", "gitlab": "/api/v4"}
ALIASES = {
    **dict.fromkeys(("ssh.github.com", "www.github.com"), "github.com"),
    **dict.fromkeys(("altssh.gitlab.com", "www.gitlab.com"), "gitlab.com"),
}
# A kind of forge, the variables that may name its host, and the variable with its API's address.
# Those that the user sets for `gh` or `glab` come before those that a CI job sets.
HOST_VARIABLES = (
    ("github", ["GH_HOST"], ""),
    ("github", ["GITHUB_SERVER_URL"], "GITHUB_API_URL"),
    ("gitlab", ["GITLAB_HOST", "GITLAB_URI", "GL_HOST"], ""),
    ("gitlab", ["CI_SERVER_URL", "CI_SERVER_HOST"], "CI_API_V4_URL"),
)


class Address(NamedTuple):
    """A parsed URL. `port` is set only for https on an unusual port. `path` has no slash at either end."""

    name: str
    port: int | None
    path: str
    is_ssh: bool


class Host(NamedTuple):
    """A forge's server. `source` is the variable or file that named it. An empty `api` means the usual address."""

    kind: str
    address: Address
    source: str
    api: str = ""
    token_variable: str = ""

    @property
    def name(self) -> str:
        """Return the host whose tokens this host takes. An ssh alias for a public forge stands for that forge."""
        api = address_of(self.api)
        api_host = api.name.removeprefix("api.") if api else ""
        return api_host if public_host(api_host) else self.address.name

    def serves(self, origin: Address) -> bool:
        """Say whether `origin` is a repository on this host."""
        if self.address.name != origin.name:
            return False
        if origin.is_ssh:  # An ssh address has neither the port nor the path of the web server.
            return True
        is_under_path = not self.address.path or origin.path.startswith(f"{self.address.path}/")
        return is_under_path and self.address.port in (None, origin.port)

    def repo_of(self, origin: Address) -> str:
        """Return the repository's name, such as `owner/name`."""
        path = origin.path
        if not origin.is_ssh:  # Over https, the path at which the forge is installed comes first.
            prefix = self.address.path
            api = address_of(self.api.removesuffix(API_PATHS[self.kind]))
            if not prefix and api and api.name == origin.name:
                prefix = api.path
            path = path.removeprefix(f"{prefix}/")
        return path.removesuffix(".git")

    def api_for(self, origin: Address) -> str:
        """Return the address of the API. Refuse an address to which a token cannot safely be sent."""
        try:
            return safe_address(self.api or self._usual_api(origin))
        except SegueError as error:
            name = self.address.name
            message = f"{self.source} gives {name} an address that is not plain https, so no token is sent there."
            raise SegueError("invalid_settings", message, error.hint) from None

    def _usual_api(self, origin: Address) -> str:
        if public := public_host(self.address.name):
            return public.api
        port = self.address.port or origin.port
        server = f"{self.address.name}:{port}" if port else self.address.name
        root = f"https://{server}/{self.address.path}".rstrip("/")
        return root + API_PATHS[self.kind]


def address_of(url: str) -> Address | None:
    """Parse a URL, or a host's name with an optional port and path. Return None if it names no valid host."""
    url = url.strip()
    if "://" not in url:
        url = f"https://{url}"
    try:
        parts = urlsplit(url)
        name = parts.hostname or ""
        has_unusual_port = parts.scheme == "https" and parts.port != HTTPS_PORT
        port = parts.port if has_unusual_port else None
    except ValueError:
        return None
    if not re.fullmatch(r"\w[\w.-]*", name, re.ASCII):
        return None
    return Address(
        name=ALIASES.get(name, name),
        port=port,
        path=unquote(parts.path).strip("/"),
        is_ssh=not parts.scheme.startswith("http"),
    )


def origin_of(url: str) -> Address | None:
    """Parse a git remote's URL, including the short form `user@host:path`. Return None for a folder."""
    if "://" in url:
        return None if url.startswith("file:") else address_of(url)
    short = re.fullmatch(r"((?:[^/]*@)?[^/:\\]{2,}):(.+)", url.strip())
    return address_of(f"ssh://{short[1]}/{short[2]}") if short else None


def public_host(name: str) -> Host | None:
    """Return the host for github.com, a tenant of ghe.com, or gitlab.com. Return None for any other name."""
    address = Address(name=name, port=None, path="", is_ssh=False)
    if name == "github.com" or re.fullmatch(r"[^.]+\.ghe\.com", name):
        return Host(kind="github", address=address, source="", api=f"https://api.{name}")
    if name == "gitlab.com":
        return Host(kind="gitlab", address=address, source="", api="https://gitlab.com/api/v4")
    return None


def configured_hosts() -> list[Host]:
    """Return the hosts under `[forges]` in the user's own settings."""
    settings = user_settings()
    expected_types = dict.fromkeys(settings.values.get("forges", {}), dict)
    forges = settings.section("forges", expected_types)
    return [_configured(forges, key) for key in forges.values]


def environment_hosts() -> Iterator[Host]:
    """Yield the hosts that environment variables name, in the order of `HOST_VARIABLES`."""
    for kind, names, api_variable in HOST_VARIABLES:
        set_names = [name for name in names if variable(name)]
        if not set_names:
            continue
        source = set_names[0]
        url = variable(source)
        address = address_of(url)
        if not address:  # Skipping it would send its token to the public host.
            raise SegueError("invalid_settings", f"{source} is not a host's name.", "Set it as in git.example.com")
        api = variable(api_variable).rstrip("/") or _plain_http_api(url, kind)
        yield Host(kind=kind, address=address, source=source, api=api)


def variable(name: str) -> str:
    """Return an environment variable without surrounding spaces, or nothing if it is not set."""
    return os.environ.get(name, "").strip()


def _plain_http_api(url: str, kind: str) -> str:
    """Return the API's address for a host named with http://, so that it is not taken for a service on https."""
    return url.rstrip("/") + API_PATHS[kind] if url.lower().startswith("http://") else ""


def _configured(forges: Settings, key: str) -> Host:
    """Read and check one `[forges.HOST]` table."""
    if any(isinstance(value, dict) for value in forges.values[key].values()):
        raise forges.invalid(key, "has a table in it", f"Put the host's name in quotes, as in: {EXAMPLE}")
    entry = forges.section(key, KEYS)
    kind = entry.values.get("kind", "").strip()
    api = entry.values.get("api", "").strip()
    token_variable = entry.values.get("token_variable", "").strip()

    address = address_of(key)
    if not address:
        raise forges.invalid(key, "is not a host's name", f"Write it as in: {EXAMPLE}")
    if "kind" not in entry.values:
        raise forges.invalid(key, "has no kind", 'Add kind = "github" or kind = "gitlab".')
    if kind.lower() not in API_PATHS:
        raise entry.invalid("kind", "is not a kind of forge", suggestion(kind, list(API_PATHS)))
    if not re.fullmatch(r"([A-Z_][A-Z0-9_]*)?", token_variable):
        raise entry.invalid("token_variable", "must be a variable's name in capitals", "Never put the token here.")
    try:
        api = safe_address(api) if api else _plain_http_api(key, kind.lower())
        return Host(kind=kind.lower(), address=address, source=SETTINGS, api=api, token_variable=token_variable)
    except SegueError as error:
        raise entry.invalid("api", "is not a plain https address", error.hint or "") from None
