"""Choose names for Segue's skills and agents that do not shadow the user's own."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy
from segue.tools.edits import OwnFile
from segue.tools.plugin import AGENTS, sources
from segue.tools.wiring import Setup, Wiring

DISTINCTIVE_LINE = 60  # A line of this many characters is not in two files by chance.
DECLARED_NAME = re.compile(r"""^name\s*[:=]\s*["']?([\w-]+)["']?\s*$""", re.MULTILINE)


class Place(NamedTuple):
    """Where a tool looks for skills, commands or agents. In `pattern`, `{}` is the name."""

    folder: Path
    pattern: str

    def path_of(self, name: str) -> Path:
        """Return the path of the file that would have this name."""
        return self.folder / self.pattern.format(name)

    def files(self) -> Iterator[tuple[Path, str, set[str]]]:
        """Yield each file's path, text and names. Some tools take the name from the path, and others from the text."""
        prefix, suffix = self.pattern.split("{}")
        for path in sorted(self.folder.glob(self.pattern.format("*"))):
            name_in_path = path.relative_to(self.folder).as_posix().removeprefix(prefix).removesuffix(suffix)
            text = _text_of(path)
            declared = DECLARED_NAME.findall(text)[:1]
            yield path, text, {name.lower() for name in (name_in_path, *declared)}


class Naming:
    """The names of Segue's skills and agents in one tool.

    `setup` has the chosen names. `clashes` has the user's file for each usual name that had to be given up.
    `wrote` says whether a text is in the install record.
    """

    def __init__(self, wiring: Wiring, setup: Setup, wrote: Callable[[str], bool]) -> None:
        self.wiring = wiring
        self.setup = setup
        self.clashes: dict[str, Path] = {}
        self._wrote = wrote
        source_lines = [line for source in sources().values() for line in _text_of(source).splitlines()]
        self._distinctive_lines = {line for line in source_lines if len(line) >= DISTINCTIVE_LINE}
        if wiring.to_type():  # A tool without commands gets no skills or agents.
            self.setup = setup._replace(names=self._choose())

    def other_forms(self) -> Iterator[OwnFile]:
        """Yield Segue's files as an earlier install may have written them, under each name that they can have."""
        possible = {usual: self.wiring.forms.possible_names(usual) for usual in sources()}
        for rank in range(max(map(len, possible.values()))):
            names = {usual: choices[rank] for usual, choices in possible.items() if rank < len(choices)}
            yield from self.wiring.plugin_files(self.setup._replace(names=names))

    def is_segues(self, path: Path) -> bool:
        """Say whether a file came from Segue. It still does if the user edited it, or a teammate installed it."""
        return self._is_segues_text(_text_of(path))

    def _is_segues_text(self, text: str) -> bool:
        return self._wrote(text) or not self._distinctive_lines.isdisjoint(text.splitlines())

    def _choose(self) -> dict[str, str]:
        """Give each skill and agent its first free name. A free name that is already installed is kept."""
        users_commands = self._users_names(is_agent=False)
        users_agents = self._users_names(is_agent=True)
        names = {}
        for usual in sources():
            is_agent = usual in AGENTS
            taken = users_agents if is_agent else users_commands
            possible = self.wiring.forms.possible_names(usual)
            free = [name for name in possible if name not in taken]
            places = self._install_places(self.setup, is_agent)
            installed = [name for name in free if any(self.is_segues(place.path_of(name)) for place in places)]
            names[usual] = (installed or free or possible)[0]
            if free and possible[0] in taken:
                self.clashes[usual] = taken[possible[0]]
        return names

    def _users_names(self, is_agent: bool) -> dict[str, Path]:
        """Return the names of the user's agents, or of their commands and skills, each with its file."""
        names: dict[str, Path] = {}
        for scope in self._scopes():
            names |= self.wiring.names_in_settings(scope, is_agent)
            for place in (*self._install_places(scope, is_agent), *self._other_places(scope, is_agent)):
                for path, text, file_names in place.files():
                    if not self._is_segues_text(text):
                        names |= dict.fromkeys(file_names, path)
        return names

    def _scopes(self) -> list[Setup]:
        """Return the user's setup and the current project's, since a tool loads both."""
        scopes = [self.setup._replace(project=None)]
        with suppress(SegueError, OSError):
            scopes.append(self.setup._replace(project=self.setup.project or WorkCopy.at().root))
        return scopes

    def _install_places(self, scope: Setup, is_agent: bool) -> list[Place]:
        """Return where Segue puts its agents, or its skills and commands."""
        forms = self.wiring.forms
        places = [] if is_agent else [Place(self.wiring.skills_folder(scope), "{}/SKILL.md")]
        pattern = forms.agents if is_agent else forms.commands
        if pattern:
            places.append(Place(self.wiring.folder(scope), pattern))
        return places

    def _other_places(self, scope: Setup, is_agent: bool) -> list[Place]:
        """Return where else the tool finds agents, or skills and commands."""
        forms = self.wiring.forms
        folder = self.wiring.folder(scope)
        if is_agent:
            return [Place(folder, pattern) for pattern in forms.other_agents]
        places = [Place(folder, pattern) for pattern in forms.other_commands]
        return places + [Place(scope.project or Path.home(), pattern) for pattern in forms.shared_skills]


def _text_of(path: Path) -> str:
    """Return a file's text, or nothing if it is missing or cannot be read."""
    try:
        return path.read_bytes().decode("utf-8-sig", errors="replace") if path.is_file() else ""
    except OSError:
        return ""
