import re

import pytest

from sweepjob.api.trial import SweepTrial
from tests.support.manifests import sweep, trial
from tests.support.waiting import eventually


def table(kube, *arguments):
    header, *rows = (re.split(r"\s{2,}", line) for line in kube.kubectl("get", *arguments).stdout.splitlines())
    return [dict(zip(header, row, strict=True)) for row in rows]


@pytest.mark.parametrize("manifest", [sweep(), trial()], ids=["sweep", "trial"])
def test_a_new_object_is_pending_whatever_its_author_says(kube, manifest):
    kube.create(manifest | {"status": {"phase": "Succeeded"}})

    assert kube.get(manifest["kind"], manifest["metadata"]["name"])["status"] == {"phase": "Pending"}


def test_a_sweeps_row_shows_progress_and_the_best_trial(kube):
    kube.create(sweep())
    best = {"name": "sweep-3", "phase": "Succeeded", "score": 0.97, "interval": 9, "parameters": {"rate": 0.5}}
    counts = {"running": 1, "stopped": 2, "failed": 0}
    status = {"phase": "Running", "reason": "NoGPU", "progress": "3/4", "trials": counts, "bestTrial": best}
    kube.patch("SweepJob", "sweep", {"status": status}, "status")

    (row,) = table(kube, "sweeps")

    assert list(row.values())[:-1] == ["sweep", "Running", "3/4", "1", "2", "0", "0.97", "sweep-3", "NoGPU"]
    assert list(row)[-4:] == ["BEST SCORE", "BEST TRIAL", "REASON", "AGE"]


def test_trials_can_be_selected_by_phase_and_show_their_parameters(kube):
    kube.create(trial("waiting"))
    kube.create(trial("loser"))
    status = {"phase": "Stopped", "score": 0.5, "intervals": 3, "reason": "Bandit", "summary": "rate=0.5"}
    kube.patch("SweepTrial", "loser", {"status": status}, "status")

    (row,) = table(kube, "strials", "--field-selector=status.phase=Stopped")

    assert list(row.values())[:-1] == ["loser", "Stopped", "0.5", "3", "Bandit", "rate=0.5"]


def test_the_category_lists_both_kinds(kube):
    kube.create(sweep())
    kube.create(trial())

    names = kube.kubectl("get", "sweeping", "--output=name").stdout.split()

    assert sorted(names) == ["sweepjob.sweepjob.dev/sweep", "sweeptrial.sweepjob.dev/trial"]


def test_a_curve_with_gaps_survives_later_updates(kube):
    kube.create(trial())
    status = {
        "curve": {"values": [0.5, None], "checkpoints": [[201, None, 0.5, 0.5]]},
        "metrics": [{"name": "loss", "count": 2, "values": [None, 1.0]}],
    }
    record = SweepTrial.model_validate(trial() | {"status": status}).status
    kube.patch("SweepTrial", "trial", {"status": record.to_dict()}, "status", fieldValidation="Strict")

    stored = kube.patch("SweepTrial", "trial", {"spec": {"stop": True}})

    assert SweepTrial.model_validate(stored).status == record


def test_kubectl_explains_each_field(admin):
    explained = eventually(lambda: admin.kubectl("explain", "sweepjob.spec.earlyTermination", check=False).stdout)

    assert "`bandit`: Stops a trial that trails the leader" in explained
    assert "If unset, 3. For `asha`." in " ".join(explained.split())
