"""Which forge a working copy's origin is on."""

import re

from segue.core.errors import SegueError
from segue.core.git import try_git
from segue.core.paths import config_dir
from segue.core.workcopy import WorkCopy
from segue.forge.github import GitHub
from segue.forge.gitlab import GitLab
from segue.forge.hosts import SETTINGS, Host, configured_hosts, environment_hosts, origin_of, public_host
from segue.forge.protocol import Forge
from segue.forge.tokens import gh_login, token_for

KINDS: dict[str, type[GitHub | GitLab]] = {"github": GitHub, "gitlab": GitLab}


def forge_of(workcopy: WorkCopy) -> Forge:
    """Contacts nothing. Fails with `no_forge` if the origin is on none, and `no_credentials` if there is no token."""
    # As it is written, so that a rule of url.insteadOf for a mirror does not hide the forge.
    url = try_git(workcopy.root, "config", "--get", "remote.origin.url") if workcopy.is_git else None
    if not (url and (origin := origin_of(url))):
        problem = "has an origin that names no host" if url else "has no remote named origin"
        hint = f"Give it one on GitHub or GitLab: git remote {'set-url' if url else 'add'} origin URL"
        raise SegueError("no_forge", f"{workcopy.root} {problem}.", hint)
    configured, variables = configured_hosts(), list(environment_hosts())
    # Of two that variables name, CI's has the API's address as well.
    candidates = [*configured, public_host(origin.name), *sorted(variables, key=lambda each: not each.api)]
    if host := next((each for each in candidates if each and each.serves(origin)), None):
        token = None
    elif token := gh_login(origin.name):
        host = Host("github", origin._replace(path=""), "gh")
    else:
        entry = f'[forges."{origin.name}"] with kind = "github" or "gitlab"'
        hint = f"If it is one of your own, add {entry} to {config_dir() / SETTINGS}."
        raise SegueError("no_forge", f"The origin's host, {origin.name}, is not a known GitHub or GitLab.", hint)
    kind, repo = KINDS[host.kind], host.repo_of(origin)
    if not re.fullmatch(kind.repo_pattern, repo, re.ASCII) or {".", ".."} & set(repo.split("/")):
        hint = "Mend it with git remote set-url origin URL"
        raise SegueError("no_forge", f"The origin's path is not that of a repository on {kind.label}.", hint)
    return kind(host.api_for(origin), repo, token or token_for(host, [*variables, *configured]))
