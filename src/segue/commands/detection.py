"""Find a repository's test, lint and type-check commands, and what its worktrees need. Nothing is run."""

import json
import re
import shlex
from pathlib import Path

from segue.core.git import try_git
from segue.core.system import find_program
from segue.session.settings import CHECKS
from segue.work.environment.virtualenvs import virtualenvs_in

SCRIPTS = {"test": ("test",), "lint": ("lint",), "typecheck": ("typecheck", "type-check", "check-types", "tsc")}
NODE_RUNNERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
PYTHON_RUNNERS = {"uv.lock": "uv run ", "poetry.lock": "poetry run ", "pdm.lock": "pdm run "}
PYTHON_FILES = ("pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt")
# For each check, the signs of a command: a word in one of PYTHON_FILES, or the name of a file.
PYTHON_TOOLS = {
    "test": {"pytest": "pytest", "pytest.ini": "pytest", "conftest.py": "pytest"},
    "lint": {"ruff": "ruff check .", "ruff.toml": "ruff check .", "flake8": "flake8", ".flake8": "flake8"},
    "typecheck": {"mypy": "mypy .", "mypy.ini": "mypy .", "pyright": "pyright", "pyrightconfig.json": "pyright"},
}
# mypy's own settings may say what it checks. A path on the command line would override them.
MYPY_FILES = ("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg")
MYPY_TARGETS = re.compile(r"^\[(tool\.)?mypy\].*\n((?!\[).*\n)*?(files|packages|modules) *=", re.MULTILINE)
# By lock file or manifest, the command that installs a project. The first file that exists counts.
NODE_INSTALLS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "bun.lock": "bun install --frozen-lockfile",
    "bun.lockb": "bun install --frozen-lockfile",
    "package-lock.json": "npm ci",
}
PYTHON_INSTALLS = {"uv.lock": "uv sync", "poetry.lock": "poetry install", "pdm.lock": "pdm install"}
SETTINGS_FILES = (".env", ".env.local", ".env.test")
BY_FILE = {
    "Cargo.toml": {"test": "cargo test", "lint": "cargo clippy", "typecheck": "cargo check"},
    "go.mod": {"test": "go test ./...", "lint": "go vet ./...", "typecheck": "go build ./..."},
    "pom.xml": {"test": "mvn test"},
    "gradlew": {"test": "./gradlew test"},
}


def detect_gate(root: Path) -> dict[str, str]:
    """Return the command for each check that the repository's files point to.

    Later sources win. A Makefile is last, because its targets are how the project itself says it is checked.
    """
    found: dict[str, str] = {}
    for name, commands in BY_FILE.items():
        if (root / name).exists():
            found |= commands
    found |= _python_commands(root)
    found |= _node_commands(root)
    found |= _make_commands(root)
    return {check: found[check] for check in CHECKS if check in found}


def detect_setup(root: Path) -> str:
    """Return a command that installs what a worktree needs and cannot copy from this checkout. It may be empty."""
    commands = []
    if (root / ".gitmodules").exists():
        commands.append("git submodule update --init --recursive")
    if not any((root / name).exists() for name in ("node_modules", ".pnp.cjs")):
        commands.append(_runner(root, NODE_INSTALLS) or _npm_install(root))
    if not virtualenvs_in(root):
        commands.append(_runner(root, PYTHON_INSTALLS))
    return " && ".join(command for command in commands if command)


def ignored_settings_files(root: Path) -> list[str]:
    """Return the files such as `.env` that this checkout has and git ignores, so that a worktree would lack them."""
    present = [name for name in SETTINGS_FILES if (root / name).is_file()]
    return [name for name in present if try_git(root, "check-ignore", name)]


def _npm_install(root: Path) -> str:
    """Return the command for a Node project that has dependencies and no lock file, or else an empty string."""
    needs_packages = re.search(r'"(dependencies|devDependencies|workspaces)"', _text(root / "package.json"))
    return "npm install --no-package-lock" if needs_packages else ""


def _make_commands(root: Path) -> dict[str, str]:
    targets = re.findall(r"^([\w-]+) *:(?!=)", _text(root / "Makefile"), re.MULTILINE)
    return {check: f"make {target}" for check, target in _scripts_among(targets).items()}


def _node_commands(root: Path) -> dict[str, str]:
    try:
        scripts = json.loads(_text(root / "package.json"))["scripts"]
        # `npm init` writes a test script that only fails.
        names = [name for name, command in scripts.items() if "no test specified" not in command]
    except (ValueError, LookupError, TypeError, AttributeError):
        return {}
    runner = _runner(root, NODE_RUNNERS) or "npm"
    commands = {check: f"{runner} run {name}" for check, name in _scripts_among(names).items()}
    if commands.get("test") == "npm run test":
        commands["test"] = "npm test"
    return commands


def _python_commands(root: Path) -> dict[str, str]:
    settings = "\n".join(_text(root / name) for name in PYTHON_FILES)
    words = set(re.findall(r"[a-z0-9]+", settings))
    commands: dict[str, str] = {}
    for check, signs in PYTHON_TOOLS.items():
        for sign, command in signs.items():
            is_file_name = "." in sign
            if sign in words or (is_file_name and (root / sign).exists()):
                commands.setdefault(check, command)

    mypy_has_targets = any(MYPY_TARGETS.search(_text(root / name)) for name in MYPY_FILES)
    if commands.get("typecheck") == "mypy ." and mypy_has_targets:
        commands["typecheck"] = "mypy"
    return {check: _in_environment(root, command) for check, command in commands.items()}


def _in_environment(root: Path, command: str) -> str:
    """Return `command` in a form that needs no active virtualenv.

    That is through the project's package manager if the user has it, and else by its path in the project's virtualenv.
    """
    runner = _runner(root, PYTHON_RUNNERS)
    if runner and find_program(runner.split()[0]):
        return runner + command
    program = command.split()[0]
    for virtualenv in virtualenvs_in(root):
        if (virtualenv / "bin" / program).is_file():
            return f"{shlex.quote(virtualenv.name)}/bin/{command}"
    return runner + command


def _scripts_among(available: list[str]) -> dict[str, str]:
    """Return, for each check, the first of its usual script names that is available."""
    scripts: dict[str, str] = {}
    for check, names in SCRIPTS.items():
        for name in names:
            if name in available:
                scripts.setdefault(check, name)
    return scripts


def _runner(root: Path, runners: dict[str, str]) -> str:
    """Return the command for the first of these lock files that is in the repository, or an empty string."""
    for lock_file, runner in runners.items():
        if (root / lock_file).exists():
            return runner
    return ""


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
