"""Finds sweeps on this machine and on the cluster."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sweepjob.api.base import Json
from sweepjob.api.sweep import SweepStatus
from sweepjob.client.handle import SweepHandle
from sweepjob.client.local import LocalSweep
from sweepjob.client.scope import Scope
from sweepjob.errors import NotFoundError, SweepError
from sweepjob.local import projects
from sweepjob.local.store import Store
lazy from sweepjob.client.cluster import ClusterSweep
lazy from sweepjob.client.connection import Connection

_log = logging.getLogger(__name__)


class Listed(NamedTuple):
    """A sweep as a list shows it. The manifest stays plain data, since a cluster may hold one that is not valid."""

    handle: SweepHandle
    manifest: Json

    @property
    def status(self) -> SweepStatus:
        return SweepStatus.model_validate(self.manifest.get("status", {}))


def get(
    name: str,
    *,
    namespace: str | None = None,
    context: str | None = None,
    kubeconfig: str | Path | None = None,
    cluster: bool = False,
    folder: str | Path | None = None,
    local: bool = False,
) -> SweepHandle:
    """An existing sweep, on the cluster or on this machine. The arguments are the command line's options."""
    scope = Scope(
        namespace=namespace, context=context, kubeconfig=kubeconfig, cluster=cluster, folder=folder, local=local
    )
    return find_sweep(name, scope, certain=True)


def find_sweep(name: str, scope: Scope | None = None, *, certain: bool = False) -> SweepHandle:
    """The sweep of that name. If there is one here and one on the cluster, the scope must say which.

    When the cluster cannot be asked, a local sweep is taken with a warning, unless the answer must be `certain`.
    """
    scope = scope or Scope()
    local = None if scope.only_cluster else _nearest(name, scope)
    if scope.only_local or not (scope.only_cluster or scope.has_cluster()):
        if local is None:
            cluster = "" if scope.only_local else ", and no kubeconfig that names a cluster"
            raise NotFoundError(
                f"there is no sweep {name!r} in {scope.folder or 'any known folder'}{cluster}: "
                "`sweepjob list` shows the sweeps, and --folder names their manifest's folder"
            )
        return local
    try:
        remote = ClusterSweep(Connection(scope), name)
        remote.status()
    except SweepError as error:
        if local is None:
            raise
        if certain and not isinstance(error, NotFoundError):
            raise SweepError(f"add --local if you mean the sweep in {local.location}. Otherwise, {error}") from error
        if not isinstance(error, NotFoundError):
            _log.warning(
                "using the sweep in %s, since the cluster could not be asked. --local skips it", local.location
            )
        return local
    if local:
        raise SweepError(
            f"{name!r} is a sweep in both {local.location} and {remote.location}: add --local or --cluster"
        )
    return remote


def list_sweeps(scope: Scope | None = None, *, all_namespaces: bool = False) -> list[Listed]:
    """The local sweeps, nearest first, and then the cluster's."""
    scope = scope or Scope()
    found = [] if scope.only_cluster else list(_local_sweeps(scope))
    if scope.only_local or not (scope.only_cluster or all_namespaces or scope.has_cluster()):
        return found
    try:
        connection = Connection(scope)
        for item in connection.items((connection.within("") if all_namespaces else connection).path("sweepjobs")):
            metadata = item["metadata"]
            metadata.pop("managedFields", None)
            found.append(Listed(ClusterSweep(connection.within(metadata["namespace"]), metadata["name"]), item))
    except SweepError as error:
        if not found or all_namespaces:
            raise
        _log.warning("only local sweeps are listed: %s", error)
    return found


def _projects(scope: Scope) -> list[list[Path]]:
    return [[Path(scope.folder).resolve()]] if scope.folder else projects.by_distance()


def _nearest(name: str, scope: Scope) -> LocalSweep | None:
    for group in _projects(scope):
        stores = [store for project in group for store in Store.all_in(project) if store.name == name]
        if len(stores) > 1:
            folders = " and ".join(str(store.project) for store in stores)
            raise SweepError(f"{name!r} is a sweep in {folders}: choose with --folder, or add --cluster")
        if stores:
            return LocalSweep(stores[0])
    return None


def _local_sweeps(scope: Scope) -> Iterator[Listed]:
    for store in (store for group in _projects(scope) for project in group for store in Store.all_in(project)):
        try:
            yield Listed(handle := LocalSweep(store), handle.sweep().to_dict())
        except SweepError as error:
            _log.warning("%s", error)
