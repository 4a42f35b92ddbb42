"""The `sweepjob` command, which is also the plugin `kubectl sweep`.

Commands import the library lazily, so that `--help` and completion wait for neither pydantic nor Kubernetes.
"""

from sweepjob.cli.group import main

__all__ = ["main"]
