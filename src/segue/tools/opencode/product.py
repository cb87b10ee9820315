"""Name what differs between OpenCode and a fork of it, so that the fork's folder can reuse this folder's code."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple


class Product(NamedTuple):
    """OpenCode, or a fork that has put its own name on the program, the folders, the files and the variables."""

    name: str
    label: str
    has_version_2: bool
    """Whether the program may be version 2. A fork of version 1 has version numbers of its own."""

    launch_variables: Mapping[str, str] = {}
    """The variables that the program needs whenever Segue starts it."""

    import_variables: Mapping[str, str] = {}
    """The further variables for adding or deleting a copy."""

    def variable(self, ending: str) -> str:
        """Return the name of one of the product's variables: `OPENCODE_DB` for `DB`."""
        return f"{self.name.upper()}_{ending}"

    def settings_folder(self) -> Path:
        """Return the folder of the user's settings. It is not the store, which is in the data folder."""
        if chosen := os.environ.get(self.variable("CONFIG_DIR")):
            return Path(chosen)
        config_home = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
        return Path(config_home, self.name)

    def settings_files(self, folder: Path) -> tuple[Path, Path]:
        """Return the plain settings file in a folder, and the settings file that may have comments."""
        return folder / f"{self.name}.json", folder / f"{self.name}.jsonc"


OPENCODE = Product(name="opencode", label="OpenCode", has_version_2=True)
