"""Installs etcd, the Kubernetes programs and Helm from conda-forge into `.tools/`. Needs neither root nor conda."""

import sys

from hack import conda_forge
from hack.paths import TOOLS

# The node's programs exist only for Linux, like the full cluster that needs them.
_LISTS = ("tools.txt", "node-tools.txt") if sys.platform == "linux" else ("tools.txt",)

if __name__ == "__main__":
    conda_forge.install(_LISTS, TOOLS)
