"""The records of a sweep at the limit of 20,000 trials, with long curves and many metrics.

They are copies of a small simulated sweep's, each with its own name, score and place in the order of finishing.
"""

import json
import random
import time
from base64 import b64encode
from collections.abc import Iterator
from itertools import batched, islice
from pathlib import Path
from typing import Any

import requests

from sweepjob import simulate
from sweepjob.api import names
from sweepjob.api.sweep import SweepJob
from sweepjob.api.trial import SweepTrial
from sweepjob.local.store import Store
from tests.support import manifests
from tests.support.control_plane import ControlPlane
from tests.support.kube import Kube
from tests.support.waiting import eventually

NAME = "large"
TRIALS = 20_000
INTERVALS = 1000
METRICS = 32
_ORIGINALS = 20
_AT_ONCE = 50


def _train(parameters: dict[str, float]) -> Iterator[dict[str, float]]:
    noise = random.Random(parameters["p0"])
    for interval in range(1, INTERVALS + 1):
        accuracy = 0.9 * parameters["p0"] * interval / (interval + 50) + noise.random() / 20
        yield {"accuracy": accuracy} | {f"metric_{number}": noise.random() for number in range(METRICS)}


class LargeSweep:
    """It has ended. The policy stopped about half of its trials, after 500 intervals."""

    def __init__(self, trials: int = TRIALS) -> None:
        self._trials = trials
        self._manifest = manifests.sweep(
            NAME,
            searchSpace={f"p{number}": {"type": "uniform", "min": 0, "max": 1} for number in range(8)},
            sampling={"algorithm": "random", "seed": 1},
            earlyTermination={"type": "median", "delayEvaluation": INTERVALS // 2},
            limits={"maxTotalTrials": _ORIGINALS, "maxConcurrentTrials": 4},
        )
        self._small = simulate(self._manifest, _train)
        self._manifest["spec"]["limits"]["maxTotalTrials"] = trials
        noise = random.Random(0)
        self._scores = [trial.status.score for trial in self._small.trials]
        self._scores += [self._scores[index % _ORIGINALS] - noise.random() / 10 for index in range(_ORIGINALS, trials)]
        self._leaders = sorted(range(trials), key=lambda index: -self._scores[index])[:50]

    def status(self, uid: str) -> dict[str, Any]:
        status, best = self._small.sweep.status.to_dict(), self._small.best_trial
        status["bestTrial"]["name"] = names.trial_name(NAME, uid, best.spec.index)
        counts = {phase: count * self._trials // _ORIGINALS for phase, count in status["trials"].items()}
        progress = f"{self._trials}/{self._trials}"
        return status | {"trials": counts, "leaders": self._leaders, "progress": progress, "observedGeneration": 1}

    def records(self, uid: str) -> Iterator[dict[str, Any]]:
        for index in range(self._trials):
            record, name = self._small.trials[index % _ORIGINALS].to_dict(), names.trial_name(NAME, uid, index)
            own = {names.SWEEP_UID_LABEL: uid, names.TRIAL_LABEL: name, names.INDEX_LABEL: str(index)}
            record["metadata"] = {"name": name, "labels": record["metadata"]["labels"] | own}
            record["spec"]["index"] = record["status"]["bookkeeping"]["finishOrder"] = index
            record["status"]["score"] = self._scores[index]
            record["status"]["logTail"] = "epoch done, and all is well so far\n" * 80
            yield record

    def while_running(self, uid: str) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        """The status and the records that differ if some early trials are still running."""
        status, records = self.status(uid), list(islice(self.records(uid), _ORIGINALS, _ORIGINALS + _AT_ONCE))
        for record in records:
            status["trials"][record["status"]["phase"].lower()] -= 1
            record["status"]["phase"] = "Running"
        status["trials"]["running"] = len(records)
        return status | {"phase": "Running", "reason": None, "message": None}, records

    def store_in(self, project: Path) -> None:
        store, now = Store(project, NAME), time.time()
        metadata = {"name": NAME, "uid": NAME, "generation": 1, "creationTimestamp": now}
        job = SweepJob.model_validate(self._manifest | {"metadata": metadata, "status": self.status(NAME)})
        store.path.mkdir(parents=True)
        store.create(job, now)
        for records in batched(self.records(NAME), _AT_ONCE, strict=False):
            store.save(job.status, map(SweepTrial.model_validate, records), now)

    def store_on(self, plane: ControlPlane) -> None:
        """The first trial goes through the API server. The rest go straight into etcd, which saves a quarter hour."""
        kube = Kube(plane.kubeconfig)
        uid = kube.create(self._manifest)["metadata"]["uid"]
        kube.patch("SweepJob", NAME, {"status": self.status(uid)}, "status")
        records = self.records(uid)
        first = next(records)
        kube.create(first | {"metadata": names.owned_by(NAME, uid, "") | first["metadata"]})
        assigned = kube.patch("SweepTrial", first["metadata"]["name"], first, "status")["metadata"]
        del assigned["resourceVersion"]

        def put(record: dict[str, Any]) -> dict[str, Any]:
            metadata = assigned | record["metadata"] | {"uid": record["metadata"]["name"]}
            key = f"/registry/{names.GROUP}/sweeptrials/{kube.namespace}/{metadata['name']}"
            value = json.dumps(record | {"metadata": metadata}, separators=(",", ":"))
            return {
                "requestPut": {"key": b64encode(key.encode()).decode(), "value": b64encode(value.encode()).decode()}
            }

        for batch in batched(map(put, records), _AT_ONCE, strict=False):
            requests.post(f"{plane.etcd_url}/v3/kv/txn", json={"success": batch}, timeout=60).raise_for_status()
        last = f"{names.INDEX_LABEL}={self._trials - 1}"
        eventually(lambda: kube.list("SweepTrial", last, resourceVersion="0"), timeout=600, interval=2)
