"""Give OpenCode settings and a plugin for one launch, in an environment variable, so that no settings file changes."""

import json
import os
from pathlib import Path
from typing import Any

from segue.core import jsonc
from segue.core.coerce import as_dict, as_list
from segue.core.errors import SegueError
from segue.tools.opencode.product import Product

SETTINGS_VARIABLE = "CONFIG_CONTENT"  # after the product's name


def inherited_settings(product: Product) -> dict[str, Any]:
    """Return the settings that the user put in the environment. Raises `usage` if they are not JSON."""
    variable = product.variable(SETTINGS_VARIABLE)
    text = os.environ.get(variable) or "{}"
    try:
        return as_dict(jsonc.parse(text).value)
    except ValueError as error:
        raise SegueError("usage", f"{variable} is not JSON: {error}", "Correct it, or unset it.") from None


def launch_variables(product: Product, settings: dict[str, Any]) -> dict[str, str]:
    """Return the variables that give one launch these settings."""
    return {**product.launch_variables, product.variable(SETTINGS_VARIABLE): json.dumps(settings)}


def add_plugin(settings: dict[str, Any], name: str, script: Path, folder: Path) -> None:
    """Make `script` a package in `folder`, and add it to the settings. Version 2 does not accept a single file."""
    (folder / "index.js").write_bytes(script.read_bytes())
    package = {"name": name, "type": "module", "main": "index.js"}
    (folder / "package.json").write_text(json.dumps(package))
    settings["plugin"] = [*as_list(settings.get("plugin")), folder.as_uri()]
