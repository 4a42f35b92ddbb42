import copy
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import sweepjob
from tests.support.local_sweeps import cli, manifest, phases, write

# The second trial hangs after step 2 in its first attempt, and goes on from that step in its next.
SCRIPT = """
case "$*" in *--augment=true*) BONUS=100;; *--augment=false*) BONUS=0;; *) exit 1;; esac
for STEP in $(seq $SWEEP_ATTEMPT 4); do
  echo "{\\"accuracy\\": $((BONUS + 10 * X + STEP)), \\"step\\": $STEP}" >> "$SWEEP_METRICS_FILE"
  if [ $X$STEP$SWEEP_ATTEMPT = 321 ]; then sleep 600; fi
done
"""
FIRST = [{"x": 1, "augment": False}, {"x": 3, "augment": True}, {"x": 2, "augment": True}]
# A new sweep would have to name the boolean's `style`.
MANIFEST = manifest(
    SCRIPT,
    container={"args": ["train"]},
    searchSpace={"x": {"type": "choice", "values": [1, 2, 3]}, "augment": {"type": "choice", "values": [True, False]}},
    sampling={"algorithm": "grid", "initialParameters": FIRST},
    limits={"maxConcurrentTrials": 1, "maxTotalTrials": 3},
    trial={"arguments": "flags", "resumes": True},
)


@pytest.fixture(autouse=True)
def _stored():
    """The dump is what 08eb4cb had stored of `MANIFEST` when it was killed during the second trial."""
    Path(".sweepjob/sweep").mkdir(parents=True)
    with closing(sqlite3.connect(".sweepjob/sweep/sweep.db")) as database:
        database.executescript(Path(__file__).with_name("format-1-killed.sql").read_text())


def curves(result):
    return [trial.status.curve.values for trial in result.trials]


def test_it_opens_whole():
    result = sweepjob.get("sweep").result()

    assert curves(result) == [[11, 12, 13, 14], [131, 132]]
    assert [trial.spec.parameters for trial in result.trials] == FIRST[:2]


@pytest.mark.parametrize("interface", ["command", "python"])
def test_it_loses_no_report_and_counts_none_twice(interface):
    if interface == "command":
        outcome = cli("run", write(MANIFEST))
        assert outcome.exit_code == 0, outcome.output
    else:
        sweepjob.Sweep.load(write(MANIFEST)).run(quiet=True)

    result = sweepjob.get("sweep").result()
    assert phases(result) == ["Succeeded"] * 3
    assert curves(result) == [[11, 12, 13, 14], [131, 132, 133, 134], [121, 122, 123, 124]]
    assert (result.best_parameters, result.best_score) == (FIRST[1], 134)


def test_its_trials_can_be_retried_and_one_that_resumes_says_so():
    assert cli("retry", "sweep", 0).exit_code == 0

    result = sweepjob.get("sweep").result()
    assert (curves(result)[0], result.trials[0].status.attempt) == ([12, 13, 14], 2)
    assert "from other code, whose checkpoint it resumed" in result.trials[1].status.warnings[0]


def test_its_space_can_be_edited_once_its_boolean_has_a_style():
    wider = copy.deepcopy(MANIFEST)
    wider["spec"]["searchSpace"]["x"]["values"].append(4)
    assert "spec.searchSpace.augment" in cli("run", write(wider)).output

    wider["spec"]["searchSpace"]["augment"]["style"] = "value"
    assert cli("run", write(wider)).exit_code == 0
    assert "2 ran" in cli("wait", "sweep").output
    assert sweepjob.get("sweep").status().code_versions[0].name == "unknown"
