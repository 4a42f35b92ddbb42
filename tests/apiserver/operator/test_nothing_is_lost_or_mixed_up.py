import json

import pytest

from sweepjob.api import names
from tests.support.operator import StandIn, timestamp
from tests.support.sweeps import Watched, grid
from tests.support.waiting import consistently, eventually

NO_CHARGE = {"maxFailedTrials": 0}


def test_records_deleted_by_hand_come_back(kube, operator):
    sweep = Watched(kube, grid([1, 2]))
    done, running = (StandIn(sweep, operator, index).start() for index in range(2))
    done.finish(0.9)
    running.report(0.1)
    before = sweep.await_trial(0, phase="Succeeded")
    eventually(lambda: not sweep.owned("Pod", 0))
    kube.delete_all("SweepTrial")
    sweep.await_trial(1, phase="Running", score=0.1)
    running.finish(0.2)
    assert sweep.await_end()["bestTrial"]["score"] == 0.9
    assert (sweep.trial(0), sweep.trial(1)["curve"]["values"]) == (before, [0.1, 0.2])


def test_a_job_that_a_ttl_controller_deletes_at_once_keeps_its_result(kube, operator):
    sweep = Watched(kube, grid())
    pod = StandIn(sweep, operator).start()
    kube.patch("Job", f"{sweep.trial_name()}-1", {"spec": {"ttlSecondsAfterFinished": 0}})
    pod.finish(0.5)
    sweep.await_trial(phase="Succeeded", attempt=1, score=0.5)


def test_lowering_the_concurrency_from_5_to_2(kube, operator):
    sweep = Watched(kube, grid(range(7), limits={"maxConcurrentTrials": 5}))
    pods = [StandIn(sweep, operator, index).start() for index in range(3)]
    sweep.await_pod(4)
    sweep.await_trial(2, phase="Running")
    sweep.edit(limits={"maxConcurrentTrials": 2})
    eventually(lambda: len(sweep.owned("Job")) == 3)
    pods[0].finish(0)
    eventually(lambda: len(sweep.owned("Job")) == 2)
    consistently(lambda: len(sweep.owned("Job")) == 2, duration=1)
    pods[1].finish(1)
    pods[2].finish(2)
    for index in range(3, 7):
        StandIn(sweep, operator, index).start().finish(index)
    sweep.await_end()
    assert [trial["status"]["score"] for trial in sweep.trials()] == list(range(7))


def test_a_sweep_made_again_under_its_name_starts_afresh(kube, operator):
    old = Watched(kube, grid())
    old_pod = StandIn(old, operator).start()
    old_pod.report(0.9)
    kube.delete("SweepJob", old.name)
    new = Watched(kube, grid())
    StandIn(new, operator).start().finish(0.1)
    assert new.await_end()["bestTrial"]["score"] == 0.1
    eventually(lambda: [trial["metadata"]["name"] for trial in kube.list("SweepTrial")] == [new.trial_name()])


def test_two_longest_names_that_start_alike_stay_apart(kube, operator):
    sweeps = [Watched(kube, grid(name="a" * 60 + ending)) for ending in ("one", "two")]
    for score, sweep in enumerate(sweeps):
        StandIn(sweep, operator).start().finish(score)
    assert [sweep.await_end()["bestTrial"]["score"] for sweep in sweeps] == [0, 1]


def test_a_node_that_shuts_down_overrules_an_exit_0_seen_earlier(kube, operator):
    sweep = Watched(kube, grid(limits=NO_CHARGE))
    pod = StandIn(sweep, operator).start()
    pod.report(0.5, final=True)
    pod.exit(0, phase="Running")
    consistently(lambda: sweep.trial()["phase"] != "Succeeded", duration=1)
    shutdown = {"type": "DisruptionTarget", "status": "True", "reason": "TerminationByKubelet"}
    pod.exit(0, conditions=[shutdown])
    sweep.await_trial(phase="Pending", reason="TerminationByKubelet", attempt=2, failures=0, score=0.5)


@pytest.mark.parametrize(
    ("reason", "message", "failures"),
    [
        ("UnexpectedAdmissionError", "Pod was rejected: no healthy devices", 0),
        ("Evicted", "Pod was rejected: The node had condition: [DiskPressure].", 0),
        ("Evicted", "Pod ephemeral local storage usage exceeds the total limit of containers 1Gi.", 1),
    ],
)
def test_the_kubelets_verdict_is_charged_only_if_the_trial_is_to_blame(kube, operator, reason, message, failures):
    sweep = Watched(kube, grid(trial={"retries": 1}))
    kube.patch(
        "Pod", sweep.await_pod(), {"status": {"phase": "Failed", "reason": reason, "message": message}}, "status"
    )
    sweep.await_trial(attempt=2, failures=failures)


@pytest.mark.parametrize(("reason", "words"), [("OOMKilled", "raise its memory limit"), ("Error", "137 (SIGKILL)")])
def test_a_kill_is_put_down_to_memory_only_on_the_kubelets_word(kube, operator, reason, words):
    sweep = Watched(kube, grid())
    pod = StandIn(sweep, operator).start()
    pod.report(0.5, final=True)
    ended = {"exitCode": 137, "reason": reason, "startedAt": timestamp(), "finishedAt": timestamp()}
    pod.set_status("Failed", {"terminated": ended})
    trial = sweep.await_trial(phase="Failed")
    assert (trial["reason"], trial["exitCode"], words in trial["message"]) == (reason, 137, True)


