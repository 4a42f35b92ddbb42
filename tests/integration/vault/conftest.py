import sys
from contextlib import closing
from secrets import token_hex

import pytest

from sweepjob.files import courier, wholeness
from tests.support.buckets import BUCKET, s3_server
from tests.support.vaults import Site

collect_ignore_glob = [] if sys.platform == "linux" else ["test_*.py"]


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with s3_server(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def site(tmp_path):
    """With a folder as its place, and no vault yet."""
    with closing(Site(tmp_path, tmp_path / "disk/tune")) as site:
        yield site


@pytest.fixture
def bucket_site(tmp_path, s3, monkeypatch):
    for name, value in s3.environment.items():
        monkeypatch.setenv(name, value)
    prefix = f"{token_hex(4)}/tune"
    with closing(Site(tmp_path, f"s3://{BUCKET}/{prefix}")) as site:
        site.objects, site.bucket = lambda: s3.read(prefix), s3.store(prefix)
        yield site


@pytest.fixture(params=["site", "bucket_site"])
def any_site(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def hasty(monkeypatch):
    """Couriers in this process look and rest twenty times as fast."""
    monkeypatch.setattr(courier, "_LOOK_SECONDS", 0.025)
    monkeypatch.setattr(courier, "_IDLE_PER_LOOK", 1)
    monkeypatch.setattr(wholeness, "REST_SECONDS", 0.1)
    monkeypatch.setattr(wholeness, "BRIEF_REST_SECONDS", 0.0025)
