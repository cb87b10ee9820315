"""Recognise by its path a file that usually holds credentials."""

import fnmatch
import re
from functools import cache

_SETTINGS_ENDINGS = ("json", "yml", "yaml", "toml", "ini", "xml", "txt", "csv", "conf", "cfg", "properties")
_SETTINGS_NAMES = ("secret", "secrets", "*[._-]secrets", "credentials", "*[._-]credentials", "creds", "passwords")
_NAMES = (
    *(".env", ".env.*", ".env-*", ".env_*", "*.env", ".envrc", ".dev.vars", ".dev.vars.*", ".flaskenv"),
    *("*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.pkcs12", "*.ppk", "*.jks", "*.keystore", "*.keytab", "*.kdbx"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "*_rsa", "*_ed25519", "secring.gpg", "*.ovpn"),
    *(".netrc", "_netrc", ".pypirc", ".npmrc", ".git-credentials", ".pgpass", "pgpass.conf", ".my.cnf", ".htpasswd"),
    *(".dockercfg", ".s3cfg", ".boto", ".vault-token", ".vault_pass*", ".terraformrc", "*.tfrc.json", "rclone.conf"),
    *("*.tfvars", "*.tfvars.json", "*.tfstate", "*.tfstate.*", "kubeconfig", "*.kubeconfig", "*.publishsettings"),
    *("credentials", ".secrets", "*.secret", "*.secrets", "auth.json", "token.json", "oauth_creds.json"),
    *("client_secret*.json", "*service[_-]account*.json", "serviceaccount*.json", "*-adminsdk-*.json"),
    *("local.settings.json", "keystore.properties", "key.properties", "*accesskeys.csv"),
    *(f"{name}.{ending}" for name in _SETTINGS_NAMES for ending in _SETTINGS_ENDINGS),
)
_FOLDERS = frozenset((".ssh", ".aws", ".azure", ".gnupg", ".kube", ".secrets"))
_PATH_ENDINGS = ("/.docker/config.json", "/gh/hosts.yml")
_PUBLIC_ENDINGS = (".example", ".sample", ".template", ".dist", ".pub")


def is_credential_file(path: str) -> bool:
    """Say whether a path, as git writes it, names a file of credentials. Templates and public keys do not count."""
    path = path.lower()
    *folders, name = path.split("/")
    if name.endswith(_PUBLIC_ENDINGS):
        return False
    if _FOLDERS.intersection(folders) or f"/{path}".endswith(_PATH_ENDINGS):
        return True
    return _any_name().match(name) is not None


@cache
def _any_name() -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, _NAMES)))
