"""Nothing here sends a request: the tests look at where one would go, and with which token."""

import os

import pytest

from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy
from segue.forge.detect import forge_of
from tests.support import git

NAMES = "GH_TOKEN GITHUB_TOKEN GH_ENTERPRISE_TOKEN GITLAB_TOKEN OAUTH_TOKEN WORK_TOKEN".split()
TOKENS = {name: f"value-of-{name}" for name in NAMES}
OWN = "https://git.example.test/a/b.git"
HUB, LAB = '[forges."git.example.test"]\nkind = "github"\n', '[forges."git.example.test"]\nkind = "gitlab"\n'
ACTIONS = {"GITHUB_SERVER_URL": "https://git.example.test", "GITHUB_API_URL": "https://api.git.example.test"}
# Like the real one, it prefers a variable to what it has stored, whichever host is asked for.
GH = """#!/bin/sh
given=$GH_ENTERPRISE_TOKEN$GITHUB_ENTERPRISE_TOKEN$GH_TOKEN$GITHUB_TOKEN
[ -n "$given" ] && echo "$given" && exit
case "$*" in "auth token --hostname "*github.com | *" known.example.test") echo "stored-for-$4" ;; *) exit 1 ;; esac
"""


@pytest.fixture
def find(workspace, home, monkeypatch):
    (home / "bin").mkdir()
    (home / "bin/gh").write_text(GH)
    (home / "bin/gh").chmod(0o755)
    (home / ".config/segue").mkdir(parents=True)
    monkeypatch.setenv("PATH", f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}")

    def find(origin, settings="", **variables):
        if origin:
            git(workspace, "config", "remote.origin.url", origin)
        (home / ".config/segue/config.toml").write_bytes(settings.encode())
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return forge_of(WorkCopy.at(workspace))

    return find


def token_of(forge):
    return forge._headers["Authorization"].removeprefix("Bearer ").removeprefix("value-of-")


def refusal(find, *arguments, **variables):
    with pytest.raises(SegueError) as caught:
        find(*arguments, **variables)
    assert "value-of" not in repr(caught.value)
    return caught.value


@pytest.mark.parametrize(
    ("origin", "api", "repo"),
    [
        ("https://github.com/Acme/shop.js", "https://api.github.com", "Acme/shop.js"),
        ("https://me:secret@GitHub.com:443/a/b.git/", "https://api.github.com", "a/b"),
        ("http://www.github.com/a/b", "https://api.github.com", "a/b"),
        ("git@github.com:a/b.git", "https://api.github.com", "a/b"),
        ("ssh://git@ssh.github.com:443/a/b.git", "https://api.github.com", "a/b"),
        ("corp@corp.ghe.com:a/b.git", "https://api.corp.ghe.com", "a/b"),
        ("git@gitlab.com:/a/b/c/d.git", "https://gitlab.com/api/v4", "a/b/c/d"),
        ("ssh://git@altssh.gitlab.com:443/a/b.git", "https://gitlab.com/api/v4", "a/b"),
    ],
)
def test_public_hosts(find, origin, api, repo):
    forge = find(origin, **TOKENS)
    assert (forge.base, forge.repo, token_of(forge)) == (api, repo, "GITLAB_TOKEN" if "lab" in api else "GH_TOKEN")


