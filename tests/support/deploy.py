"""`make deploy`: rebuilds the images and upgrades the release on the cluster that `make cluster` started."""

import sys

from tests.support.clusters import LocalCluster

if __name__ == "__main__":
    cluster = LocalCluster()
    try:
        cluster.deploy()
    except AssertionError as failure:
        sys.exit(str(failure))
    print(f"The operator is ready. To look around: export KUBECONFIG={cluster.kubeconfig()}")
