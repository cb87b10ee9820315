"""The throwaway home on Windows."""

import os
import sysconfig

SYSTEM_VARIABLES = ("SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT")


def variables(home, scratch):
    """Return the variables that keep Segue and the tools inside `home`. The PATH has Python alone, and so no git."""
    scripts = sysconfig.get_path("scripts")
    python = sysconfig.get_config_var("installed_base")
    return {
        "USERPROFILE": str(home),
        "APPDATA": str(home / "AppData/Roaming"),
        "LOCALAPPDATA": str(home / "AppData/Local"),
        "TEMP": str(scratch),
        "TMP": str(scratch),
        "PATH": os.pathsep.join([scripts, python, os.path.join(python, "Library", "bin")]),
    }
