"""Installs etcd, Kubernetes, Helm and an S3 server from conda-forge into `.tools/`. Needs neither root nor conda."""

import sys

from hack import conda_forge
from hack.paths import TOOLS

# These programs are for Linux only, like the full cluster and the vault that need them.
_LISTS = ("tools.txt", "node-tools.txt") if sys.platform == "linux" else ("tools.txt",)

if __name__ == "__main__":
    conda_forge.install(_LISTS, TOOLS)
