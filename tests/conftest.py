from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of real tracks and reference results, which is not part of the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the real tracks and reference results (../shared) are absent")
    return folder
