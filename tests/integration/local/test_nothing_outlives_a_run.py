import json
import os
import pty
import signal
import sys
from pathlib import Path

import pytest

import sweepjob
from tests.support.local_sweeps import cli, is_alive, manifest, phases, run, running, write
from tests.support.waiting import eventually

# A child, and on Linux another in a session of its own, as torchrun's workers are.
SPAWN = "echo $$$$ >> $PROJECT/pids; sleep 600 & echo $! >> $PROJECT/pids; " + (
    "setsid sleep 600 & echo $! >> $PROJECT/pids; " if sys.platform == "linux" else ""
)
HANG_ONCE = f"if [ $X = 2 -a $SWEEP_ATTEMPT = 1 ]; then {SPAWN} touch $PROJECT/ready; wait; fi; report $X"
ONE_AT_A_TIME = {"maxConcurrentTrials": 1}


def survivors():
    return [pid for pid in Path("pids").read_text().split() if is_alive(pid)]


def test_a_trial_ends_with_its_trainer():
    assert phases(run(manifest(SPAWN + "report 1", [1]))) == ["Succeeded"]
    assert survivors() == []


def test_nothing_of_a_trial_outlives_a_keeper_that_is_killed_and_its_neighbour_goes_on():
    moved = "until [ `ps -o sid= -p $!` = $! ]; do sleep 0.01; done; " if sys.platform == "linux" else ""
    script = f"if [ $X = 1 ]; then {SPAWN}{moved} kill -9 $PPID; wait; fi; sleep 1; report $X"

    assert phases(run(manifest(script, [1, 2]))) == ["Failed", "Succeeded"]
    assert survivors() == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_every_process_and_the_next_run_continues(number):
    sweep = manifest(HANG_ONCE, limits=ONE_AT_A_TIME)
    with running(sweep, "--output", "json") as process:
        eventually(Path("ready").exists)
        process.send_signal(number)
        printed = json.loads(process.communicate()[0])

    assert process.returncode == 128 + number
    assert survivors() == []
    assert printed["sweep"]["status"]["reason"] == "Interrupted"
    result = run(sweep)
    assert [(trial.status.attempt, trial.status.failures) for trial in result.trials] == [(1, 0), (2, 0), (1, 0)]
    assert result.best_score == 3


def test_a_shutdown_that_signals_the_trainer_too_does_not_fail_its_trial():
    with running(manifest("kill $(ps -o ppid= -p $PPID); exit 143", [1])) as process:
        process.wait()

    assert phases(sweepjob.get("sweep").result()) == ["Pending"]


def test_sigkill_leaves_no_process_and_loses_no_result():
    sweep = manifest(HANG_ONCE, limits=ONE_AT_A_TIME)
    with running(sweep) as process:
        eventually(Path("ready").exists)
        process.kill()

    eventually(lambda: not survivors())
    seen = sweepjob.get("sweep").result()
    assert (seen.sweep.status.reason, phases(seen)) == ("Interrupted", ["Succeeded", "Pending"])
    assert phases(run(sweep)) == ["Succeeded"] * 3


def test_closing_the_terminal_ends_every_process():
    terminal, device = pty.openpty()
    name = os.ttyname(device)
    # Opening a terminal makes it the controlling one of a new session.
    options = {"start_new_session": True, "preexec_fn": lambda: os.open(name, os.O_RDWR)}
    with running(manifest(HANG_ONCE, [2]), stdout=device, stderr=device, **options) as process:
        os.close(device)
        eventually(Path("ready").exists)
        os.close(terminal)
        process.wait()

    assert survivors() == []
    assert sweepjob.get("sweep").status().reason == "Interrupted"


def test_a_second_ctrl_c_does_not_wait_for_a_stubborn_trainer():
    script = "cd $PROJECT; trap 'touch asked' TERM; echo $$$$ >> pids; touch ready; while :; do sleep 0.05; done"
    with running(manifest(script, [1], pod={"terminationGracePeriodSeconds": 3600})) as process:
        for sign in ("ready", "asked"):
            eventually(Path(sign).exists)
            process.send_signal(signal.SIGINT)
        process.wait()

    assert survivors() == []


def test_a_script_under_a_shell_has_time_for_its_checkpoint():
    Path("train.sh").write_text(
        'trap \'sleep 0.3; echo {\\"accuracy\\": 2} >> "$SWEEP_METRICS_FILE"; touch checkpoint; exit\' TERM\n'
        "touch $PROJECT/ready; while :; do sleep 0.05; done\n"
    )
    sweep = manifest("report 1; if [ -e checkpoint ]; then exit; fi; sh train.sh; :", [1], trial={"resumes": True})
    with running(sweep) as process:
        eventually(Path("ready").exists)
        process.terminate()
        process.wait()

    assert run(sweep).trials[0].status.curve.values == [1, 2, 1]


def test_a_second_run_of_the_same_sweep_is_refused():
    sweep = manifest(HANG_ONCE, [2])
    with running(sweep):
        eventually(Path("ready").exists)
        refused = cli("run", write(sweep), "--restart")

        assert (refused.exit_code, "already running" in refused.stderr) == (1, True)
        assert survivors()
