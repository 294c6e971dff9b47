import pytest
from fixtures.make_release_1_1 import FOLDER


@pytest.fixture
def among_fixtures(monkeypatch):
    """The paths in the fixtures start from their folder."""
    monkeypatch.chdir(FOLDER)
