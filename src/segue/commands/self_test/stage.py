"""The throwaway folder of one self-test, the environment that points to it, and what the sandbox must hide."""

import os
import shlex
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

import segue
from segue.commands.self_test.programs import installation_of
from segue.core.paths import XDG, user_dir
from segue.tools.registry import tools_and_profiles
from segue.tools.store import log_of

SYSTEM_PATH = ("/usr/bin", "/bin")


class Stage(Struct, frozen=True):
    """What the sandbox allows. Only `folder` can be written. `hidden` cannot be read, except for `visible` in it."""

    folder: str
    hidden: list[str]
    visible: list[str]

    @property
    def home(self) -> Path:
        """The throwaway home."""
        return Path(self.folder, "home")

    @property
    def workspace(self) -> Path:
        """The empty project that the conversation runs in."""
        return Path(self.folder, "project")

    def environment(self) -> dict[str, str]:
        """Return the whole environment inside the sandbox. No variable is inherited, so no key or override is."""
        environment = {
            "HOME": str(self.home),
            "TMPDIR": f"{self.folder}/tmp",
            "PATH": os.pathsep.join([f"{self.folder}/bin", *SYSTEM_PATH]),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",  # the system's settings may name a credential helper
        }
        if os.path.exists("/bin/bash"):
            environment["SHELL"] = "/bin/bash"
        return environment


def build_stage(folder: Path, programs: Mapping[str, Path], shared_folders: tuple[str, ...]) -> Stage:
    """Prepare `folder` for a test that runs `programs`, which are given by their commands' names.

    `shared_folders` are the system's folders in which other programs keep their sockets and temporary files.
    """
    for name in ("home", "project", "tmp", "bin"):
        (folder / name).mkdir(parents=True)
    for name, program in programs.items():
        # A script and not a link, because some programs find their files beside the path that started them.
        launcher = folder / "bin" / name
        launcher.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.quote(str(program))} "$@"\n'))
        launcher.chmod(0o700)

    hidden = {path.resolve() for path in (*_private_paths(), *map(Path, shared_folders))}
    hidden.discard(Path("/"))  # the home of some users in containers

    needed = python_folders()
    for program in programs.values():
        needed += installation_of(program)
    visible = set()
    for path in needed:
        holds_hidden_folder = any(each.is_relative_to(path.resolve()) for each in hidden)
        if path.exists() and not holds_hidden_folder:
            visible.update([path, path.resolve()])
    return Stage(folder=str(folder), hidden=sorted(map(str, hidden)), visible=sorted(map(str, visible)))


def python_folders() -> list[Path]:
    """Return the folders in which Python, Segue and its dependencies are installed."""
    return [Path(path) for path in (sys.prefix, sys.base_prefix, *import_path())]


def import_path() -> list[str]:
    """Return the folders from which the sandbox imports this same Segue and its dependencies."""
    folders = sys.path if sys.flags.safe_path else sys.path[1:]  # the first is the current folder, or the script's
    segue_folder = str(Path(segue.__file__).parents[1])
    folders = [folder for folder in folders if os.path.isabs(folder)]
    return folders if segue_folder in folders else [segue_folder, *folders]


def _private_paths() -> list[Path]:
    """Return the user's home, and the stores and settings that a variable or a setting may have moved out of it."""
    import pwd  # Windows has no such module

    paths = [Path.home()]
    paths += [user_dir(kind, "") for kind in XDG]
    for tool in tools_and_profiles().values():
        paths += tool.store.places()
    paths += [Path(log_of(path)) for path in paths if os.path.isfile(path)]  # a store's file is a database
    if runtime_folder := os.environ.get("XDG_RUNTIME_DIR"):  # the sockets of the keyring and of daemons
        paths.append(Path(runtime_folder))
    with suppress(KeyError):  # a user in a container may have no entry
        paths.append(Path(pwd.getpwuid(os.getuid()).pw_dir))  # a program may ask the system, and ignore HOME
    return paths
