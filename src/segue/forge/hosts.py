"""The hosts that are forges: the public ones, and those that the user named. A repository never names one."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from segue.core.errors import SegueError, suggestion
from segue.core.http import safe_address
from segue.core.settings import Settings, user_settings

SETTINGS, EXAMPLE = "config.toml", '[forges."git.example.com"]'
KEYS = {"kind": str, "api": str, "token_variable": str}
API_PATHS = {"github": "/api/v3", "gitlab": "/api/v4"}
ALIASES = {
    **dict.fromkeys(("ssh.github.com", "www.github.com"), "github.com"),
    **dict.fromkeys(("altssh.gitlab.com", "www.gitlab.com"), "gitlab.com"),
}


class Address(NamedTuple):
    """`port` is that of https, if one was given. `path` has no slash at either end."""

    name: str
    port: int | None
    path: str
    is_ssh: bool


class Host(NamedTuple):
    """`source` is the variable or file that named it. Without an `api`, it has the usual one of its kind."""

    kind: str
    address: Address
    source: str
    api: str = ""
    token_variable: str = ""

    @property
    def name(self) -> str:
        """Whose tokens it takes. An ssh alias for a public forge stands for that forge."""
        name = api.name.removeprefix("api.") if (api := address_of(self.api)) else ""
        return name if public_host(name) else self.address.name

    def serves(self, origin: Address) -> bool:
        own = self.address
        is_under = not own.path or origin.path.startswith(f"{own.path}/")
        return own.name == origin.name and (origin.is_ssh or (is_under and own.port in (None, origin.port)))

    def repo_of(self, origin: Address) -> str:
        """Over https the instance's own path comes first, but not over ssh."""
        api = address_of(self.api.removesuffix(API_PATHS[self.kind]))
        prefix = self.address.path or (api.path if api and api.name == origin.name else "")
        return (origin.path if origin.is_ssh else origin.path.removeprefix(f"{prefix}/")).removesuffix(".git")

    def api_for(self, origin: Address) -> str:
        name, port, path, _ = self.address
        place = f"{name}:{port}" if (port := port or origin.port) else name
        usual = (
            public.api
            if (public := public_host(name))
            else f"https://{place}/{path}".rstrip("/") + API_PATHS[self.kind]
        )
        try:
            return safe_address(self.api or usual)
        except SegueError as error:
            message = f"{self.source} gives {name} an address that is not plain https, so no token is sent there."
            raise SegueError("invalid_settings", message, error.hint) from None


def address_of(url: str) -> Address | None:
    """Of a URL, or of a host's name with or without a port and a path."""
    try:
        parts = urlsplit(url.strip() if "://" in url else f"https://{url.strip()}")
        name, port = parts.hostname or "", parts.port if parts.scheme == "https" and parts.port != 443 else None
    except ValueError:
        return None
    if not re.fullmatch(r"\w[\w.-]*", name, re.ASCII):
        return None
    return Address(ALIASES.get(name, name), port, unquote(parts.path).strip("/"), not parts.scheme.startswith("http"))


def origin_of(url: str) -> Address | None:
    """None for a folder."""
    if "://" in url:
        return None if url.startswith("file:") else address_of(url)
    short = re.fullmatch(r"((?:[^/]*@)?[^/:\\]{2,}):(.+)", url.strip())
    return address_of(f"ssh://{short[1]}/{short[2]}") if short else None


def public_host(name: str) -> Host | None:
    address = Address(name, None, "", False)
    if name == "github.com" or re.fullmatch(r"[^.]+\.ghe\.com", name):
        return Host("github", address, "", f"https://api.{name}")
    return Host("gitlab", address, "", "https://gitlab.com/api/v4") if name == "gitlab.com" else None


def configured_hosts() -> list[Host]:
    settings = user_settings()
    forges = settings.section("forges", dict.fromkeys(settings.values.get("forges", {}), dict))
    return [_configured(forges, key) for key in forges.values]


def environment_hosts() -> Iterator[Host]:
    """Those that the user set for `gh` or `glab` come before the one that runs this CI job."""
    for kind, variables, api_variable in (
        ("github", ["GH_HOST"], ""),
        ("github", ["GITHUB_SERVER_URL"], "GITHUB_API_URL"),
        ("gitlab", ["GITLAB_HOST", "GITLAB_URI", "GL_HOST"], ""),
        ("gitlab", ["CI_SERVER_URL", "CI_SERVER_HOST"], "CI_API_V4_URL"),
    ):
        if not (source := next((each for each in variables if variable(each)), "")):
            continue
        if not (address := address_of(variable(source))):  # to pass it over would send its token to the public host
            raise SegueError("invalid_settings", f"{source} is not a host's name.", "Set it as in git.example.com")
        yield Host(
            kind, address, source, variable(api_variable).rstrip("/") or _api_in_the_clear(variable(source), kind)
        )


def variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _api_in_the_clear(url: str, kind: str) -> str:
    """A host that is named with http is not taken for another service, on the port of https."""
    return url.rstrip("/") + API_PATHS[kind] if url.lower().startswith("http://") else ""


def _configured(forges: Settings, key: str) -> Host:
    if any(isinstance(value, dict) for value in forges.values[key].values()):
        raise forges.invalid(key, "has a table in it", f"Put the host's name in quotes, as in: {EXAMPLE}")
    entry = forges.section(key, KEYS)
    kind, api, token_variable = (entry.values.get(each, "").strip() for each in KEYS)
    if not (address := address_of(key)):
        raise forges.invalid(key, "is not a host's name", f"Write it as in: {EXAMPLE}")
    if "kind" not in entry.values:
        raise forges.invalid(key, "has no kind", 'Add kind = "github" or kind = "gitlab".')
    if kind.lower() not in API_PATHS:
        raise entry.invalid("kind", "is not a kind of forge", suggestion(kind, list(API_PATHS)))
    if not re.fullmatch(r"([A-Z_][A-Z0-9_]*)?", token_variable):
        raise entry.invalid("token_variable", "must be a variable's name in capitals", "Never put the token here.")
    try:
        api = safe_address(api) if api else _api_in_the_clear(key, kind.lower())
        return Host(kind.lower(), address, SETTINGS, api, token_variable)
    except SegueError as error:
        raise entry.invalid("api", "is not a plain https address", error.hint or "") from None
