"""The lists of public names and error codes agree with the code and the docs."""

import ast
import inspect
import re
import subprocess
import sys
import typing
from pathlib import Path

import segue
from tests.promises.snapshot import read_snapshot

SOURCE = Path(segue.__file__).parent
API_PAGE = Path(__file__).parents[2] / "docs/api.md"


def test_all_lists_exactly_the_imported_names():
    tree = ast.parse((SOURCE / "__init__.py").read_text())
    (imports,) = (node.body for node in tree.body if isinstance(node, ast.If))
    imported = [name.asname or name.name for statement in imports for name in statement.names]
    assert sorted(imported) == sorted(segue.__all__)
    assert all(hasattr(segue, name) for name in segue.__all__)


def test_a_name_is_imported_only_when_it_is_used():
    script = "import segue, sys; {}; print(*(name for name in sys.modules if name.startswith('segue.')))"

    def loaded_after(statement):
        return subprocess.check_output([sys.executable, "-c", script.format(statement)], text=True).split()

    assert loaded_after("hasattr(segue, 'no_such_name')") == []
    assert sorted(loaded_after("segue.SegueError")) == ["segue.core", "segue.core.errors"]


def test_the_result_type_of_each_function_is_exported():
    exported = [getattr(segue, name) for name in segue.__all__]
    missing = set()
    for function in filter(inspect.isfunction, exported):
        result = typing.get_type_hints(function)["return"]
        for cls in (result, *typing.get_args(result)):  # the arguments of `list[X]` or `X | None`
            is_segues = getattr(cls, "__module__", "").startswith("segue.")
            if is_segues and cls not in exported:
                missing.add(cls)
    assert missing == set()


def test_the_api_page_explains_each_error_code_once():
    section = API_PAGE.read_text().partition("\n## Error codes\n")[2].partition("\n## ")[0]
    first_cells = re.findall(r"^\|(.+?)\|", section, re.MULTILINE)
    documented = re.findall(r"`(\w+)`", " ".join(first_cells))
    assert sorted(documented) == sorted(typing.get_args(segue.ErrorCode))


def test_each_released_error_code_is_still_used():
    files = (path for path in SOURCE.rglob("*.py") if path != SOURCE / "core/errors.py")
    source = "".join(path.read_text() for path in files)
    assert [code for code in read_snapshot()["errors"] if f'"{code}"' not in source] == []
