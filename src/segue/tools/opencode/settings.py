"""Find the user's OpenCode settings."""

import os
from pathlib import Path


def settings_folder() -> Path:
    """Return the folder of the user's settings. It is not the store, which is in the data folder."""
    if chosen := os.environ.get("OPENCODE_CONFIG_DIR"):
        return Path(chosen)
    config_home = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(config_home, "opencode")
