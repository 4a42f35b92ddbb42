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
        self._holders: dict[str, int] = {}
        self._cores = os.process_cpu_count() or 1
        if 0 < len(self._gpus) < self._gpus_each:
            advice = f"a trial asks for {self._gpus_each} GPUs, and this machine shows {len(self._gpus)}: ask for fewer"
            raise ManifestError((self._path, advice))

        if self._gpus:
            self.concurrency = min(spec.concurrency, len(self._gpus) // self._gpus_each)
        else:
            fitting = max(1, int(self._cores / max(1, self._request(template, "cpu"))))
            self.concurrency = spec.limits.max_concurrent_trials or min(fitting, _UNASKED_CONCURRENCY)

    def shortcomings(self) -> Iterator[Problem]:
        if self._gpus_each and not self._gpus:
            yield self._path, f"this machine shows no GPU, so trials run without. {_VISIBLE} or nvidia-smi lists them"
        if self.concurrency < (self._spec.limits.max_concurrent_trials or 0):
            yield "spec.limits.maxConcurrentTrials", f"this machine's GPUs hold {self.concurrency} at a time"

    def defaults(self) -> dict[str, str]:
        """Numerical libraries start a thread for every core, which makes trials side by side many times slower."""
        return {"OMP_NUM_THREADS": str(max(1, self._cores // self.concurrency))} if self.concurrency > 1 else {}

    def take_gpus(self, trial_index: int) -> dict[str, str]:
        """The variables that confine a trial to its own GPUs."""
        taken = [gpu for gpu in self._gpus if gpu not in self._holders][: self._gpus_each]
        self._holders |= dict.fromkeys(taken, trial_index)
        return {_VISIBLE: ",".join(taken)} if taken else {}

    def release_gpus(self, trial_index: int) -> None:
        self._holders = {gpu: holder for gpu, holder in self._holders.items() if holder != trial_index}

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
