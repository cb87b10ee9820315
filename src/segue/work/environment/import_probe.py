"""Print, as one line of JSON, where this Python would import some packages from. None of them is imported.

Usage: python -B -c SOURCE NAME...

The project's own Python runs this text, so it uses only the standard library, and nothing newer than Python 3.8.
"""

import sys

if sys.path[:1] == [""]:  # the current folder, which a script such as pytest does not search
    del sys.path[0]

import json
from importlib import metadata, util


def place_of(name: str) -> str:
    """Return the file or folder that `name` is imported from, or an empty string."""
    try:
        spec = util.find_spec(name)
    except (ImportError, ValueError):
        return ""
    if not spec:
        return ""
    if spec.has_location and spec.origin:
        return spec.origin
    return next(iter(spec.submodule_search_locations or []), "")


def install_sources() -> "list[str]":
    """Return the URL of each package that was installed from a folder or a file."""
    records = [distribution.read_text("direct_url.json") for distribution in metadata.distributions()]
    return [json.loads(record).get("url", "") for record in records if record]


def hooked_folders() -> "list[str]":
    """Return the folders in which setuptools' import hooks look for a module that is found nowhere else."""
    hooks = [module for name, module in list(sys.modules.items()) if name.startswith("__editable__")]
    return [folder for hook in hooks for folder in getattr(hook, "MAPPING", {}).values()]


if __name__ == "__main__":
    places = {name: place_of(name) for name in sys.argv[1:]}
    print(json.dumps({"places": places, "path": sys.path, "sources": install_sources(), "hooked": hooked_folders()}))
