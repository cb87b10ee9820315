"""Find a host's token. Each variable belongs to one host, and is sent to no other."""

import os
import subprocess
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.paths import config_dir
from segue.core.system import startable
from segue.forge.hosts import SETTINGS, Host, public_host, variable

CLOUD = ("GH_TOKEN", "GITHUB_TOKEN")
ENTERPRISE = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
GITLAB = ("GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN")  # glab also reads OAUTH_TOKEN, which could be any service's
GH_SECONDS = 20


class Token(NamedTuple):
    """A token, and where it came from. Its value is never printed."""

    value: str
    source: str

    def __repr__(self) -> str:
        return f"Token(from {self.source})"


def token_for(host: Host, named: list[Host]) -> Token:
    """Return the host's token, from a variable or else from `gh`, or raise `no_credentials`.

    `named` are all the hosts that the user named, with those of the environment first.
    """
    names = [host.token_variable] if host.token_variable else _usual_variables(host, named)
    for name in names:
        if value := variable(name):
            return Token(value=value, source=name)
    may_use_gh = host.kind == "github" and not host.token_variable
    if may_use_gh and (login := gh_login(host.name)):
        return login

    hint = _how_to_set_token(host, names)
    if may_use_gh:
        hint += f", or run gh auth login --hostname {host.name}"
    raise SegueError("no_credentials", f"There is no token for {host.name}.", f"{hint}.")


def gh_login(name: str) -> Token | None:
    """Return the token that `gh auth login` has stored for the host, if any."""
    # For a subdomain, gh would give the token of github.com.
    if name.endswith((".github.com", ".ghe.com")) and not public_host(name):
        return None
    # With a token in one of these variables, gh would give that token for any host.
    variables = {key: value for key, value in os.environ.items() if key not in CLOUD + ENTERPRISE}
    try:
        done = subprocess.run(
            startable(["gh", "auth", "token", "--hostname", name]),
            env=variables | {"GH_NO_UPDATE_NOTIFIER": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=GH_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    value = done.stdout.decode(errors="replace").strip()
    return Token(value, "gh's login") if value and not done.returncode else None


def _how_to_set_token(host: Host, names: list[str]) -> str:
    if not names:
        entry = f'[forges."{host.address.name}"] with kind = "{host.kind}" and token_variable = "NAME"'
        return (
            "The usual variables may be another host's. "
            f"Put its token in a variable NAME, and {entry} in {config_dir() / SETTINGS}"
        )
    if host.kind == "gitlab":
        return f"Set {names[0]} to a token with the api scope"
    return f"Set {names[0]} to a token"


def _usual_variables(host: Host, named: list[Host]) -> list[str]:
    """Return the well-known variables that belong to this host, in the order to try them."""
    rivals = [other for other in named if other.kind == host.kind and not other.token_variable]
    if host.kind == "gitlab":
        owner = _owner(rivals) if rivals else "gitlab.com"
        names = list(GITLAB) if host.name == owner else []
    else:
        actions_host = next((other.name for other in named if other.source == "GITHUB_SERVER_URL"), None)
        names = _github_variables(host, rivals, actions_host)
    claimed_by_others = {other.token_variable for other in named if other.name != host.name}
    return [name for name in names if name not in claimed_by_others]


def _github_variables(host: Host, rivals: list[Host], actions_host: str | None) -> list[str]:
    """Return the variables of a GitHub host. In Actions, `GITHUB_TOKEN` belongs to the server that runs the job."""
    names: list[str] = []
    github_token_owner = actions_host
    if public_host(host.name):
        in_gh_host = [other.name for other in rivals if other.source == "GH_HOST" and public_host(other.name)]
        owner = in_gh_host[0] if in_gh_host else host.name
        github_token_owner = actions_host or owner
        if host.name == owner:
            names.append("GH_TOKEN")
    else:
        enterprise_servers = [other for other in rivals if not public_host(other.name)]
        if host.name == _owner(enterprise_servers):
            names += ENTERPRISE
    if host.name == github_token_owner:
        names.append("GITHUB_TOKEN")
    return names


def _owner(hosts: list[Host]) -> str | None:
    """Return the host that a shared variable belongs to: the first in the environment, or the only one configured."""
    if not hosts:
        return None
    first = hosts[0]
    is_only_host = all(host.name == first.name for host in hosts)
    return first.name if first.source != SETTINGS or is_only_host else None
