import sys
from contextlib import closing

import pytest

from tests.support.vaults import Site

collect_ignore_glob = [] if sys.platform == "linux" else ["test_*.py"]


@pytest.fixture
def site(tmp_path):
    """With a folder as its place, and no vault yet."""
    with closing(Site(tmp_path, tmp_path / "disk/tune")) as site:
        yield site
