"""Fills a folder with the Python that becomes `/usr/local` in the test cluster's base image."""

import sys
from pathlib import Path

from hack import conda_forge

if __name__ == "__main__":
    conda_forge.install(["base-image.txt"], Path(sys.argv[1]), runs_from=Path("/usr/local"))
