import re
import sys

import pytest

from sweepjob.errors import ManifestError
from sweepjob.manifest.checks import check_sweep
from sweepjob.manifest.parsing import parse_sweep
from sweepjob.metrics.settings import CollectorSettings
from tests.support.local_sweeps import manifest, run
from tests.support.manifests import sweep
from tests.support.own_folder import own_folder  # noqa: F401


def reading(path):
    return parse_sweep(sweep(metrics={"source": "tensorboard", "path": path}))


@pytest.mark.parametrize(
    ("path", "folder", "is_shared"),
    [
        ("runs/${{trial.name}}", "runs/sweep-abc-7", False),
        ("runs/${{ trial.name }}/${{\ttrial.index}}", "runs/sweep-abc-7/7", False),
        ("${{ trial.outputDir }}/logs", "/out/logs", False),
        ("runs", "runs", True),
    ],
)
def test_they_are_filled_in_as_in_a_command(path, folder, is_shared):
    job = reading(path)
    check_sweep(job)
    settings = CollectorSettings.of(job.spec, "sweep-abc-7")
    assert (settings.folder("/out"), settings.shares_path) == (folder, is_shared)


@pytest.mark.parametrize("text", ["${{ trial.nmae }}", "${{parameters.rate}}", "${{trial name}}", "${{trial.name}"])
def test_any_other_is_refused(text):
    with pytest.raises(ManifestError, match=rf"spec.metrics.path: {re.escape(text)} is not a placeholder.*trial.index"):
        check_sweep(reading("runs/${{trial.name}}/" + text))


def test_a_local_trial_reports_through_such_a_path():
    script = (
        "import sys, tensorboardX\n"
        "with tensorboardX.SummaryWriter(sys.argv[1]) as writer: writer.add_scalar('accuracy', 0.5, 1)"
    )
    path = "runs/${{ trial.name }}"
    trainer = {"command": [sys.executable, "-c", script, path]}
    job = manifest(values=[1], container=trainer, metrics={"source": "tensorboard", "path": path})
    assert run(job).best_score == 0.5
