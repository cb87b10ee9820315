"""How Devin is reached, and for which repositories. Only the user has a say: a clone cannot redirect the key."""

import os
import re
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.http import safe_address
from segue.core.settings import Settings, user_settings
from segue.remote.inputs import REPOSITORY

PARTICIPANT = "devin-api"
API = "https://api.devin.ai"
PERMISSIONS = "ViewOrgSessions and ManageOrgSessions"
KEY_HINT = f"Set DEVIN_API_KEY to a key with {PERMISSIONS}, and DEVIN_ORG_ID to its organization."
ALLOW_HINT = "Add OWNER/REPO to repositories under [devin] in your own config.toml, or to SEGUE_DEVIN_REPOSITORIES."


class Credentials(NamedTuple):
    key: str
    organization: str


def credentials() -> Credentials:
    found = {name: os.environ.get(name, "").strip() for name in ("DEVIN_API_KEY", "DEVIN_ORG_ID")}
    if missing := [name for name, value in found.items() if not value]:
        raise SegueError("unauthorized", f"{' and '.join(missing)} must be set.", KEY_HINT)
    if not re.fullmatch(r"org[-_][\w-]{1,200}", found["DEVIN_ORG_ID"], re.ASCII):  # it goes into every path
        raise SegueError("unauthorized", "DEVIN_ORG_ID is not an organization's id, which begins org-.", KEY_HINT)
    return Credentials(*found.values())


def address() -> str:
    settings = _settings()
    try:
        return safe_address(settings.values.get("api", API))
    except SegueError as error:
        raise settings.invalid("api", "is not a plain https address", error.hint or "") from None


def repositories() -> list[str]:
    """Those of the settings and of the variable, in lower case."""
    settings, hint = _settings(), "Name each as OWNER/REPO. There are no wildcards."
    saved = [each.strip() for each in settings.texts("repositories")]
    if not all(map(REPOSITORY.fullmatch, saved)):
        raise settings.invalid("repositories", "has an item that is not a repository", hint)
    named = os.environ.get("SEGUE_DEVIN_REPOSITORIES", "").replace(",", " ").split()
    if not all(map(REPOSITORY.fullmatch, named)):
        raise SegueError("invalid_settings", "SEGUE_DEVIN_REPOSITORIES has an item that is not a repository.", hint)
    return [each.lower() for each in (*saved, *named)]


def _settings() -> Settings:
    return user_settings().section("devin", {"api": str, "repositories": list})
