import subprocess

import pytest

from segue.core import background
from segue.history.index import provisional


@pytest.fixture
def indexers(monkeypatch):
    """Any backlog counts as large. This lists the background indexers that are started, and ends them afterwards."""
    started = []
    start_detached = background.start_detached

    def start(*arguments):
        started.append(start_detached(*arguments))
        return started[-1]

    monkeypatch.setattr(provisional, "LARGE_BACKLOG", 1)
    monkeypatch.setattr(background, "start_detached", start)
    monkeypatch.setattr(background, "LOWEST_PRIORITY", 0)  # so that a busy machine does not starve the tests
    yield started
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def no_indexer(indexers, monkeypatch):
    """The background indexer starts, but ends without having done anything."""

    def start(*_):
        indexers.append(subprocess.Popen(["true"]))
        return indexers[-1]

    monkeypatch.setattr(background, "start_detached", start)
