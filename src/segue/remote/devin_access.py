"""Read Devin's credentials, its address, and the repositories that it may work on.

They come only from the user's environment and settings, so that a cloned repository cannot redirect the key.
"""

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
    """An API key, and the id of its organization."""

    key: str
    organization: str


def credentials() -> Credentials:
    """Read the credentials from the environment. Raises `unauthorized` if they are missing or malformed."""
    values = {name: os.environ.get(name, "").strip() for name in ("DEVIN_API_KEY", "DEVIN_ORG_ID")}
    missing = [name for name, value in values.items() if not value]
    if missing:
        raise SegueError("unauthorized", f"{' and '.join(missing)} must be set.", KEY_HINT)
    organization = values["DEVIN_ORG_ID"]
    if not re.fullmatch(r"org[-_][\w-]{1,200}", organization, re.ASCII):  # it goes into every request's path
        raise SegueError("unauthorized", "DEVIN_ORG_ID is not an organization's id, which begins org-.", KEY_HINT)
    return Credentials(key=values["DEVIN_API_KEY"], organization=organization)


def address() -> str:
    """Return the API's address, after checking that it is safe to send a key there."""
    settings = _settings()
    try:
        return safe_address(settings.values.get("api", API))
    except SegueError as error:
        raise settings.invalid("api", "is not a plain https address", error.hint or "") from None


def repositories() -> list[str]:
    """Return the allowed repositories in lower case, from the user's settings and SEGUE_DEVIN_REPOSITORIES."""
    settings = _settings()
    hint = "Name each as OWNER/REPO. There are no wildcards."
    from_settings = [name.strip() for name in settings.texts("repositories")]
    if not all(REPOSITORY.fullmatch(name) for name in from_settings):
        raise settings.invalid("repositories", "has an item that is not a repository", hint)
    from_variable = os.environ.get("SEGUE_DEVIN_REPOSITORIES", "").replace(",", " ").split()
    if not all(REPOSITORY.fullmatch(name) for name in from_variable):
        raise SegueError("invalid_settings", "SEGUE_DEVIN_REPOSITORIES has an item that is not a repository.", hint)
    return [name.lower() for name in from_settings + from_variable]


def _settings() -> Settings:
    return user_settings().section("devin", {"api": str, "repositories": list})
