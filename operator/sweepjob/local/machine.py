"""Shares this machine's cores and GPUs among the trials."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile

from sweepjob.api.spec import SweepSpec
from sweepjob.errors import ManifestError, Problem
from sweepjob.launch.resources import requested
from sweepjob.local.template import Template
from sweepjob.process.cores import thread_defaults

_GPU = "nvidia.com/gpu"
_VISIBLE = "CUDA_VISIBLE_DEVICES"
_UNASKED_CONCURRENCY = 4
"""Memory runs out before cores do, and a manifest that gives no limit says nothing of either."""


class Machine:
    def __init__(self, spec: SweepSpec, template: Template) -> None:
        self._spec = spec
        self._path = f"{template.path}.resources"
        self._gpus_each = int(self._request(template, _GPU))
        self._gpus = _visible_gpus() if self._gpus_each else []
        self._cores = os.process_cpu_count() or 1
        if 0 < len(self._gpus) < self._gpus_each:
            advice = f"a trial asks for {self._gpus_each} GPUs, and this machine shows {len(self._gpus)}: ask for fewer"
            raise ManifestError((self._path, advice))

        fitting = max(1, int(self._cores / max(1, self._request(template, "cpu"))))
        wanted = spec.workers.count if spec.workers else spec.concurrency
        if self._gpus:
            self.slots = min(wanted, len(self._gpus) // self._gpus_each)
        elif spec.workers or spec.limits.max_concurrent_trials:
            self.slots = wanted
        else:
            self.slots = min(fitting, _UNASKED_CONCURRENCY)

    def shortcomings(self) -> Iterator[Problem]:
        workers = self._spec.workers
        if self._gpus_each and not self._gpus:
            yield self._path, f"this machine shows no GPU, so trials run without. {_VISIBLE} or nvidia-smi lists them"
        if self.slots < (workers.count if workers else self._spec.limits.max_concurrent_trials or 0):
            path = "spec.workers.count" if workers else "spec.limits.maxConcurrentTrials"
            yield path, f"this machine's GPUs hold {self.slots} at a time"

    def defaults(self) -> dict[str, str]:
        each = self._spec.workers.most_trials_each if self._spec.workers else 1
        return thread_defaults(self._cores, min(self.slots * each, self._spec.concurrency))

    def gpus_of(self, slot: int) -> tuple[str, ...]:
        return tuple(self._gpus[slot * self._gpus_each : (slot + 1) * self._gpus_each])

    def devices(self, slot: int) -> dict[str, str]:
        """The variables that confine a trial to its slot's GPUs."""
        return {_VISIBLE: ",".join(self.gpus_of(slot))} if self._gpus else {}

    def _request(self, template: Template, resource: str) -> float:
        try:
            return requested(template.container, resource)
        except ValueError:
            raise ManifestError(
                (self._path, f"give {resource} as a number, as in `limits: {{{resource}: 1}}`")
            ) from None


def _visible_gpus() -> list[str]:
    if _VISIBLE in os.environ:
        listed = (name.strip() for name in os.environ[_VISIBLE].split(","))
        # CUDA ignores everything from the first entry that names no device, such as -1.
        return list(dict.fromkeys(takewhile(re.compile(r"\d+|(GPU|MIG)-.+").fullmatch, listed)))
    with suppress(OSError, subprocess.SubprocessError):
        listing = subprocess.run(["nvidia-smi", "--list-gpus"], capture_output=True, text=True, timeout=30, check=True)
        return re.findall(r"^GPU (\d+):", listing.stdout, re.MULTILINE)
    return []
