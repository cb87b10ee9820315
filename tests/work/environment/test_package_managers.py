"""A run on projects that the real package managers installed, with no network.

These are slow, so they run only after `scripts/install-clis package-managers`.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.work.environment.projects import (
    BREAK_THEN_FIX_JS,
    BREAK_THEN_FIX_PY,
    assert_gate_follows_the_builder,
    write_files,
)

CLIS = Path(__file__).parents[3] / ".clis"
MANAGERS = CLIS.resolve() / "package-managers/package"
pytestmark = [pytest.mark.real, pytest.mark.skipif(not MANAGERS.exists(), reason="the package managers are optional")]

BACKENDS = {
    "setuptools": 'requires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"',
    "hatchling": 'requires = ["hatchling"]\nbuild-backend = "hatchling.build"',
    "poetry": 'requires = ["poetry-core"]\nbuild-backend = "poetry.core.masonry.api"',
}
PYPROJECT = """\
[project]
name = "shop"
version = "1"
requires-python = ">=3.11"
scripts = {{ shop = "shop:main" }}
[dependency-groups]
dev = [{dev}]
[build-system]
{backend}
"""
TEST = """\
import os, subprocess, sys
import shop

def test_the_import_and_the_console_script():
    assert shop.PRICE == 1
    assert subprocess.check_output([os.path.dirname(sys.executable) + "/shop"]) == b"1\\n"
"""


@pytest.fixture(autouse=True)
def managers(team, home, monkeypatch):
    programs = {
        "python3": Path(sys.executable).resolve(),
        "uv": MANAGERS / "bin/uv",
        "poetry": MANAGERS / "bin/poetry",
        "node": CLIS / "node/bin/node",
        "pnpm": MANAGERS / "node_modules/.bin/pnpm",
    }
    for name, path in programs.items():
        (home / name).symlink_to(path)
    monkeypatch.setenv("PATH", f"{home}:/usr/bin:/bin")


def install(project, script):
    """Install from the local wheels. The run itself is told of no wheels and no registry."""
    wheels = str(MANAGERS / "wheels")
    sources = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": wheels, "PIP_CONFIG_FILE": os.devnull, "WHEELS": wheels}
    subprocess.run(["sh", "-ec", script], cwd=project, env=os.environ | sources, check=True)


def python_project(team, backend, folder, dev=""):
    files = {
        "pyproject.toml": PYPROJECT.format(backend=BACKENDS[backend], dev=dev),
        f"{folder}/__init__.py": "PRICE = 1\ndef main(): print(PRICE)\n",
        "tests/test_shop.py": TEST,
        ".gitignore": ".venv\n*.egg-info\nbuild\n__pycache__\n",
    }
    subprocess.run(["git", "rm", "-rq", "src", "app.py"], check=True)
    write_files(team.project, files)


def activate(monkeypatch, virtualenv):
    monkeypatch.setenv("VIRTUAL_ENV", str(virtualenv))
    monkeypatch.setenv("PATH", f"{virtualenv}/bin:{os.environ['PATH']}")


@pytest.mark.parametrize(
    ("folder", "place", "how", "command"),
    [
        pytest.param("src/shop", ".venv", "-e .", "pytest", id="pth-active"),
        pytest.param("shop", ".venv", "-e .", ".venv/bin/pytest", id="hook-by-path"),
        pytest.param("shop", "../else where", "-e .", "pytest", id="hook-outside"),
        pytest.param("src/shop", ".venv", "-e . -C editable_mode=strict", "python -m pytest", id="strict"),
        pytest.param("src/shop", ".venv", ".", "pytest", id="not-editable"),
    ],
)
def test_pip(team, monkeypatch, folder, place, how, command):
    python_project(team, "setuptools", folder)
    virtualenv = (team.project / place).resolve()
    install(team.project, f'python3 -m venv "{virtualenv}"; "{virtualenv}/bin/pip" install -q pytest {how}')
    pip = ".venv/bin/pip"
    if not command.startswith(".venv"):
        activate(monkeypatch, virtualenv)
        pip = "pip"
    script = f"{BREAK_THEN_FIX_PY}\n[ $TURN = 1 ] && {pip} uninstall -qy pip && echo uninstalled > ~/pip.log"
    assert_gate_follows_the_builder(team, command, script, virtualenv)
    assert (team.home / "pip.log").exists()


def test_uv(team):
    python_project(team, "hatchling", "src/shop", dev='"pytest"')
    with (team.project / "pyproject.toml").open("a") as file:
        file.write(f'[tool.uv]\nno-index = true\nfind-links = ["{team.home}/wheels"]\n')
    (team.home / "wheels").symlink_to(MANAGERS / "wheels")
    install(team.project, "uv sync -q; uv cache clean -q; rm ~/wheels")
    assert_gate_follows_the_builder(team, "uv run pytest", BREAK_THEN_FIX_PY, team.project / ".venv")


@pytest.mark.parametrize("in_project", ["true", "false"])
def test_poetry(team, in_project):
    python_project(team, "poetry", "src/shop")
    configure = f"poetry config virtualenvs.in-project {in_project}"
    install(team.project, f"{configure}; poetry install -q; poetry run pip install -q pytest")
    virtualenv = subprocess.check_output(["poetry", "env", "info", "--path"], text=True).strip()
    assert_gate_follows_the_builder(team, "poetry run pytest", BREAK_THEN_FIX_PY, Path(virtualenv))


@pytest.mark.parametrize(
    ("manager", "version", "settings"),
    [
        pytest.param("npm", "*", "", id="npm"),
        pytest.param("pnpm", "workspace:*", "", id="pnpm"),
        pytest.param("yarn", "*", "", id="yarn-1"),
        pytest.param("yarn", "workspace:*", "nodeLinker: node-modules", id="yarn-4"),
        pytest.param("yarn", "workspace:*", "nodeLinker: pnp", id="yarn-4-pnp"),
    ],
)
def test_workspaces(team, manager, version, settings):
    yarn = "@yarnpkg/cli-dist" if settings else "yarn"
    (team.home / "yarn").symlink_to(MANAGERS / "node_modules" / yarn / "bin/yarn.js")
    root = {
        "name": "root",
        "private": True,
        "workspaces": ["packages/*"],
        "scripts": {"test": "node test.js && price"},
        "dependencies": {"@shop/price": version},
    }
    check = "if (require('@shop/price') !== 1) process.exit(1)\n"
    files = {
        "package.json": json.dumps(root),
        "test.js": check,
        "packages/price/package.json": json.dumps({"name": "@shop/price", "version": "1.0.0", "bin": "bin.js"}),
        "packages/price/index.js": "module.exports = 1\n",
        "packages/price/bin.js": "#!/usr/bin/env node\nif (require('./index.js') !== 1) process.exit(1)\n",
        ".gitignore": "node_modules\n.pnp.*\n.yarn\n",
    }
    if manager == "pnpm":
        files["pnpm-workspace.yaml"] = "packages: ['packages/*']\n"
    if settings:
        files[".yarnrc.yml"] = f"{settings}\nenableTelemetry: false\nenableImmutableInstalls: false\n"
    write_files(team.project, files)
    install(team.project, "yarn install" if settings else f"{manager} install --offline")
    installed = team.project / (".yarn" if "pnp" in settings else "node_modules")
    assert_gate_follows_the_builder(team, f"{manager} run test", BREAK_THEN_FIX_JS, installed)
