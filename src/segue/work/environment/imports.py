"""Ask Python where it would import the project's packages from, to verify that they come from the worktree."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

import msgspec

from segue.work.agents.supervising import Watch, last_line_of
from segue.work.environment.commands import programs_in
from segue.work.environment.layout import PYTHON_MANIFESTS, Layout
from segue.work.environment.virtualenvs import virtualenvs_in

PROBE = Path(__file__).with_name("import_probe.py")
PYTHON_NAME = re.compile(r"(python|pypy)[\d.]*")
PYTHON_IN_SCRIPT = re.compile(r"""^(?:#!|'''exec' )["']?(/[^\n"']*/(?:python|pypy)[\d.]*)\b""", re.MULTILINE)
SCRIPT_HEADER_BYTES = 1000
# Many projects have these, and some install them by mistake, so an installed one says nothing about this project.
COMMON_NAMES = {"tests", "test", "testing", "docs", "examples", "scripts", "tools", "benchmarks", "setup", "conftest"}
# A program that is written in Python, but runs the project's code in another Python
LAUNCHERS = {"poetry", "pdm", "pipenv", "hatch", "tox", "nox", "pre-commit"}


class Package(NamedTuple):
    """One of the repository's top-level packages or modules. Its paths are relative to the repository's root."""

    name: str
    project: PurePosixPath
    folder: PurePosixPath  # the folder that Python must search to find it


class Answer(msgspec.Struct):
    """What import_probe.py prints."""

    places: dict[str, str]
    path: list[str]
    sources: list[str]
    hooked: list[str]


class Imports:
    """Questions to the Pythons that some commands could start in a worktree."""

    def __init__(self, layout: Layout, commands: Iterable[str], variables: Mapping[str, str], watch: Watch) -> None:
        self.layout = layout
        self.variables = variables
        self.watch = watch
        self.packages = _packages(layout)
        self.pythons = self._find_pythons(commands) if layout.has_python() else []

    def folders_to_search_first(self) -> list[str]:
        """Return the worktree's folders that must go on PYTHONPATH, because Python would otherwise look elsewhere.

        That is so if the project is installed as a copy, or in a Python that is no virtualenv, such as conda's.
        """
        folders = []
        for python in self.pythons:
            answer = self._ask(python)
            if not answer:
                continue
            twins = [self.layout.twin_of(entry) for entry in answer.path if entry]
            folders += [twin for twin in twins if twin and twin.is_dir()]
            folders += [self.layout.worktree / package.folder for package in self._misplaced(answer)]
        return list(dict.fromkeys(str(folder) for folder in folders))

    def doubts(self) -> Iterator[str]:
        """Yield a sentence for each way in which Python could run other code than the worktree's."""
        for python in self.pythons:
            answer = self._ask(python)
            if not answer:
                yield f"{python} did not say where it imports from."
                continue
            for package in self._misplaced(answer):
                yield f"{python} imports {package.name} from {answer.places[package.name]}."
            for file in self._deleted_but_hooked(answer):
                yield f"{file} is deleted, but {python} would still import it from your checkout."

    def _ask(self, python: str) -> Answer | None:
        names = sorted({package.name for package in self.packages})
        command = [python, "-B", "-c", PROBE.read_text(encoding="utf-8"), *names]
        printed = last_line_of(command, self.layout.worktree, self.watch, self.variables)
        try:
            return msgspec.json.decode(printed, type=Answer)
        except msgspec.DecodeError:
            return None

    def _misplaced(self, answer: Answer) -> Iterator[Package]:
        """Yield the packages that Python finds somewhere else than among the worktree's source files."""
        layout = self.layout
        sources = [unquote(url.removeprefix("file://")) for url in answer.sources if url.startswith("file://")]
        installed_projects = {layout.twin_of(source) or Path(source) for source in sources}
        for package in self.packages:
            if not answer.places.get(package.name):
                continue  # the checks find it through their own folder, or else fail
            place = Path(os.path.realpath(answer.places[package.name]))
            if "site-packages" not in place.parts and place.is_relative_to(layout.worktree):
                continue
            twin = layout.twin_of(place)
            is_users_source = twin is not None and twin.is_relative_to(layout.worktree / package.folder / package.name)
            is_users_module = twin == layout.worktree / package.folder / f"{package.name}.py"
            # A project in a subfolder may be a sample that only shares its name with something that is installed.
            is_ours = not package.project.parts or layout.worktree / package.project in installed_projects
            if is_users_source or is_users_module or (is_ours and not self._is_namesake(package, place)):
                yield package

    def _is_namesake(self, package: Package, place: Path) -> bool:
        """Say whether the installed package at `place` only shares its name with one of the repository's folders."""
        folder = self.layout.worktree / package.folder / package.name
        is_plain_folder = folder.is_dir() and not (folder / "__init__.py").exists()
        return package.name in COMMON_NAMES or (is_plain_folder and place.name == "__init__.py")

    def _deleted_but_hooked(self, answer: Answer) -> Iterator[PurePosixPath]:
        """Yield the modules that the worktree lacks, and that an import hook would fetch from the checkout."""
        layout = self.layout
        hooked = {layout.twin_of(folder) for folder in answer.hooked}
        for file in layout.files:
            path = layout.worktree / file
            if file.suffix == ".py" and path.parent in hooked and not path.exists():
                yield file

    def _find_pythons(self, commands: Iterable[str]) -> list[str]:
        """Return the Pythons that the commands name or that their scripts use, and those of the virtualenvs."""
        layout = self.layout
        search_path = self.variables.get("PATH", os.environ.get("PATH"))
        pythons = []
        for project in layout.projects(PYTHON_MANIFESTS):
            pythons += [str(folder / "bin/python") for folder in virtualenvs_in(layout.worktree / project)]
        if self.variables.get("VIRTUAL_ENV"):
            pythons.append(os.path.join(self.variables["VIRTUAL_ENV"], "bin/python"))

        programs = [program for command in commands for program in programs_in(command)]
        if not pythons and layout.has_file_named(PYTHON_MANIFESTS):
            programs.append("python3")  # what a Makefile or a version manager's shim would start
        for program in programs:
            named = str(layout.worktree / os.path.expanduser(program)) if "/" in program else program
            path = shutil.which(named, path=search_path)
            if path and os.path.basename(path) not in LAUNCHERS:
                pythons.append(_python_of(path))
        return [python for python in dict.fromkeys(pythons) if os.path.exists(python)]


def _python_of(program: str) -> str:
    """Return the Python that a program is or starts, or an empty string."""
    if PYTHON_NAME.fullmatch(os.path.basename(program)):
        return program
    try:
        with open(program, "rb") as file:
            header = os.fsdecode(file.read(SCRIPT_HEADER_BYTES))
    except OSError:
        return ""
    found = PYTHON_IN_SCRIPT.search(header)
    return found[1] if found else ""


def _packages(layout: Layout) -> list[Package]:
    """Return the packages and modules in each project's `src` folder, and the packages beside its manifest."""
    projects = set(layout.projects(PYTHON_MANIFESTS))
    packages = []
    for file in layout.files:
        if file.suffix != ".py":
            continue
        for project in projects.intersection(file.parents):
            first, *rest = file.relative_to(project).with_suffix("").parts
            if first == "src" and rest:
                packages.append(Package(rest[0], project, project / "src"))
            elif rest in ([], ["__init__"]):
                packages.append(Package(first, project, project))
    importable = [package for package in packages if package.name.isidentifier() and not package.name.startswith("__")]
    return [package for package in dict.fromkeys(importable) if package.name not in sys.stdlib_module_names]