@pytest.mark.parametrize(
    ("origin", "settings", "variables", "api"),
    [
        (OWN, HUB, {}, "https://git.example.test/api/v3"),
        (OWN, '\ufeff[forges."Git.Example.test"]\r\nkind = " GitLab"\r\n', {}, "https://git.example.test/api/v4"),
        ("https://git.example.test:8443/a/b", LAB, {}, "https://git.example.test:8443/api/v4"),
        ("ssh://git@git.example.test:2222/a/b", LAB, {}, "https://git.example.test/api/v4"),
        (
            "https://git.example.test/x/a/b",
            LAB + 'api = "https://git.example.test/x/api/v4/"',
            {},
            "https://git.example.test/x/api/v4",
        ),
        (
            "git@work:a/b",
            '[forges.work]\nkind = "github"\napi = "https://api.github.com"',
            {},
            "https://api.github.com",
        ),
        (OWN, "", {"GH_HOST": "git.example.test"}, "https://git.example.test/api/v3"),
        (OWN, "", {"GH_HOST": "git.example.test", **ACTIONS}, "https://api.git.example.test"),
        (OWN, "", {"GL_HOST": " https://git.example.test/ "}, "https://git.example.test/api/v4"),
        (
            "git@git.example.test:a/b",
            "",
            {"GITLAB_URI": "git.example.test:8443/a"},
            "https://git.example.test:8443/a/api/v4",
        ),
        (
            "https://git.example.test/x/a/b",
            "",
            {"GITLAB_HOST": "git.example.test/x"},
            "https://git.example.test/x/api/v4",
        ),
        ("http://localhost:8929/a/b", "", {"GITLAB_HOST": "http://localhost:8929"}, "http://localhost:8929/api/v4"),
        (
            "https://gitlab-ci-token:job@git.example.test/x/a/b.git",
            "",
            {"CI_SERVER_HOST": "git.example.test", "CI_API_V4_URL": "https://git.example.test/x/api/v4"},
            "https://git.example.test/x/api/v4",
        ),
    ],
)
def test_hosts_that_the_user_named(find, origin, settings, variables, api):
    forge = find(origin, settings, **TOKENS, **variables)
    assert (forge.base, forge.repo) == (api, "a/b")


@pytest.mark.parametrize(
    ("origin", "settings", "variables", "token"),
    [
        (OWN, HUB, {}, "GH_ENTERPRISE_TOKEN"),
        (OWN, LAB, {}, "GITLAB_TOKEN"),
        (OWN, LAB + 'token_variable = "WORK_TOKEN"', {}, "WORK_TOKEN"),
        (OWN, "", ACTIONS | {"GH_ENTERPRISE_TOKEN": ""}, "GITHUB_TOKEN"),
        (OWN, HUB, ACTIONS | {"GH_HOST": "other.example.test"}, "GITHUB_TOKEN"),
        ("git@work:a/b", '[forges.work]\nkind = "github"\napi = "https://api.github.com"', {}, "GH_TOKEN"),
        ("git@github.com:a/b", HUB, {"GH_TOKEN": " "}, "GITHUB_TOKEN"),
        ("git@github.com:a/b", HUB + 'token_variable = "GH_TOKEN"', {}, "GITHUB_TOKEN"),
        ("git@github.com:a/b", "", ACTIONS | {"GH_TOKEN": ""}, "stored-for-github.com"),
        ("git@github.com:a/b", "", {"GH_HOST": "corp.ghe.com"}, "stored-for-github.com"),
        ("git@known.example.test:a/b", "", {}, "stored-for-known.example.test"),
        ("git@gitlab.com:a/b", LAB + 'token_variable = "WORK_TOKEN"', {}, "GITLAB_TOKEN"),
        ("git@gitlab.com:a/b", LAB, {"GITLAB_HOST": "gitlab.com", "GITLAB_TOKEN": "saved\r\n"}, "saved"),
    ],
)
def test_which_token_is_used(find, origin, settings, variables, token):
    assert token_of(find(origin, settings, **TOKENS | variables)) == token


