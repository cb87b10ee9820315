"""Give OpenCode settings and a plugin for one launch, in an environment variable, so that no settings file changes."""

import json
import os
from pathlib import Path
from typing import Any

from segue.core import jsonc
from segue.core.coerce import as_dict, as_list
from segue.core.errors import SegueError

SETTINGS_VARIABLE = "OPENCODE_CONFIG_CONTENT"


def inherited_settings() -> dict[str, Any]:
    """Return the settings that the user put in the environment. Raises `usage` if they are not JSON."""
    text = os.environ.get(SETTINGS_VARIABLE) or "{}"
    try:
        return as_dict(jsonc.parse(text).value)
    except ValueError as error:
        raise SegueError("usage", f"{SETTINGS_VARIABLE} is not JSON: {error}", "Correct it, or unset it.") from None


def add_plugin(settings: dict[str, Any], name: str, script: Path, folder: Path) -> None:
    """Make `script` a package in `folder`, and add it to the settings. Version 2 does not accept a single file."""
    (folder / "index.js").write_bytes(script.read_bytes())
    package = {"name": name, "type": "module", "main": "index.js"}
    (folder / "package.json").write_text(json.dumps(package))
    settings["plugin"] = [*as_list(settings.get("plugin")), folder.as_uri()]
