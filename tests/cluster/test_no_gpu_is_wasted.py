from tests.cluster.test_metric_sources import CALLS_MLFLOW
from tests.support.sweeps import Watched, grid


def test_a_silent_trainer_fails_and_one_that_only_prints_does_not(kube):
    script = """
        for _ in range(20):
            if x == 2:
                print("still loading", flush=True)
            time.sleep(1 if x == 2 else 300)
        log(accuracy=x)
    """
    sweep = Watched(kube, grid((1, 2), script, limits={"silenceTimeout": "10s", "maxConcurrentTrials": 2}))
    assert sweep.await_end()["bestTrial"]["score"] == 2
    sweep.await_trial(0, phase="Failed", reason="SilenceTimeout")
    assert sweep.owned("Pod") == []


def test_a_misspelt_metric_is_found_in_the_log_of_a_running_trial(kube):
    script = """
        for epoch in range(300):
            print(f"epoch={epoch} Accuracy=0.5", flush=True)
            time.sleep(1)
    """
    sweep = Watched(kube, grid(script=script, metrics={"source": "stdout"}))
    status = sweep.await_end("Failed")
    assert status["reason"] == "MetricNotReported"
    assert "primaryMetric: 'Accuracy'" in status["message"]


def test_a_parameter_that_the_script_ignores_ends_the_sweep(kube):
    script = f"""{CALLS_MLFLOW}
call("mlflow/runs/log-parameter", json.dumps(dict(run_id=run["run_id"], key="x", value="7")))
time.sleep(300)
"""
    sweep = Watched(kube, grid((1, 2), script, metrics={"source": "mlflow"}, limits={"maxConcurrentTrials": 2}))
    status = sweep.await_end("Failed")
    assert status["reason"] == "ParameterIgnored"
    assert "all logged x=7" in status["message"]


def test_a_failure_quotes_the_exception_however_much_follows_it(kube):
    script = """
        import atexit
        atexit.register(print, "syncing the run's files\\n" * 300)
        raise ValueError("bad width")
    """
    sweep = Watched(kube, grid(script=script))
    assert sweep.await_trial(phase="Failed")["message"].endswith("ValueError: bad width")
