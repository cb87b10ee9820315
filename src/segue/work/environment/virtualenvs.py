"""Find the user's virtualenvs, and copy them so that their editable installs and scripts lead to the worktree."""

import os
import shlex
import shutil
from pathlib import Path

from segue.work.agents.supervising import Watch, last_line_of
from segue.work.environment.copying import Copier, hide_from_git, replace_content
from segue.work.environment.layout import PYTHON_MANIFESTS, Layout

# The files in which installers write absolute paths
FILES_WITH_PATHS = (
    "bin/*",
    "lib/*/site-packages/*.pth",
    "lib/*/site-packages/*.egg-link",
    "lib/*/site-packages/_*.py",  # the import hooks of editable installs
    "lib/*/site-packages/*.dist-info/direct_url.json",
)
# What an editable install generates beside a project's source, and needs there
GENERATED_FILES = ("*.egg-info", "src/*.egg-info", "build/__editable__.*", "*/_version.py", "src/*/_version.py")
MAX_SHEBANG_BYTES = 127


def is_virtualenv(folder: Path) -> bool:
    """Say whether `folder` is a virtualenv."""
    return os.path.isfile(folder / "pyvenv.cfg")


def virtualenvs_in(folder: Path) -> list[Path]:
    """Return the virtualenvs directly in `folder`, such as `.venv`."""
    return sorted(child for child in folder.glob("*") if is_virtualenv(child))


def active_virtualenv(layout: Layout, watch: Watch) -> Path | None:
    """Return the virtualenv that the user's commands get without naming it, if the repository could use one."""
    activated = os.environ.get("VIRTUAL_ENV")
    if activated and is_virtualenv(Path(activated)) and layout.has_python():
        return Path(activated)
    if not layout.has_file_named(PYTHON_MANIFESTS):
        return None

    has_own = bool(virtualenvs_in(layout.checkout))
    if (layout.checkout / "poetry.lock").exists() and not has_own:
        # Poetry names a virtualenv after the project's path, so it would give the worktree a new and empty one.
        printed = last_line_of(["poetry", "env", "info", "--path"], layout.checkout, watch)
        if printed and is_virtualenv(Path(printed)):
            return Path(printed)

    python = shutil.which("python3")
    if python and is_virtualenv(Path(python).parent.parent):
        return Path(python).parent.parent
    return None


def copy_virtualenvs(copier: Copier, active: Path | None, spare_folder: Path) -> list[Path]:
    """Copy the virtualenvs that the worktree needs, and return the copies.

    A virtualenv in the checkout keeps its place. The others go in `spare_folder`, where no linter wanders into them.
    """
    layout = copier.layout
    copies = []
    for project in layout.projects(PYTHON_MANIFESTS):
        for virtualenv in virtualenvs_in(layout.checkout / project):
            copy = copier.copy_from_checkout(virtualenv)
            if copy:
                copies.append(copy)

    chosen_for_uv = os.environ.get("UV_PROJECT_ENVIRONMENT")
    others = [active, layout.checkout / chosen_for_uv if chosen_for_uv else None]
    for number, other in enumerate(others):
        if not other or not is_virtualenv(other):
            continue
        copied_already = copier.moves.get(str(other.resolve()))
        if copied_already:
            copier.moves[str(other)] = copied_already
            continue
        copy = spare_folder / f"virtualenv-{number}"
        shutil.rmtree(copy, ignore_errors=True)  # a kill may have left it half copied
        copier.copy(other, copy)
        copies.append(copy)

    for copy in copies:
        _relocate(copier, copy)
    return copies


def copy_generated_files(copier: Copier) -> None:
    """Copy the untracked files without which an editable install cannot be imported, such as its `_version.py`."""
    layout = copier.layout
    if not layout.has_file_named(PYTHON_MANIFESTS):
        return
    tracked = {layout.checkout / file for file in layout.files}
    for project in layout.projects(PYTHON_MANIFESTS):
        for pattern in GENERATED_FILES:
            for path in set((layout.checkout / project).glob(pattern)) - tracked:
                copier.copy_from_checkout(path)


def _relocate(copier: Copier, virtualenv: Path) -> None:
    """Make a copied virtualenv refer to itself and to the worktree."""
    for pattern in FILES_WITH_PATHS:
        copier.rewrite(virtualenv.glob(pattern))
    for script in virtualenv.glob("bin/*"):
        if script.is_file() and not script.is_symlink():
            _fix_shebang(script, virtualenv)
    hide_from_git(virtualenv)


def _fix_shebang(script: Path, virtualenv: Path) -> None:
    """Have the shell start a script's Python, if that path has a space or is now too long for a `#!` line."""
    start = b"#!" + os.fsencode(virtualenv / "bin") + b"/"
    with script.open("rb") as file:
        if file.read(len(start)) != start:
            return
        rest_of_line = file.readline()
        body = file.read()
    if b" " not in start and len(start + rest_of_line) <= MAX_SHEBANG_BYTES:
        return
    name, *options = os.fsdecode(rest_of_line).split()
    python = shlex.join([str(virtualenv / "bin" / name), *options])
    # The shell runs the second line. To Python, the second and third lines are a string.
    header = f"#!/bin/sh\n'''exec' {python} \"$0\" \"$@\"\n' '''\n"
    replace_content(script, os.fsencode(header) + body)
