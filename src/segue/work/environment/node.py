"""Copy `node_modules`, and keep Node from using the workspace packages of the user's checkout."""

import filecmp
import json
from collections.abc import Iterator
from pathlib import Path

from segue.core.coerce import as_dict, as_text
from segue.core.workcopy import state_file
from segue.work.environment.copying import Copier, hide_from_git
from segue.work.environment.layout import NODE_MANIFESTS, Layout

MODULES = "node_modules"
# What Yarn's Plug'n'Play has in place of node_modules
YARN_FILES = (
    ".pnp.cjs",
    ".pnp.loader.mjs",
    ".pnp.data.json",
    ".yarn/cache",
    ".yarn/unplugged",
    ".yarn/install-state.gz",
)
# The files in node_modules in which pnpm writes absolute paths
FILES_WITH_PATHS = (
    ".bin/*",
    ".modules.yaml",
    ".pnpm-workspace-state*.json",
    ".pnpm/node_modules/.bin/*",
    ".pnpm/*/node_modules/*/node_modules/.bin/*",
)
DEPENDENCY_KINDS = ("dependencies", "devDependencies", "optionalDependencies")


def copy_modules(copier: Copier) -> None:
    """Copy each project's installed packages. A link to a workspace package then leads to the worktree's."""
    layout = copier.layout
    for project in layout.projects(NODE_MANIFESTS):
        if not (layout.worktree / project).is_dir():
            continue
        copy = copier.copy_from_checkout(layout.checkout / project / MODULES)
        if copy:
            hide_from_git(copy)
            for pattern in FILES_WITH_PATHS:
                copier.rewrite(copy.glob(pattern))
        for name in YARN_FILES:
            copier.copy_from_checkout(layout.checkout / project / name)


def block_users_packages(layout: Layout) -> None:
    """Make an import of a workspace package fail if the worktree cannot satisfy it.

    Node looks in the `node_modules` of every parent folder, and a worktree lies inside the checkout. So a file or a
    package that a builder deleted would be found in the checkout. An empty package in between ends that search.
    """
    modules = layout.checkout / MODULES
    for package in _installed_in(modules):
        if _is_users_source(layout, package):
            name = package.relative_to(modules).as_posix()
            manifest = state_file(layout.checkout, MODULES) / name / "package.json"
            if not manifest.exists():
                manifest.parent.mkdir(parents=True, exist_ok=True)
                manifest.write_text(json.dumps({"name": name, "exports": {}}))


def doubts(layout: Layout) -> Iterator[str]:
    """Yield a sentence for each package that Node would load from somewhere else than the worktree's source files."""
    for project in layout.projects(NODE_MANIFESTS):
        folder = layout.worktree / project
        for package in _installed_in(folder / MODULES):
            if _is_users_source(layout, package):
                yield f"{package.relative_to(layout.worktree)} leads to {package.resolve()}."
        yield from _stale_copies(layout, folder)


def _installed_in(modules: Path) -> list[Path]:
    """Return the packages directly in a `node_modules` folder, including those in a scope such as `@shop`."""
    return sorted([*modules.glob("[!.@]*"), *modules.glob("@*/*")])


def _is_users_source(layout: Layout, package: Path) -> bool:
    twin = layout.twin_of(package)
    return twin is not None and MODULES not in twin.relative_to(layout.worktree).parts


def _stale_copies(layout: Layout, folder: Path) -> Iterator[str]:
    """Yield a sentence for each local dependency that was installed as a copy, and whose source has since changed."""
    for name, source in _local_dependencies(layout, folder).items():
        candidates = [parent / MODULES / name for parent in (folder, *folder.parents)]
        installed = next((path for path in candidates if path.is_relative_to(layout.worktree) and path.exists()), None)
        if installed and installed.resolve() != source and _differs(layout, source, installed):
            copy = installed.relative_to(layout.worktree)
            yield f"{copy} is an old copy of {source.relative_to(layout.worktree)}, and not a link to it."


def _local_dependencies(layout: Layout, folder: Path) -> dict[str, Path]:
    """Return, by name, the source folder of each dependency that a project takes from the same repository."""
    manifest = manifest_of(folder)
    sources = {}
    for kind in DEPENDENCY_KINDS:
        for name, version in as_dict(manifest.get(kind)).items():
            if as_text(version).startswith("file:"):
                sources[name] = (folder / version.removeprefix("file:")).resolve()
            elif as_text(version).startswith("workspace:") and not _is_linked(folder / MODULES / name):
                sources |= _workspace_named(layout, name)
    return {name: source for name, source in sources.items() if source.is_relative_to(layout.worktree)}


def _is_linked(package: Path) -> bool:
    """Say whether a package is not a copy. pnpm links to a copy in its own folder if a dependency is "injected"."""
    return not package.exists() or ".pnpm" not in package.resolve().parts


def _workspace_named(layout: Layout, name: str) -> dict[str, Path]:
    folders = [layout.worktree / project for project in layout.projects(NODE_MANIFESTS)]
    for folder in folders:
        if manifest_of(folder).get("name") == name:
            return {name: folder}
    return {}


def _differs(layout: Layout, source: Path, copy: Path) -> bool:
    """Say whether `copy` has a tracked file of `source` that has since been changed or deleted."""
    folder = source.relative_to(layout.worktree)
    for file in layout.files:
        if not file.is_relative_to(folder):
            continue
        original = layout.worktree / file
        copied = copy / file.relative_to(folder)
        if copied.is_file() and not (original.is_file() and filecmp.cmp(original, copied, shallow=False)):
            return True
    return False


def manifest_of(folder: Path) -> dict[str, object]:
    """Read a project's package.json. It is empty if the file is missing or broken."""
    try:
        return as_dict(json.loads((folder / "package.json").read_bytes()))
    except (OSError, ValueError):  # the checks themselves report a broken manifest
        return {}
