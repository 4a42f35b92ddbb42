"""A fixture for the tests that run sweeps on this machine."""

import pytest


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """The test runs in an empty folder, and sees no other test's local sweeps."""
    folder = tmp_path.resolve() / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("PROJECT", str(folder))  # Trials work elsewhere, and meet the test here.
    return folder