@pytest.mark.parametrize(
    ("origin", "settings", "variables", "step"),
    [
        (
            OWN,
            HUB,
            {"GH_ENTERPRISE_TOKEN": ""},
            "Set GH_ENTERPRISE_TOKEN to a token, or run gh auth login --hostname git.",
        ),
        (OWN, HUB, {"GH_HOST": "other.example.test"}, "token_variable"),
        (OWN, HUB + HUB.replace("git.", "other."), {}, "token_variable"),
        (OWN, LAB, {"GITLAB_HOST": "other.example.test"}, "token_variable"),
        (OWN, LAB + LAB.replace("git.", "other."), {}, "token_variable"),
        (OWN, LAB + 'token_variable = "UNSET"', {}, "Set UNSET"),
        ("git@gitlab.com:a/b", "", {"GITLAB_HOST": "git.example.test"}, "token_variable"),
        ("git@gitlab.com:a/b", "", {"CI_SERVER_HOST": "git.example.test"}, "token_variable"),
        ("git@gitlab.com:a/b", LAB, {}, "token_variable"),
        ("git@gitlab.com:a/b", "", {"GITLAB_TOKEN": ""}, "Set GITLAB_TOKEN to a token with the api scope"),
    ],
)
def test_another_hosts_token_is_not_used(find, origin, settings, variables, step):
    error = refusal(find, origin, settings, **TOKENS | variables)
    assert (error.code, step in error.hint) == ("no_credentials", True)


@pytest.mark.parametrize(
    "origin",
    [
        None,
        "../shop.git",
        "file:///srv/shop.git",
        r"C:\shop",
        "https://value-of-it@git.example.test/a/b",
        "https://github.com.example.test/a/b",
        "https://github.com@git.example.test/a/b",
        "https://pages.github.com/a/b",
        "https://named.example.test:9443/a/b",
        "https://github.com/a",
        "https://github.com/a/b/c",
        "https://gitlab.com/a/%2e%2e/b",
        "https://[broken/a/b",
    ],
)
def test_no_forge(find, workspace, origin):
    (workspace / "segue.toml").write_text(HUB)
    assert refusal(find, origin, '[forges."named.example.test:8443"]\nkind = "github"', **TOKENS).code == "no_forge"


def test_a_folder_outside_git_and_a_machine_without_gh(find, home):
    with pytest.raises(SegueError, match="no remote named origin"):
        forge_of(WorkCopy.at(home))
    (home / "bin/gh").write_text("not a program")
    assert refusal(find, "git@github.com:a/b").code == "no_credentials"


@pytest.mark.parametrize(
    ("settings", "variables", "words"),
    [
        (HUB.replace("github", "gitea"), {}, "config.toml:2: forges.git.example.test.kind is not a kind"),
        ('[forges."git.example.test"]\n', {}, "config.toml:1: forges.git.example.test has no kind"),
        ('[forges.git.example.test]\nkind = "github"', {}, 'in quotes, as in: [forges."git.example.com"]'),
        ('\n[forges."not a host"]\nkind = "github"', {}, "config.toml:2: forges.not a host is not a host's name"),
        ('[forges]\nkind = "github"', {}, "must be a table"),
        (
            HUB + 'api = "http://git.example.test"',
            {},
            "config.toml:3: forges.git.example.test.api is not a plain https",
        ),
        (HUB + 'token_variable = "value-of-it"', {}, "must be a variable's name"),
        (HUB + 'token = "value-of-it"', {}, "is not a setting"),
        ("", {"GITLAB_HOST": "http://git.example.test"}, "GITLAB_HOST gives git.example.test an address"),
        ("", {"GITLAB_HOST": '"git.example.test"'}, "GITLAB_HOST is not a host's name"),
    ],
)
def test_bad_settings_are_named(find, settings, variables, words):
    error = refusal(find, OWN, settings, **TOKENS, **variables)
    assert error.code == "invalid_settings"
    assert words in f"{error.message} {error.hint}"


def test_a_token_with_a_line_break_inside_is_refused(find):
    assert refusal(find, "git@github.com:a/b", GH_TOKEN="value-of\nit").code == "unauthorized"


def test_finding_sends_nothing_and_sees_past_a_mirror(hub, forge):
    assert (forge.label.lower(), forge.repo, hub.requests) == (hub.kind, hub.repo, [])
