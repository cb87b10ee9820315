"""Where Jira's credentials may go. Only the user decides that, since anyone can write a repository's settings."""

import os
from base64 import b64encode

import msgspec

from segue.conversation.secrets import Redactor
from segue.core.coerce import well_formed
from segue.core.errors import SegueError
from segue.core.http import Service, safe_address
from segue.core.paths import config_dir
from segue.core.settings import user_settings
from segue.tracker.settings import SITE_HINT, origin

KEYS = {"sites": list, "gateway": str}
VARIABLES = ("JIRA_API_EMAIL", "JIRA_API_TOKEN")
HINT = "Check JIRA_API_EMAIL, JIRA_API_TOKEN and the account's permissions. A scoped token needs [jira] gateway."


class Tenant(msgspec.Struct, rename="camel"):
    cloud_id: str


def access(site: str) -> tuple[str, str]:
    """The address of the site's API, and the Authorization header for it."""
    table = user_settings().section("jira", KEYS)
    named = [origin(each) for each in table.texts("sites")]
    if None in named:
        raise table.invalid("sites", "has an item that is not a site's address", SITE_HINT)
    if safe_address(site) not in (*named, origin(os.environ.get("JIRA_SITE", ""))):
        hint = f"If it is yours, add it to sites under [jira] in {config_dir() / 'config.toml'}, or set JIRA_SITE."
        raise SegueError("site_not_allowed", f"Only the repository names {site}, so it gets no credentials.", hint)
    if missing := [name for name in VARIABLES if not _variable(name)]:
        hint = "Set both JIRA_API_EMAIL and JIRA_API_TOKEN, to your Atlassian account's address and API token."
        raise SegueError("no_credentials", f"Jira needs {' and '.join(missing)}.", hint)
    if gateway := _variable("JIRA_GATEWAY") or table.values.get("gateway"):
        return f"{safe_address(origin(gateway) or '')}/ex/jira/{_cloud_id(site)}", f"Basic {_login()}"
    return site, f"Basic {_login()}"


def without_secrets(text: str) -> str:
    """Jira's own token goes even if it does not look like one."""
    for secret in (_login().rstrip("="), _variable("JIRA_API_TOKEN")):
        if len(secret) >= 8:
            text = text.replace(secret, "<REDACTED:JIRA_API_TOKEN>")
    return Redactor(os.environ).text(well_formed(text))


def _cloud_id(site: str) -> str:
    tenant = Service("Jira", site, {}, "Check the site's address.").call("GET", "/_edge/tenant_info").json(Tenant)
    if not tenant.cloud_id.replace("-", "").isalnum():
        raise SegueError("malformed_reply", "Jira gave a cloud id that Segue cannot read.", "Check its address.")
    return tenant.cloud_id


def _login() -> str:
    return b64encode(os.fsencode(":".join(map(_variable, VARIABLES)))).decode()


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()
