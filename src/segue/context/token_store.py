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
MIN_PRIORITY = 1  # a keyring backend that ranks itself lower keeps nothing, or keeps it in a plain file


class TokenStore:
    """Reads and writes one connection's encrypted tokens. The caller holds the connection's lock."""

    def __init__(self, alias: str, key_in_file: bool) -> None:
        self._folder = folder_of(alias)
        self._key_in_file = key_in_file
        # The keyring's entry is named by a hash, so that it does not reveal the alias.
        self._name = hashlib.sha256(os.fsencode(self._folder.folder)).hexdigest()[:32]
        self._key: str | None = None

    def check(self) -> None:
        """Raise if there is nowhere to keep a key. Call this before a login, so that the login is not wasted."""
        self._stored_key()

    def create(self, secret: str) -> None:
        """Make and store a new key, then store `secret` encrypted with it."""
        self._key = Fernet.generate_key().decode()
        if self._key_in_file:
            self._folder.write("key", self._key)
        else:
            with _keyring() as keyring:
                keyring.set_password(SERVICE, self._name, self._key)
        self.write(secret)

    def write(self, secret: str) -> None:
        """Store `secret`, encrypted with the existing key."""
        encrypted = self._cipher().encrypt(secret.encode())
        self._folder.write("tokens", encrypted.decode())

    def read(self) -> str:
        """Return the stored secret. Raises `context_unauthorized` if the secret or its key is lost."""
        try:
            cipher = self._cipher()
            encrypted = self._folder.read("tokens", str) or ""
            return cipher.decrypt(encrypted).decode()
        except (InvalidToken, ValueError):
            hint = "Run segue context disconnect, and connect again."
            raise SegueError("context_unauthorized", "The connection's tokens or their key are lost.", hint) from None

    def forget_key(self) -> None:
        """Delete the key from the keyring. A key in a file is deleted later, with the connection's folder."""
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
    """Yield the system's keyring. Any failure, also inside the block, becomes `no_keyring`."""
    import keyring
    from keyring.backends.chainer import ChainerBackend

    try:
        chosen = keyring.get_keyring()
        backend = chosen.backends[0] if isinstance(chosen, ChainerBackend) else chosen
        if backend.priority < MIN_PRIORITY:
            raise LookupError
        yield backend
    except Exception:  # each backend has errors of its own
        message = "There is no system keyring to keep the key in, or it is locked."
        hint = "Unlock or install a keyring. Or connect with --key-file, to keep the key in a file only you can read."
        raise SegueError("no_keyring", message, hint) from None
