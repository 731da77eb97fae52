import pytest


@pytest.fixture(autouse=True)
def _own_working_directory(tmp_path, monkeypatch):
    """Runs write their reports to the working directory by default."""
    monkeypatch.chdir(tmp_path)
