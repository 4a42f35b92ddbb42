import json
import sys
from pathlib import Path

import pytest

from sweepjob.process.order import expand
from tests.support.local_sweeps import manifest, phases, run


def test_a_grid_runs_to_its_end_and_names_the_best():
    result = run(manifest())

    assert result.sweep.status.phase == "Succeeded"
    assert [trial.status.score for trial in result.trials] == [1, 2, 3]
    assert result.best_parameters == {"x": 3}


def test_trials_have_their_own_output_folder_whatever_the_project_is_called(tmp_path):
    project = tmp_path / "it's a $(project)"
    project.mkdir()

    (project / "data").write_text("read")

    result = run(manifest('cp data "$SWEEP_OUTPUT_DIR/seen"; report $X'), project)

    assert Path(result.sweep.status.best_trial.outputs, "seen").read_text() == "read"
    assert len({trial.status.outputs for trial in result.trials}) == 3


def test_arguments_and_variables_are_expanded_as_on_a_cluster(monkeypatch):
    monkeypatch.setenv("INHERITED", "host")
    Path("train.py").write_text(
        "import json, os, sys\n"
        "json.dump([sys.argv[1:], os.environ['B'], os.environ['INHERITED']], open('seen', 'w'))\n"
        "open(sys.argv[1], 'a').write('{\"accuracy\": 1}')\n"
    )
    container = {
        "command": [sys.executable, "train.py", "$(SWEEP_METRICS_FILE)"],
        "args": ["$(B)", "$$(A)", "$(INHERITED)"],
        "env": [{"name": "A", "value": "a"}, {"name": "B", "value": "$(A)$(C)"}, {"name": "C", "value": "c"}],
    }

    result = run(manifest(values=["$(A) $$ `id`"], container=container))

    arguments, variable, inherited = json.loads(Path(result.trials[0].status.outputs, "seen").read_text())
    assert arguments[1:] == ["a$(C)", "$(A)", "$(INHERITED)", "--x=$(A) $$ `id`"]
    assert (variable, inherited, phases(result)) == ("a$(C)", "host", ["Succeeded"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [("$(A)-$(A)", "1-1"), ("$$$(A)", "$1"), ("$$$$(A)", "$$(A)"), ("$(A", "$(A"), ("$A$", "$A$"), ("$()", "$()"),
     ("$(REF)", "$(A)"), ("$(x$(A))", "$(x$(A))")],
)  # fmt: skip
def test_expansion_follows_the_kubelet(text, expected):
    assert expand(text, {"A": "1", "REF": "$(A)"}) == expected


def test_a_loser_is_stopped_while_it_runs():
    script = "report $X; if [ $X = 1 ]; then exec sleep 600; fi; report $X"

    result = run(manifest(script, [9, 1], earlyTermination={"type": "bandit", "slackFactor": 0.1}))

    assert phases(result) == ["Succeeded", "Stopped"]
    assert result.trials[1].status.verdict.policy == "bandit"


def test_a_trial_that_runs_too_long_is_stopped_even_if_it_ignores_sigterm():
    sweep = manifest(
        "trap '' TERM; sleep 600", [1], limits={"trialTimeout": "0.3s"}, pod={"terminationGracePeriodSeconds": 0}
    )

    assert run(sweep).trials[0].status.reason == "TrialTimeout"


def test_a_failed_attempt_is_retried_in_the_same_output_folder():
    script = 'cd "$SWEEP_OUTPUT_DIR"; if [ -e tried ]; then report $SWEEP_ATTEMPT; else touch tried; exit 1; fi'

    [trial] = run(manifest(script, [1], trial={"retries": 1})).trials

    assert (trial.status.phase, trial.status.failures, trial.status.score) == ("Succeeded", 1, 2)


@pytest.mark.parametrize(
    ("script", "code", "said"),
    [("echo first; echo out of memory > /dev/stderr; exit 7", 7, "out of memory"), ("kill -9 $$$$", 137, "SIGKILL"),
     ("kill -9 0", 137, "SIGKILL")],
)  # fmt: skip
def test_a_crash_is_recorded_with_its_cause(script, code, said):
    [trial] = run(manifest(script, [1])).trials

    assert (trial.status.phase, trial.status.exit_code) == ("Failed", code)
    assert said in trial.status.message


def test_a_trainer_that_cannot_be_started_fails_its_trial():
    [trial] = run(manifest(values=[1], container={"args": ["x" * 2**21]})).trials

    assert (trial.status.phase, "Argument list too long" in trial.status.message) == ("Failed", True)


def test_the_stdout_source_reads_the_whole_log():
    script = "seq -f 'accuracy=%g' 30000; printf 'accuracy: 1e6' >&2"

    [trial] = run(manifest(script, [1], metrics={"source": "stdout"})).trials

    assert (trial.status.intervals, trial.status.score) == (30001, 1e6)


def test_a_refused_report_becomes_a_warning():
    [trial] = run(manifest('echo oops >> "$SWEEP_METRICS_FILE"; report 1', [1])).trials

    assert "oops" in trial.status.warnings[0]


def test_a_warm_start_resumes_a_parents_trial_from_its_folder():
    parent = run(manifest('echo $X > "$SWEEP_OUTPUT_DIR/checkpoint"; report $X', name="parent"))
    warm_start = {"parents": ["parent"], "resumeTrials": [parent.best_trial.metadata.name]}
    script = 'report $(( $(cat "$SWEEP_RESUME_FROM/checkpoint") + 10 ))'

    child = run(manifest(script, name="child", warmStart=warm_start, sampling={"algorithm": "grid"}))

    assert [trial.status.curve.values for trial in child.trials] == [[3, 13]]
