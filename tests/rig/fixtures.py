"""The rig as a pytest plugin. It builds on the `home` and `workspace` fixtures of tests/conftest.py."""

import os
import shutil
from contextlib import ExitStack

import pytest

from tests.rig.clis import driver, merged_env
from tests.rig.machine import end_processes, why_unable
from tests.rig.model import ScriptedModel
from tests.rig.terminal import Terminal


def pytest_addoption(parser):
    parser.addoption("--slow-clis", action="store_true", help="run every test on the CLIs that are slow to start")


@pytest.hookimpl(tryfirst=True)  # before -m selects tests
def pytest_collection_modifyitems(items):
    """Mark each test that needs a program from scripts/install-clis as `real`."""
    for item in items:
        if {"cli", "terminal", "coworker", "postgres", "browser"} & set(item.fixturenames):
            item.add_marker(pytest.mark.real)


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def _clean_up(home):
    yield
    end_processes(home)
    shutil.rmtree(home)  # agents unpack hundreds of megabytes there, and the sandbox's /tmp is memory


@pytest.fixture
def cli(request, home, workspace, model, monkeypatch, _clean_up):
    """`cli("codex")` sets the tool up and returns its driver. From then on os.environ is fit to run it."""
    drivers = {}
    takes_slow_clis = request.config.getoption("--slow-clis") or request.node.get_closest_marker("every_cli")

    def set_up(name):
        if name not in drivers:
            if driver(name).is_slow and not takes_slow_clis:
                pytest.skip(f"{name} is slow to start: add --slow-clis")
            _require(name)
            drivers[name] = driver(name)(home, workspace, model)
            for variable, value in merged_env(*drivers.values()).items():
                monkeypatch.setenv(variable, value)
        return drivers[name]

    return set_up


@pytest.fixture
def terminal(workspace, _clean_up):
    """`terminal(argv)` starts a program on a screen, by default in the workspace and with os.environ."""
    _require("tmux")
    with ExitStack() as terminals:

        def start(argv, env=None, cwd=workspace, **options):
            variables = dict(env or os.environ)
            variables.pop("CI", None)  # with this set, Gemini CLI and Qwen Code draw no proper screen
            return terminals.enter_context(Terminal(argv, variables, cwd, **options))

        yield start


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    """A PostgreSQL server that all tests share. Each test makes a database of its own."""
    _require("postgres")
    from tests.rig.postgres import running_server

    with running_server(tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """One Chromium for a module's tests."""
    _require("chromium")
    from tests.rig.browser import running_browser

    with running_browser(tmp_path_factory.mktemp("chromium")) as running:
        yield running


def _require(name):
    if reason := why_unable(name):
        if os.environ.get("CI") == "true":
            pytest.fail(reason)
        pytest.skip(reason)
