"""Find a host's token. Each variable belongs to one host, and is sent to no other."""

import os
import subprocess
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.paths import config_dir
from segue.forge.hosts import SETTINGS, Host, public_host, variable

CLOUD, ENTERPRISE = ("GH_TOKEN", "GITHUB_TOKEN"), ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
GITLAB = ("GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN")  # glab also reads OAUTH_TOKEN, which could be any service's
GH_SECONDS = 20


class Token(NamedTuple):
    value: str
    source: str

    def __repr__(self) -> str:
        return f"Token(from {self.source})"


def token_for(host: Host, named: list[Host]) -> Token:
    """`named` are all the hosts that the user named, those of the environment first."""
    names = [host.token_variable] if host.token_variable else _usual_variables(host, named)
    if found := next((name for name in names if variable(name)), None):
        return Token(variable(found), found)
    if host.kind == "github" and not host.token_variable and (login := gh_login(host.name)):
        return login
    if names:
        hint = f"Set {names[0]} to a token{' with the api scope' * (host.kind == 'gitlab')}"
    else:
        entry = f'[forges."{host.address.name}"] with kind = "{host.kind}" and token_variable = "NAME"'
        hint = f"The usual variables may be another host's. Put its token in a variable NAME, and {entry} in "
        hint += str(config_dir() / SETTINGS)
    if host.kind == "github" and not host.token_variable:
        hint += f", or run gh auth login --hostname {host.name}"
    raise SegueError("no_credentials", f"There is no token for {host.name}.", f"{hint}.")


def gh_login(name: str) -> Token | None:
    """What `gh` has stored. It would give a variable's token for any host, and github.com's for a subdomain."""
    if name.endswith((".github.com", ".ghe.com")) and not public_host(name):
        return None
    variables = {key: value for key, value in os.environ.items() if key not in CLOUD + ENTERPRISE}
    try:
        done = subprocess.run(
            ["gh", "auth", "token", "--hostname", name],
            env=variables | {"GH_NO_UPDATE_NOTIFIER": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=GH_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    value = done.stdout.decode(errors="replace").strip()
    return Token(value, "gh's login") if value and not done.returncode else None


def _usual_variables(host: Host, named: list[Host]) -> list[str]:
    kin = [each for each in named if each.kind == host.kind and not each.token_variable]
    actions = next((each.name for each in named if each.source == "GITHUB_SERVER_URL"), None)
    if host.kind == "gitlab":
        names = [*GITLAB] * (host.name == (_owner(kin) if kin else "gitlab.com"))
    elif public_host(host.name):
        owner = next((each.name for each in kin if each.source == "GH_HOST" and public_host(each.name)), host.name)
        names = ["GH_TOKEN"] * (host.name == owner) + ["GITHUB_TOKEN"] * (host.name == (actions or owner))
    else:
        servers = [each for each in kin if not public_host(each.name)]
        names = [*ENTERPRISE] * (host.name == _owner(servers)) + ["GITHUB_TOKEN"] * (host.name == actions)
    claimed = {each.token_variable for each in named if each.name != host.name}
    return [name for name in names if name not in claimed]


def _owner(hosts: list[Host]) -> str | None:
    """The first that a variable names, or else the only one in the settings."""
    is_plain = hosts and (hosts[0].source != SETTINGS or len({each.name for each in hosts}) == 1)
    return hosts[0].name if is_plain else None
