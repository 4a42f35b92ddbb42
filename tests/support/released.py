"""The last release, from which users upgrade. Its source comes out of this repository's history."""

import shutil
import tarfile

import pytest

from hack.paths import ROOT
from tests.support.clusters import IMAGE_REPOSITORY
from tests.support.prerequisites import run

COMMIT = "08eb4cb"
TAG = "released"
IMAGE = f"{IMAGE_REPOSITORY}:{TAG}"
# The release's own Dockerfile would spend minutes on installing Python and the libraries once more.
_DOCKERFILE = f"""
FROM {IMAGE_REPOSITORY}:test
USER 0
COPY operator/sweepjob /released
RUN cd /opt/sweepjob/lib/python3.*/site-packages \\
 && rm -r sweepjob && mv /released sweepjob && python -m compileall -q sweepjob
USER 65532:65532
"""


def check_out(folder):
    """Fills the folder with the release's package and chart, and a Dockerfile. Skips the test without the commit."""
    if (
        not shutil.which("git")
        or run("git", "cat-file", "-e", f"{COMMIT}^{{commit}}", cwd=ROOT, check=False).returncode
    ):
        pytest.skip(f"the upgrade on a cluster needs the commit {COMMIT}: use a full clone, or `git fetch --unshallow`")
    archive = folder / "source.tar"
    run("git", "archive", "--output", archive, COMMIT, "operator", "charts", cwd=ROOT)
    with tarfile.open(archive) as tar:
        tar.extractall(folder)
    (folder / "Dockerfile").write_text(_DOCKERFILE)
    return folder
