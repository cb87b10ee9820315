"""Find a repository's test, lint and type-check commands. Nothing is run."""

import json
import re
from pathlib import Path

from segue.session.settings import CHECKS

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
    runner = _runner(root, PYTHON_RUNNERS)
    settings = "\n".join(_text(root / name) for name in PYTHON_FILES)
    words = set(re.findall(r"[a-z0-9]+", settings))
    commands: dict[str, str] = {}
    for check, signs in PYTHON_TOOLS.items():
        for sign, command in signs.items():
            is_file_name = "." in sign
            if sign in words or (is_file_name and (root / sign).exists()):
                commands.setdefault(check, runner + command)
    return commands


def _scripts_among(available: list[str]) -> dict[str, str]:
    """Return, for each check, the first of its usual script names that is available."""
    scripts: dict[str, str] = {}
    for check, names in SCRIPTS.items():
        for name in names:
            if name in available:
                scripts.setdefault(check, name)
    return scripts


def _runner(root: Path, runners: dict[str, str]) -> str:
    """Return the runner whose lock file is in the repository, or an empty string."""
    for lock_file, runner in runners.items():
        if (root / lock_file).exists():
            return runner
    return ""


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
