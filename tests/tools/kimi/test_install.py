"""Segue's hooks in Kimi Code's `config.toml`, which also holds the user's providers and comments."""

import tomllib

import pytest

import segue

OWN_HOOK = '[[hooks]]\nevent = "Stop"\ncommand = "notify-send done"\n'


@pytest.fixture
def settings(home):
    (home / ".kimi-code").mkdir()
    return home / ".kimi-code/config.toml"


def commands(settings):
    return [hook["command"] for hook in tomllib.loads(settings.read_text())["hooks"]]


@pytest.mark.parametrize(
    "original",
    [
        f"# Mine\n{OWN_HOOK}\n# The model\n[models.demo]\nprovider = 'p'\n",
        OWN_HOOK.replace("\n", "\r\n"),
        'default_model = "demo"',
        'hooks = [{event = "Stop", command = "true"}]\n',
    ],
    ids=["comments", "CRLF", "no last line break", "inline"],
)
def test_installing_twice_adds_each_hook_once_and_uninstalling_restores_the_file(settings, original):
    settings.write_bytes(original.encode())
    segue.install(["kimi"], apply=True)
    segue.install(["kimi"], apply=True)
    assert sum(" hook kimi " in command for command in commands(settings)) == 5

    segue.uninstall(["kimi"], apply=True)
    assert settings.read_bytes().decode() == original


def test_uninstalling_keeps_what_the_user_added_below(settings):
    segue.install(["kimi"], apply=True)
    below = f"\n# Added later\n{OWN_HOOK}"
    settings.write_text(settings.read_text() + below)

    segue.uninstall(["kimi"], apply=True)
    assert settings.read_text() == below
