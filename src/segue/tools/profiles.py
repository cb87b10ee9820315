"""Name a tool's further stores, such as a work and a personal folder of Claude Code.

A profile is set in the user's settings as `[tools.claude.profiles.work]`, and is then called `claude:work`.
"""

import os
import re
from pathlib import Path

from segue.core.paths import workspace_key
from segue.core.settings import Settings
from segue.tools.tool import Tool

# The name becomes part of file names, on systems that ignore letter case too.
PROFILE_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,31}")


def read_profiles(tool: Tool, tool_settings: Settings) -> list[Tool]:
    """Return the profiles in a tool's section of the settings, refusing any that cannot work."""
    names = tool_settings.values.get("profiles", {})
    if names and not tool.tested:
        raise tool_settings.invalid("profiles", f"is not supported for {tool.label}", "Set its root instead.")

    section = tool_settings.section("profiles", dict.fromkeys(names, dict))
    profiles: list[Tool] = []
    for name in names:
        if not PROFILE_NAME.fullmatch(name):
            raise section.invalid(name, "is not a profile's name", "Use up to 32 lower-case letters, digits, - and _.")
        profile_settings = section.section(name, {"root": str})
        root = root_in(profile_settings)
        if root is None:
            raise section.invalid(name, "has no root", 'Name its folder, as in: root = "~/work-agent"')

        profile = tool.with_profile(name, root)
        if problem := profile.store.profile_problem():
            raise profile_settings.invalid("root", problem, "Name another folder.")
        for earlier in profiles:
            if _is_same_folder(earlier.store.root, root):
                raise profile_settings.invalid("root", f"is also the root of {earlier.name}", "Keep one of the two.")
        profiles.append(profile)
    return profiles


def root_in(settings: Settings) -> Path | None:
    """Return the `root` of a tool or a profile, or None if it is not set. A relative path is refused."""
    if "root" not in settings.values:
        return None
    root = Path(os.path.expanduser(settings.values["root"]))
    if not root.is_absolute():
        raise settings.invalid("root", "is a relative path", "Give the full path, or one that starts with ~.")
    return root


def store_in_use(tool: Tool) -> Tool:
    """Return the profile whose store the tool's program would use in this shell, or else the tool itself.

    So a store has one name wherever Segue is called from, and a tool's plain name never means another account.
    """
    for profile in tool.profiles:
        variables = profile.store.environment()
        is_selected = bool(variables) and variables.items() <= os.environ.items()
        if is_selected or _is_same_folder(profile.store.root, tool.store.root):
            return profile
    return tool


def _is_same_folder(one: Path, other: Path) -> bool:
    return workspace_key(str(one)) == workspace_key(str(other))
