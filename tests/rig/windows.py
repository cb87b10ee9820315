"""What the tests need on Windows: a throwaway home, and a way to skip."""

import os
import sys
import sysconfig

import pytest

SYSTEM_VARIABLES = ("SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT")


def not_on_windows(need):
    """Return a mark that skips a test on Windows. `need` is what the test itself needs, and Windows lacks."""
    return pytest.mark.skipif(sys.platform == "win32", reason=f"the test needs {need}")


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
