"""Where to look for sweeps."""

import os
from dataclasses import dataclass
from pathlib import Path

from sweepjob.errors import SweepError


@dataclass(frozen=True, kw_only=True)
class Scope:
    """With nothing set, both this machine and the current context's namespace."""

    namespace: str | None = None
    context: str | None = None
    kubeconfig: str | Path | None = None
    cluster: bool = False
    """Look only on the cluster. Each of the three fields above implies it."""
    folder: str | Path | None = None
    """The folder of a local sweep's manifest."""
    local: bool = False
    """Look only on this machine. `folder` implies it."""

    def __post_init__(self) -> None:
        if self.only_local and self.only_cluster:
            raise SweepError("--local and --folder do not go with --cluster, --namespace, --context or --kubeconfig")

    @property
    def only_cluster(self) -> bool:
        return bool(self.cluster or self.namespace or self.context or self.kubeconfig)

    @property
    def only_local(self) -> bool:
        return bool(self.local or self.folder)

    def kubeconfig_files(self) -> list[str]:
        listed = str(self.kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
        return [str(path) for path in (Path(each).expanduser() for each in listed) if path.is_file()]

    def has_cluster(self) -> bool:
        """There is a kubeconfig or, with none named, this process runs in a pod."""
        named = self.kubeconfig or self.context or os.environ.get("KUBECONFIG")
        return bool(self.kubeconfig_files()) or (not named and "KUBERNETES_SERVICE_HOST" in os.environ)
