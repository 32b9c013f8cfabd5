import pytest


@pytest.fixture(autouse=True)
def _short_searches(monkeypatch):
    """The same searches as a user's, but ended sooner."""
    monkeypatch.setattr("tmnn.stock.trained.refuting.LONGEST", 200)
    monkeypatch.setattr("tmnn.stock.trained.checking.LONGEST", 200)
    monkeypatch.setattr("tmnn.stock.trained.boxes._MOST_WORK", 8e6)
