"""A connection's tokens, encrypted. The key is in the system's keyring or, if the user asked, in an owner-only file."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from cryptography.fernet import Fernet, InvalidToken

from segue.context.connections import folder_of
from segue.core.errors import SegueError

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

SERVICE = "segue-context"


class Seal:
    """The caller holds the connection's lock."""

    def __init__(self, alias: str, key_in_file: bool) -> None:
        self._folder, self._key_in_file = folder_of(alias), key_in_file
        self._name = hashlib.sha256(os.fsencode(self._folder.folder)).hexdigest()[:32]
        self._key: str | None = None

    def check(self) -> None:
        """Fail now, and not after a login, if there is nowhere to keep a key."""
        self._stored_key()

    def create(self, secret: str) -> None:
        self._key = Fernet.generate_key().decode()
        if self._key_in_file:
            self._folder.write("key", self._key)
        else:
            with _keyring() as keyring:
                keyring.set_password(SERVICE, self._name, self._key)
        self.write(secret)

    def write(self, secret: str) -> None:
        self._folder.write("tokens", self._cipher().encrypt(secret.encode()).decode())

    def read(self) -> str:
        try:
            return self._cipher().decrypt(self._folder.read("tokens", str) or "").decode()
        except (InvalidToken, ValueError):
            hint = "Run segue context disconnect, and connect again."
            raise SegueError("context_unauthorized", "The connection's tokens or their key are lost.", hint) from None

    def forget_key(self) -> None:
        """A key's file goes with the connection's folder."""
        if not self._key_in_file and self._stored_key():
            with _keyring() as keyring:
                keyring.delete_password(SERVICE, self._name)

    def _cipher(self) -> Fernet:
        self._key = self._key or self._stored_key()
        return Fernet(self._key or "")

    def _stored_key(self) -> str | None:
        if self._key_in_file:
            return self._folder.read("key", str)
        with _keyring() as keyring:
            return keyring.get_password(SERVICE, self._name)


@contextmanager
def _keyring() -> Iterator["KeyringBackend"]:
    """A backend that ranks itself below 1 keeps nothing, or keeps it in a plain file."""
    import keyring
    from keyring.backends.chainer import ChainerBackend

    try:
        chosen = keyring.get_keyring()
        backend = chosen.backends[0] if isinstance(chosen, ChainerBackend) else chosen
        if backend.priority < 1:
            raise LookupError
        yield backend
    except Exception:  # each backend has errors of its own
        hint = (
            "Unlock or install one. Or connect with --key-file, which keeps the key in a file that only you can read."
        )
        raise SegueError(
            "no_keyring", "There is no system keyring to keep the key in, or it is locked.", hint
        ) from None
