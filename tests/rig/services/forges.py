"""Put a project on a loopback forge."""

from contextlib import contextmanager

import pytest

from tests.rig.services.github import GitHub
from tests.rig.services.gitlab import GitLab
from tests.support import git

SERVERS = {"github": GitHub, "gitlab": GitLab}


@contextmanager
def serving(kind, project, home, monkeypatch):
    """`hub.variables` has the token, for a process that does not inherit the environment."""
    bare = project.parent / f"{kind}-remote.git"
    git(project.parent, "init", "-q", "--bare", "-b", "main", bare)
    with SERVERS[kind](bare) as hub:
        hub.origin, hub.variables = f"https://{hub.host}/{hub.repo}.git", {hub.token_variable: hub.token}
        git(project, "config", "remote.origin.url", hub.origin)
        git(project, "config", "remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*")
        git(project, "config", f"url.{bare}.insteadOf", hub.origin)
        git(project, "push", "-qu", "origin", "main")
        (settings := home / ".config/segue/config.toml").parent.mkdir(parents=True, exist_ok=True)
        with settings.open("a") as file:
            file.write(f'\n[forges."{hub.host}"]\nkind = "{kind}"\napi = "{hub.url}{hub.api_path}"\n')
        monkeypatch.setenv(hub.token_variable, hub.token)
        yield hub


@pytest.fixture(params=list(SERVERS))
def hub(request, project, home, monkeypatch):
    with serving(request.param, project, home, monkeypatch) as server:
        yield server
