"""Decide where Jira's credentials may go.

Only the user's own settings decide that, because anyone can write a repository's settings.
"""

import os
from base64 import b64encode

import msgspec

from segue.conversation.secrets import Redactor
from segue.core.coerce import well_formed
from segue.core.errors import SegueError
from segue.core.http import Service, safe_address
from segue.core.paths import config_dir
from segue.core.settings import Settings, user_settings
from segue.tracker.settings import SITE_HINT, origin

KEYS = {"sites": list, "gateway": str}
VARIABLES = ("JIRA_API_EMAIL", "JIRA_API_TOKEN")
HINT = "Check JIRA_API_EMAIL, JIRA_API_TOKEN and the account's permissions. A scoped token needs [jira] gateway."
MIN_SECRET_LENGTH = 8  # replacing anything shorter would garble ordinary text


class Tenant(msgspec.Struct, rename="camel"):
    """A site's answer about itself. The gateway knows a site by its `cloud_id`."""

    cloud_id: str


def access(site: str) -> tuple[str, str]:
    """Return the address of the site's API, and the Authorization header to send there.

    Raises `site_not_allowed` unless the user has named the site, and `no_credentials` if a variable is unset.
    """
    table = user_settings().section("jira", KEYS)
    _require_allowed(site, table)
    _require_credentials()
    authorization = f"Basic {_encoded_login()}"
    gateway = _variable("JIRA_GATEWAY") or table.values.get("gateway")
    if not gateway:
        return site, authorization
    gateway_address = safe_address(origin(gateway) or "")
    return f"{gateway_address}/ex/jira/{_cloud_id(site)}", authorization


def without_secrets(text: str) -> str:
    """Redact the secrets in text that goes to Jira or comes from it.

    Jira's own token is removed even if it does not look like a secret.
    """
    login = _encoded_login().rstrip("=")
    for secret in (login, _variable("JIRA_API_TOKEN")):
        if len(secret) >= MIN_SECRET_LENGTH:
            text = text.replace(secret, "<REDACTED:JIRA_API_TOKEN>")
    return Redactor(os.environ).text(well_formed(text))


def _require_allowed(site: str, table: Settings) -> None:
    """Refuse a site that neither the user's `[jira]` table nor JIRA_SITE names."""
    allowed = [origin(address) for address in table.texts("sites")]
    if None in allowed:
        raise table.invalid("sites", "has an item that is not a site's address", SITE_HINT)
    allowed.append(origin(os.environ.get("JIRA_SITE", "")))
    if safe_address(site) not in allowed:
        message = f"Only the repository names {site}, so it gets no credentials."
        hint = (
            f"If the site is yours, add it to sites under [jira] in {config_dir() / 'config.toml'}, or set JIRA_SITE."
        )
        raise SegueError("site_not_allowed", message, hint)


def _require_credentials() -> None:
    missing = [name for name in VARIABLES if not _variable(name)]
    if missing:
        hint = "Set JIRA_API_EMAIL to your Atlassian account's email address, and JIRA_API_TOKEN to its API token."
        raise SegueError("no_credentials", f"Jira needs {' and '.join(missing)}.", hint)


def _cloud_id(site: str) -> str:
    """Ask the site for its cloud id, without sending credentials."""
    service = Service("Jira", site, {}, "Check the site's address.")
    tenant = service.call("GET", "/_edge/tenant_info").json(Tenant)
    # The id becomes part of the address that gets the credentials, so it must not hold a path.
    if not tenant.cloud_id.replace("-", "").isalnum():
        raise SegueError("malformed_reply", "Jira gave a cloud id that Segue cannot read.", "Check the site's address.")
    return tenant.cloud_id


def _encoded_login() -> str:
    """Return `email:token`, encoded for HTTP basic authentication."""
    login = ":".join(_variable(name) for name in VARIABLES)
    return b64encode(os.fsencode(login)).decode()


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()
