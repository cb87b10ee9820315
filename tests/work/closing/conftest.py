import pytest

from tests.rig.services.forges import serving


@pytest.fixture
def github(team, project, home, monkeypatch):
    with serving("github", project, home, monkeypatch) as hub:
        yield hub
