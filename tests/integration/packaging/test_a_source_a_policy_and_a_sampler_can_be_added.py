"""Follows the recipes of docs/architecture.md in a copy of the package."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from hack.paths import ROOT
from tests.support.local_sweeps import manifest

FILES = {
    "metrics/sources/note.py": """
from sweepjob.metrics.report import Report
from sweepjob.metrics.source import PodAccess, Source

class Note(Source):
    advice = "Write {name} to $NOTE."

    @staticmethod
    def variables(scratch, url, trainer):
        return {"NOTE": f"{scratch}/note"}

    @staticmethod
    def pod_access(settings, trainer):
        return PodAccess(variables=["INK"])

    def read(self):
        if not (note := self.surroundings.scratch / "note").exists():
            return None
        value = float(note.read_text())
        note.unlink()
        return [Report({self.surroundings.settings.primary_metric: value})]

SOURCE = Note
""",
    "stopping/policies/floor.py": """
from sweepjob.stopping.standings import Standings

class Floor(Standings):
    def threshold(self, peers):
        return self.policy.floor

JUDGE = Floor
""",
    "search/samplers/backwards.py": """
from sweepjob.search.samplers.sequence import SequenceSampler

def create(space, seed):
    return SequenceSampler(map(space.root.at, reversed(range(space.root.count))))
""",
}
REGISTRATIONS = [
    ("api/choices.py", "SourceName = Literal[", 'SourceName = Literal["note", '),
    ("api/choices.py", "Algorithm = Literal[", 'Algorithm = Literal["backwards", '),
    (
        "api/policies.py",
        "Policy = Annotated[\n    ",
        'class FloorPolicy(_Policy):\n    type: Literal["floor"] = "floor"\n    floor: float\n'
        "Policy = Annotated[FloorPolicy | ",
    ),
]
REPORT = 'note() { echo $1 > draft; mv draft "$NOTE"; while [ -e "$NOTE" ]; do sleep 0.01; done; }; '
POD = """
import json, sys
from sweepjob.kube.pod.sidecar import SidecarSettings, add_sidecar
from sweepjob.manifest.parsing import parse_sweep

spec = parse_sweep(json.load(open("sweep.json"))).spec
trainer = {"name": "train", "env": [{"name": "INK", "value": "blue"}]}
pod, settings = {"containers": [trainer]}, SidecarSettings("image", "Never", {}, "http://operator")
add_sidecar(pod, trainer, spec=spec, trial_name="sweep-0", output_mount={"mountPath": "/out"}, settings=settings)
print(json.dumps([{each["name"]: each["value"] for each in container["env"]} for container in pod["containers"]]))
"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Runs Python with the extended package, beside a `sweep.json` that uses all three."""
    folder = tmp_path_factory.mktemp("extended")
    package = shutil.copytree(ROOT / "operator/sweepjob", folder / "sweepjob")
    for path, code in FILES.items():
        (package / path).write_text(code)
    for path, old, new in REGISTRATIONS:
        (package / path).write_text((package / path).read_text().replace(old, new))
    sweep = manifest(
        REPORT + "case $X in 9) note 8; note 9;; 1) note 1; sleep 30;; esac",
        [0, 1, 9],
        metrics={"source": "note"},
        earlyTermination={"type": "floor", "floor": 5},
        sampling={"algorithm": "backwards"},
        limits={"maxTotalTrials": 3, "maxConcurrentTrials": 1},
    )
    (folder / "sweep.json").write_text(json.dumps(sweep))
    environment = os.environ | {"PYTHONPATH": str(folder)}
    return lambda *words: subprocess.check_output([sys.executable, *words], cwd=folder, env=environment, text=True)


def test_a_sweep_runs_with_all_three(python):
    python("-m", "sweepjob", "run", "sweep.json")
    script = "import json, sweepjob; print(json.dumps(sweepjob.get('sweep', local=True).result().to_dict()))"
    trials = json.loads(python("-c", script))["trials"]

    assert [trial["spec"]["parameters"]["x"] for trial in trials] == [9, 1, 0]
    winner, loser, silent = (trial["status"] for trial in trials)
    assert winner["curve"]["values"] == [8, 9]
    assert (loser["phase"], loser["verdict"]["policy"], loser["verdict"]["threshold"]) == ("Stopped", "floor", 5)
    assert "Write accuracy to $NOTE." in silent["message"]


def test_a_pod_gets_what_the_source_declares(python):
    sidecar, trainer = json.loads(python("-c", POD))

    assert sidecar == {"TRAINER_INK": "blue"}
    assert trainer["NOTE"] == "/sweepjob/metrics/note"
