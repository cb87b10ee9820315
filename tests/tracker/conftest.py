import pytest


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("segue.core.http.FIRST_PAUSE", 0.001)
    monkeypatch.setattr("segue.tracker.applying.POLL_SECONDS", 0.01)
    monkeypatch.setattr("segue.tracker.applying.SETTLE_SECONDS", 0.05)
