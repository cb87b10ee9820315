"""No module of Segue imports itself through others, even from inside a function."""

from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


def test_there_is_no_import_cycle():
    # An import under TYPE_CHECKING never runs, so it cannot be part of a cycle.
    graph = grimp.build_graph("segue", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "segue.core.errors" in imports["segue.cli.main"]
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        cycle = error.args[1]
        pytest.fail(" imports ".join(reversed(cycle)))
