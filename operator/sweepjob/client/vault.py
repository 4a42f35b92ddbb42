"""Reaches the files that a sweep's vault stores, whether or not the vault still runs."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.api.sweep import SweepJob
from sweepjob.client.connection import Connection
from sweepjob.client.executing import CommandError, execute
from sweepjob.client.unpacking import unpack
from sweepjob.client.visiting import LIFE_SECONDS, EndedError, await_start, visiting
from sweepjob.errors import NotFoundError, SweepError
from sweepjob.files import tree
from sweepjob.files.parcel import as_file, write_parcel
from sweepjob.vault.place import NOTHING_STORED

_CONTAINER = "vault"
_JOB_LABEL = "batch.kubernetes.io/job-name"
_ADDED_LABELS = (f"{names.GROUP}/", "batch.kubernetes.io/", "controller-uid", "job-name")
_TRIES = 3


@contextmanager
def reached(connection: Connection, sweep: SweepJob) -> Iterator[Vault | None]:
    """None if the sweep has had no need of one. One pod serves all transfers within the block."""
    name = names.vault_name(sweep.metadata.name, sweep.metadata.origin)
    try:
        job = connection.request("GET", f"/apis/batch/v1/namespaces/{connection.namespace}/jobs/{name}")
    except NotFoundError:
        job = None
    with ExitStack() as visits:
        yield job and Vault(connection, sweep, job, visits)


class Vault:
    def __init__(self, connection: Connection, sweep: SweepJob, job: Json, visits: ExitStack) -> None:
        self._connection, self._sweep, self._job, self._visits = connection, sweep, job, visits
        [self._container] = [
            each for each in job["spec"]["template"]["spec"]["containers"] if each["name"] == _CONTAINER
        ]
        words = [*self._container["command"], *self._container.get("args", ())]
        serve = words.index("serve")
        # The kubelet reads $$ as $.
        self._program, self._place = words[:serve], words[serve + 1].replace("$$", "$")
        self._pod: str | None = None

    def download(self, trial: str, destination: Path) -> bool:
        """Whether the trial has files. They arrive whole or not at all."""
        try:
            self._run("pack", trial, lambda output: unpack(as_file(output), destination))
        except CommandError as error:
            if error.exit_code != NOTHING_STORED:
                raise
            return False
        return True

    def upload(self, trial: str, folder: Path) -> None:
        """Makes what the folder holds the trial's files, whole or not at all."""

        try:
            self._run("unpack", trial, list, lambda: write_parcel(*tree.read_all(str(folder))))
        except tree.ChangedError as error:
            raise SweepError(f"{error}: try again") from None

    def _run(
        self,
        verb: str,
        trial: str,
        take: Callable[[Iterator[bytes]], object],
        give: Callable[[], Iterable[bytes]] | None = None,
    ) -> None:
        """Tries again, as the vault leaves when the sweep ends, and a newer save may replace what is being read."""
        command = [*self._program, verb, self._place, trial]
        failure = f"the files of {trial} could not be {'stored' if give else 'read'}"
        for tries_left in reversed(range(_TRIES)):
            self._pod = self._pod or self._serving_pod() or self._visit()
            try:
                with execute(
                    self._connection, self._pod, _CONTAINER, command, failure, give() if give else None
                ) as output:
                    take(output)
                return
            except CommandError as error:
                if error.exit_code == NOTHING_STORED or not tries_left:
                    raise
            self._visits.close()
            self._pod = None
            time.sleep(1)  # For the kubelet to tell that a container has ended.

    def _serving_pod(self) -> str | None:
        """Its node may be the only one that can mount the disk."""
        selector = f"{_JOB_LABEL}={self._job['metadata']['name']}"
        for pod in self._connection.items(self._connection.path("pods"), labelSelector=selector):
            states = [
                each["state"] for each in pod["status"].get("containerStatuses", ()) if each["name"] == _CONTAINER
            ]
            is_ending = pod["metadata"].get("deletionTimestamp") or any("terminated" in state for state in states)
            if pod["status"]["phase"] in ("Pending", "Running") and not is_ending:
                with suppress(NotFoundError, EndedError):
                    await_start(self._connection, self._connection.path("pods", pod["metadata"]["name"]))
                    return str(pod["metadata"]["name"])
        return None

    def _visit(self) -> str:
        """A pod like the vault's, with its disk or its identity, that only waits."""
        template = self._job["spec"]["template"]
        waiting = {key: value for key, value in self._container.items() if not key.endswith("Probe") and key != "args"}
        waiting["command"] = [self._program[0], "-c", f"import time; time.sleep({LIFE_SECONDS})"]
        labels = template["metadata"].get("labels", {})
        metadata = {
            "labels": {key: value for key, value in labels.items() if not key.startswith(_ADDED_LABELS)}
            | names.NOT_BACKED_UP,
            "annotations": template["metadata"].get("annotations", {}),
        }
        pod = {"metadata": metadata, "spec": template["spec"] | {"containers": [waiting]}}
        return self._visits.enter_context(visiting(self._connection, self._sweep, pod))
