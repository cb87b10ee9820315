"""Whose words on a pull request are trusted, according to the settings of its base branch."""

from collections.abc import Callable
from functools import cache

from segue.core.settings import Settings
from segue.forge.protocol import Forge

# The keys of the [forge] table
KEYS = {"required_reviewers": list, "trusted_authors": list, "count_approvals": bool, "service_accounts": dict}

IsTrusted = Callable[[str | None], bool]


def trust_in(forge: Forge, base: Settings) -> IsTrusted:
    """Return a function that says whether an account is trusted. A deleted account, None, never is.

    The trusted accounts are those in `trusted_authors`. If the settings list none, whoever may push is trusted.
    """
    listed = {plain_login(name) for name in base.section("forge", KEYS).texts("trusted_authors")}

    @cache
    def is_trusted(login: str | None) -> bool:
        if not login:
            return False
        return login.lower() in listed if listed else forge.can_write(login)

    return is_trusted


def plain_login(typed: str) -> str:
    """Turn an account's name as a person may type it, such as "@Name", into the form that is compared."""
    return typed.strip().removeprefix("@").lower()
