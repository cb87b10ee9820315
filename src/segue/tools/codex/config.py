"""Read Codex's `config.toml`."""

from pathlib import Path
from typing import Any


def config_path(root: Path) -> Path:
    """Return the path of the user's Codex settings."""
    return root / "config.toml"


def read_config(root: Path) -> dict[str, Any]:
    """Return the user's Codex settings, which are empty if there is no file. Raises OSError or ValueError."""
    import tomllib  # only here, since every hook imports this module

    path = config_path(root)
    if not path.exists():
        return {}
    return tomllib.loads(path.read_text(encoding="utf-8-sig"))
