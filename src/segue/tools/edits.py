"""The changes that installing makes to a tool's setup, as data. `commands/install` applies and undoes them."""

from pathlib import Path
from typing import NamedTuple


class OwnFile(NamedTuple):
    """A file that belongs entirely to Segue. With a `proof`, any version of the file that has that text will do.

    `replaces` has the file's text as earlier versions of Segue wrote it, perhaps on a teammate's machine.
    """

    path: Path
    text: str
    proof: str = ""
    replaces: tuple[str, ...] = ()


class Member(NamedTuple):
    """A value to set under `keys` in the user's JSON or TOML file. With `is_default`, an existing value is kept."""

    path: Path
    keys: tuple[str, ...]
    value: object
    is_default: bool = False


class Hook(NamedTuple):
    """An item to append to the list under `keys` in the user's JSON or TOML file.

    `replaces` has the item as earlier versions of Segue wrote it, perhaps on a teammate's machine.
    """

    path: Path
    keys: tuple[str, ...]
    value: object
    replaces: tuple[object, ...] = ()


class Block(NamedTuple):
    """Marked lines to add to the user's instructions file."""

    path: Path
    text: str


Edit = OwnFile | Member | Hook | Block
