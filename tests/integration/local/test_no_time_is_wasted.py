from tests.support.local_sweeps import cli, manifest, run, write


def test_a_silent_trainer_is_retried_and_what_it_says_as_it_ends_is_not_the_next_attempts():
    script = "if [ $SWEEP_ATTEMPT = 1 ]; then trap 'report 9; exit 0' TERM; sleep 300 & wait; fi; report 0.5"
    result = run(manifest(script, [1], limits={"silenceTimeout": "2s"}, trial={"retries": 1}))
    status = result.trials[0].status
    assert (status.phase, status.attempt, status.curve.values) == ("Succeeded", 2, [0.5])


def test_a_trainer_that_prints_is_not_silent():
    script = "for i in $(seq 40); do echo loading; sleep 0.1; done; report 0.5"
    assert run(manifest(script, [1], limits={"silenceTimeout": "3s"})).best_score == 0.5


def test_a_misspelt_metric_is_found_in_the_log_of_a_running_trial():
    script = "while :; do echo Accuracy=0.5; sleep 0.1; done"
    status = run(manifest(script, metrics={"source": "stdout"})).sweep.status
    assert (status.phase, status.reason, status.trials.total) == ("Failed", "MetricNotReported", 2)


def test_a_winner_that_diverged_says_so():
    script = "for value in 0.5 0.9 NaN NaN NaN; do report $value; done; sleep 300"
    ran = cli("run", write(manifest(script, [1], earlyTermination={"type": "median"})))
    assert "It diverged after interval 2" in ran.output
    assert "reason: Diverged" in cli("best", "sweep").output
    assert "Diverged" in cli("trials", "sweep").output


def test_steps_that_restart_are_pointed_out_wherever_the_winner_is_named():
    script = """for step in 0 1 0 1; do echo "{\\"accuracy\\": 1, \\"step\\": $step}" >> "$SWEEP_METRICS_FILE"; done"""
    assert "scoreBy: folds" in cli("run", write(manifest(script, [1]))).output
    assert "scoreBy: folds" in cli("best", "sweep").output
