import os
from pathlib import Path

import pytest

from sweepjob import ManifestError
from sweepjob.local.machine import Machine
from sweepjob.local.template import Template
from sweepjob.manifest.parsing import parse_sweep
from tests.support.local_sweeps import manifest, phases, run


def gpus(count):
    return {"resources": {"limits": {"nvidia.com/gpu": count}}}


def machine(**fields):
    spec = parse_sweep(manifest(**{"limits": {}} | fields)).spec
    return Machine(spec, Template(spec))


def test_no_two_running_trials_share_a_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    script = "G=$PROJECT/$CUDA_VISIBLE_DEVICES; mkdir $G || exit 1; sleep 0.2; rmdir $G; report $CUDA_VISIBLE_DEVICES"

    result = run(manifest(script, range(5), container=gpus(1), limits={"maxConcurrentTrials": 4}))

    assert phases(result) == ["Succeeded"] * 5
    assert {trial.status.score for trial in result.trials} <= {3, 5}
    assert result.sweep.spec.limits.max_concurrent_trials == 4


def test_gpus_are_found_with_nvidia_smi(monkeypatch, own_folder):
    listing = "".join(f"GPU {index}: NVIDIA H100 (UUID: GPU-{index})\n" for index in range(5))
    Path("nvidia-smi").write_text(f"#!/bin/sh\nprintf '{listing}'")
    Path("nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(own_folder))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    found = machine(container=gpus("2"))

    assert found.slots == 2
    assert [found.devices(index)["CUDA_VISIBLE_DEVICES"] for index in range(2)] == ["0,1", "2,3"]


@pytest.mark.parametrize("visible", ["", "-1"])
def test_without_a_gpu_trials_run_on_the_cpu_with_a_warning(monkeypatch, caplog, visible):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)

    assert phases(run(manifest(values=[1], container=gpus(1)))) == ["Succeeded"]
    assert "shows no GPU" in caplog.text


def test_a_trial_that_needs_more_gpus_than_there_are_is_refused(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")

    with pytest.raises(ManifestError, match="asks for 2 GPUs"):
        machine(container=gpus(2))


@pytest.mark.parametrize(
    ("cores", "fields", "concurrency", "threads"),
    [
        (2, {}, 2, "1"),
        (64, {}, 4, "16"),
        (8, {"container": {"resources": {"requests": {"cpu": "3500m"}}}}, 2, "4"),
        (2, {"container": {"resources": {"limits": {"cpu": 16}}}}, 1, None),
        (2, {"limits": {"maxConcurrentTrials": 10}}, 10, "1"),
    ],
)
def test_the_default_concurrency_fits_the_cores(monkeypatch, cores, fields, concurrency, threads):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(cores), raising=False)

    found = machine(**fields)

    assert (found.slots, found.defaults().get("OMP_NUM_THREADS")) == (concurrency, threads)