def test_a_stopped_trial_holds_its_slot_until_its_trainer_has_exited(kube, operator):
    sweep = Watched(kube, grid([1, 2], limits={"maxConcurrentTrials": 1}))
    pod = StandIn(sweep, operator).bind().start()
    pod.report(0.5)
    kube.patch("SweepTrial", sweep.trial_name(), {"spec": {"stop": True}})
    eventually(lambda: "deletionTimestamp" in kube.get("Pod", pod.name)["metadata"])
    consistently(lambda: len(sweep.trials()) == 1)
    pod.exit(143)
    sweep.await_pod(1)


def test_a_pod_on_an_unreachable_node_gives_up_its_slot(kube, operator):
    sweep = Watched(kube, grid(limits=NO_CHARGE, pod={"terminationGracePeriodSeconds": 1}))
    pod = StandIn(sweep, operator).bind().start()
    pod.report(0.5)
    # No kubelet will confirm its deletion, and this keeps the pod garbage collector from standing in for one.
    kube.patch("Pod", pod.name, {"metadata": {"finalizers": ["sweepjob.test/node"]}}, how="strategic")
    silent = [
        {"type": "ContainersReady", "status": "True"},
        {"type": "Ready", "status": "False", "lastTransitionTime": timestamp(seconds_ago=298)},
    ]
    kube.patch("Pod", pod.name, {"status": {"conditions": silent}}, "status")
    sweep.await_trial(attempt=2, reason="NodeLost", failures=0)
    eventually(lambda: sweep.await_pod() != pod.name)
    StandIn(sweep, operator).start().finish(0.7)
    assert sweep.await_end()["bestTrial"]["score"] == 0.7
    kube.patch("Pod", pod.name, {"metadata": {"finalizers": None}})


def test_a_sweep_whose_records_a_quota_refuses_can_be_cancelled(kube, operator):
    hard = {"count/sweeptrials.sweepjob.dev": "0"}
    kube.create({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "none"}, "spec": {"hard": hard}})
    kube.patch("ResourceQuota", "none", {"status": {"hard": hard, "used": hard}}, "status")
    sweep = Watched(kube, grid())
    sweep.await_stall("QuotaExceeded", "quota")
    sweep.edit(cancel=True)
    sweep.await_end("Cancelled")
    assert sweep.owned("Job") == []


def test_a_trial_can_be_stopped_by_hand(kube, operator):
    sweep = Watched(kube, grid())
    StandIn(sweep, operator).start().report(0.5)
    kube.patch("SweepTrial", sweep.trial_name(), {"spec": {"stop": True}})
    sweep.await_end()
    sweep.await_trial(phase="Stopped", reason="StoppedByUser", score=0.5)
    assert sweep.owned("Pod") == []


def test_raising_the_limit_continues_a_finished_sweep_which_its_ttl_then_deletes(kube, operator):
    sweep = Watched(kube, grid([1, 2], limits={"maxTotalTrials": 1}))
    StandIn(sweep, operator).start().finish(0.9)
    sweep.await_end()
    sweep.edit(limits={"maxTotalTrials": 2}, ttlAfterFinished="1h")
    StandIn(sweep, operator, 1).start().finish(0.1)
    assert (sweep.await_end()["progress"], sweep.status()["bestTrial"]["score"]) == ("2/2", 0.9)
    sweep.edit(ttlAfterFinished="1s")
    eventually(lambda: not kube.list("SweepJob") and not sweep.trials())


def test_a_warm_start_runs_only_what_its_parent_did_not(kube, operator):
    sampling = {"algorithm": "grid"}
    parent = Watched(kube, grid([1, 2], name="parent", sampling=sampling, limits={"maxTotalTrials": 1}))
    StandIn(parent, operator).start().finish(0.9)
    parent.await_end()
    child = Watched(kube, grid([1, 2], name="child", sampling=sampling, warmStart={"parents": ["parent"]}))
    StandIn(child, operator).start().finish(0.1)
    assert (child.await_end()["parents"], child.status()["bestTrial"]["score"]) == (["parent"], 0.1)
    assert sorted(trial["spec"]["parameters"]["x"] for trial in parent.trials() + child.trials()) == [1, 2]


def test_admins_get_metrics_events_and_json_logs(kube, operator):
    gpus = {"resources": {"limits": {"nvidia.com/gpu": 2}}}
    sweep = Watched(kube, grid([1, 2], trainer=gpus, earlyTermination={"type": "median"}))
    winner, loser = (StandIn(sweep, operator, index).start() for index in range(2))
    winner.report(0.9)
    sweep.await_trial(1, phase="Running")
    loser.report(0.1)
    winner.finish(0.9, 0.9)
    sweep.await_end()

    here = {"namespace": kube.namespace}
    seconds = [trial["status"]["runningSeconds"] for trial in sweep.trials()]
    assert operator.metric("sweepjob_trials_total", outcome="Stopped", **here) == 1
    assert operator.metric("sweepjob_gpu_seconds_used_total", **here) == pytest.approx(2 * sum(seconds))
    # Two GPUs for two intervals, each at most a third of the winner's time.
    assert 0 < operator.metric("sweepjob_gpu_seconds_saved_total", **here) <= 2 * 2 * seconds[0] / 3 + 1e-6
    assert operator.metric("sweepjob_decision_seconds_count") == 1
    assert operator.metric("sweepjob_reconcile_seconds_count") > 0

    def reasons():
        return {event["reason"] for event in kube.list("Event", fieldSelector=f"involvedObject.uid={sweep.uid}")}

    eventually(lambda: reasons() == {"Running", "FilesNotKept", "TrialStopped", "SearchSpaceExhausted"})
    lines = [json.loads(line) for line in operator.log_path.read_text().splitlines()]
    assert any((line.get("namespace"), line.get("reason")) == (kube.namespace, "TrialStopped") for line in lines)
    assert all(trial["metadata"]["labels"][names.SWEEP_LABEL] == "sweep" for trial in sweep.trials())
