import pytest

from tests.support.sweeps import RUNS_OUT_OF_MEMORY, Watched, container, evict, grid
from tests.support.volumes import claim  # noqa: F401
from tests.support.waiting import eventually

TRAPS_SIGTERM = """
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    log(accuracy=0.1 * attempt)
    if attempt == 1:
        time.sleep(300)
"""
NO_CHARGE = {"maxFailedTrials": 0}


@pytest.mark.parametrize("how", ["evict", "delete pod", "delete Job", "orphan"])
def test_a_disrupted_trial_runs_again_at_no_charge_though_it_exits_0(kube, how):
    sweep = Watched(kube, grid(script=TRAPS_SIGTERM, limits=NO_CHARGE))
    sweep.await_trial(intervals=1)
    if how == "evict":
        evict(kube, sweep.await_pod())
    elif how == "delete pod":
        kube.delete("Pod", sweep.await_pod())
    else:
        kube.delete("Job", f"{sweep.trial_name()}-1", propagationPolicy="Orphan" if how == "orphan" else "Background")
    sweep.await_end()
    trial = sweep.await_trial(phase="Succeeded", attempt=2, failures=0)
    assert trial["curve"]["values"] == [0.2]
    assert sweep.owned("Pod") == []


def test_a_resuming_trial_continues_its_curve_with_what_it_reported_while_being_evicted(kube, claim):
    script = """
        def checkpoint(*_):
            time.sleep(1)
            log(accuracy=2, step=2)
            sys.exit(0)
        signal.signal(signal.SIGTERM, checkpoint)
        log(accuracy=1, step=1)
        if attempt == 1:
            time.sleep(300)
        log(accuracy=3, step=3)
    """
    sweep = Watched(kube, grid(script=script, trial={"resumes": True, "outputs": {"claimName": claim}}))
    sweep.await_trial(intervals=1)
    evict(kube, sweep.await_pod())
    sweep.await_end()
    assert sweep.trial()["curve"]["values"] == [1, 2, 3]


def test_a_job_that_a_queue_suspends_is_left_for_the_queue_to_resume(kube):
    script = TRAPS_SIGTERM.replace("0.1 * attempt", "time.time()")
    queue = {"jobMetadata": {"labels": {"kueue.x-k8s.io/queue-name": "gpus"}}}
    sweep = Watched(kube, grid(script=script, limits=NO_CHARGE, trial=queue))
    first = sweep.await_trial(intervals=1)["score"]
    (job,) = sweep.owned("Job")
    assert job["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] == "gpus"

    kube.patch("Job", job["metadata"]["name"], {"spec": {"suspend": True}})
    sweep.await_trial(phase="Pending", reason="Queued")
    assert [each["metadata"]["uid"] for each in sweep.owned("Job")] == [job["metadata"]["uid"]]
    kube.patch("Job", job["metadata"]["name"], {"spec": {"suspend": False}})
    eventually(lambda: sweep.trial()["score"] > first)
    sweep.await_trial(phase="Running", intervals=1, failures=0)


def test_a_crash_shows_its_exit_code_and_log_and_is_retried(kube):
    script = """
        log(accuracy=attempt)
        print("loading the data")
        print(f"CUDA error in attempt {attempt}")
        sys.exit(3)
    """
    sweep = Watched(kube, grid([1, 2], script, trial={"retries": 1}, limits=NO_CHARGE | {"maxConcurrentTrials": 1}))
    status = sweep.await_end("Failed")
    trial = sweep.await_trial(phase="Failed", exitCode=3, attempt=2, score=2)
    assert trial["logTail"] == "loading the data\nCUDA error in attempt 2\n"
    assert (status["reason"], status["trials"]["total"]) == ("TooManyFailedTrials", 1)
    assert "CUDA error" in sweep.condition("Failed")["message"]


def test_an_oom_kill_is_named(kube):
    script = "log(accuracy=0.5)" + RUNS_OUT_OF_MEMORY
    sweep = Watched(kube, grid(script=script, trainer={"resources": {"limits": {"memory": "64Mi"}}}))
    sweep.await_trial(phase="Failed", reason="OOMKilled", exitCode=137, score=0.5)


def test_a_command_that_does_not_exist_ends_the_sweep_early(kube):
    manifest = grid(range(30), trainer={"command": ["trian"]}, limits={"maxConcurrentTrials": 5})
    sweep = Watched(kube, manifest)
    status = sweep.await_end("Failed")
    assert status["trials"]["total"] <= 10
    assert "trian" in status["message"]


def test_a_failing_init_container_is_named(kube):
    init = container("download", "raise SystemExit('no such bucket')")
    sweep = Watched(kube, grid(pod={"initContainers": [init]}))
    assert "no such bucket" in sweep.await_trial(phase="Failed", reason="InitContainerFailed")["logTail"]


def test_a_misspelt_metric_is_named(kube):
    sweep = Watched(kube, grid(script="log(Accuracy=x)"))
    assert "Accuracy" in sweep.await_trial(phase="Failed", reason="MetricNotReported")["message"]


def test_a_container_that_never_exits_does_not_keep_the_trial_alive(kube):
    proxy = container("proxy", "import time; time.sleep(600)")
    sweep = Watched(kube, grid(script="log(accuracy=1); time.sleep(1); log(accuracy=2)", pod={"containers": [proxy]}))
    sweep.await_end()
    assert "warnings" not in sweep.await_trial(phase="Succeeded", score=2)
    assert sweep.owned("Pod") == []


def test_a_trainer_that_ends_before_the_sidecar_is_up_is_recorded(kube):
    instant = {"command": ["sh", "-c", 'echo "{\\"accuracy\\": 0.5}" >> "$SWEEP_METRICS_FILE"']}
    sweep = Watched(kube, grid(trainer=instant))
    sweep.await_end()
    assert "warnings" not in sweep.await_trial(phase="Succeeded", score=0.5)


@pytest.mark.parametrize(
    ("spec", "phase", "trial_phase"),
    [
        ({"cancel": True}, "Cancelled", "Cancelled"),
        ({"limits": {"timeout": "1s"}}, "Succeeded", "Cancelled"),
        ({"limits": {"trialTimeout": "1s"}}, "Succeeded", "Stopped"),
    ],
)
def test_a_trainer_that_ignores_sigterm_is_gone_when_the_sweep_has_ended(kube, spec, phase, trial_phase):
    script = "signal.signal(signal.SIGTERM, signal.SIG_IGN); print('stubborn'); log(accuracy=x); time.sleep(600)"
    sweep = Watched(kube, grid(script=script, pod={"terminationGracePeriodSeconds": 3}))
    sweep.await_trial(intervals=1)
    sweep.edit(**spec)
    sweep.await_end(phase)
    assert sweep.owned("Pod") == []
    sweep.await_trial(phase=trial_phase, score=1, logTail="stubborn\n")
