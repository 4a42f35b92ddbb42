"""The checks on a manifest before it is run here or sent anywhere."""

import logging
from collections.abc import Iterator

lazy from kubernetes import client

from sweepjob.api.base import Json
from sweepjob.api.spec import SweepSpec
from sweepjob.api.sweep import SweepJob
from sweepjob.errors import ManifestError, Problem
from sweepjob.explaining import closest
from sweepjob.launch.commands import Trainer
from sweepjob.manifest.advice import likely_mistakes
from sweepjob.manifest.checks import check_sweep

_log = logging.getLogger(__name__)

# Kubernetes' own lists take half a second to import, which a template with only these need not wait for.
_EVERYDAY_FIELDS = {
    "V1PodSpec": {"containers", "restartPolicy", "terminationGracePeriodSeconds"},
    "V1Container": {"name", "image", "command", "args", "env", "resources"},
}


def check_manifest(job: SweepJob) -> None:
    """Raises ManifestError. With no API server to refuse it, a misspelt `args` would just never reach the trials."""
    check_sweep(job)
    path, pod = "spec.trial.template.spec", Trainer.find(job.spec.trial).pod
    problems = list(_unknown_fields(path, pod, "V1PodSpec"))
    for position, container in enumerate(pod["containers"]):
        problems += _unknown_fields(f"{path}.containers[{position}]", container, "V1Container")
    if problems:
        raise ManifestError(*problems)


def reviewed(job: SweepJob) -> SweepJob:
    """Checks the manifest, and warns of likely mistakes."""
    check_manifest(job)
    for path, advice in likely_mistakes(job.spec):
        _log.warning("%s: %s", path, advice)
    return job


def image_problems(spec: SweepSpec) -> list[Problem]:
    trainer, advice = Trainer.find(spec.trial), "is missing, and a cluster needs an image to run the trainer in"
    return [] if trainer.container.get("image") else [(f"{trainer.path}.image", advice)]


def _unknown_fields(path: str, members: dict[str, Json], model: str) -> Iterator[tuple[str, str]]:
    if members.keys() <= _EVERYDAY_FIELDS[model]:
        return
    known = list(getattr(client, model).attribute_map.values())
    for name in members:
        if name not in known:
            meant = closest(name, known)
            advice = f"did you mean {meant}?" if meant else "check its spelling and indentation"
            yield f"{path}.{name}", f"unknown field: {advice}"
