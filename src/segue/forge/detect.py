"""Find out which forge a working copy's origin is on."""

import re

from segue.core.errors import SegueError
from segue.core.git import try_git
from segue.core.paths import config_dir
from segue.core.workcopy import WorkCopy
from segue.forge.github import GitHub
from segue.forge.gitlab import GitLab
from segue.forge.hosts import SETTINGS, Address, Host, configured_hosts, environment_hosts, origin_of, public_host
from segue.forge.protocol import Forge
from segue.forge.tokens import gh_login, token_for

KINDS: dict[str, type[GitHub | GitLab]] = {"github": GitHub, "gitlab": GitLab}


def forge_of(workcopy: WorkCopy) -> Forge:
    """Return a client for the origin's repository, without contacting the forge.

    Raises `no_forge` if the origin is not on a known forge, and `no_credentials` if there is no token.
    """
    origin = _origin_address(workcopy)
    configured = configured_hosts()
    from_environment = list(environment_hosts())

    token = None
    host = _host_serving(origin, configured, from_environment)
    if not host:
        token = gh_login(origin.name)  # A host that the user has logged in to with gh is a GitHub.
        if not token:
            raise _unknown_host(origin)
        host = Host(kind="github", address=origin._replace(path=""), source="gh")

    client_class = KINDS[host.kind]
    repo = host.repo_of(origin)
    has_dot_segment = any(segment in (".", "..") for segment in repo.split("/"))
    if has_dot_segment or not re.fullmatch(client_class.repo_pattern, repo, re.ASCII):
        message = f"The origin's path is not that of a repository on {client_class.label}."
        raise SegueError("no_forge", message, "Fix it with git remote set-url origin URL")

    api = host.api_for(origin)
    token = token or token_for(host, [*from_environment, *configured])
    return client_class(api, repo, token)


def _origin_address(workcopy: WorkCopy) -> Address:
    # Read the URL as it is written, so that a url.insteadOf rule for a mirror does not hide the forge.
    url = try_git(workcopy.root, "config", "--get", "remote.origin.url") if workcopy.is_git else None
    if not url:
        hint = "Give it one on GitHub or GitLab: git remote add origin URL"
        raise SegueError("no_forge", f"{workcopy.root} has no remote named origin.", hint)
    origin = origin_of(url)
    if not origin:
        hint = "Give it one on GitHub or GitLab: git remote set-url origin URL"
        raise SegueError("no_forge", f"{workcopy.root} has an origin that names no host.", hint)
    return origin


def _host_serving(origin: Address, configured: list[Host], from_environment: list[Host]) -> Host | None:
    """Look for the origin's host in the settings, then among the public forges, then in the environment."""
    # If two variables name the host, prefer CI's, which also gives the API's address.
    with_api_first = sorted(from_environment, key=lambda host: not host.api)
    for host in (*configured, public_host(origin.name), *with_api_first):
        if host and host.serves(origin):
            return host
    return None


def _unknown_host(origin: Address) -> SegueError:
    entry = f'[forges."{origin.name}"] with kind = "github" or "gitlab"'
    hint = f"If it is your own server, add {entry} to {config_dir() / SETTINGS}."
    return SegueError("no_forge", f"The origin's host, {origin.name}, is not a known GitHub or GitLab.", hint)
