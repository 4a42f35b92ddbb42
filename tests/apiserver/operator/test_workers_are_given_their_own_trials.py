from sweepjob.metrics.batch import Batch
from sweepjob.metrics.report import Report
from sweepjob.worker.protocol import WORK_PATH, Account
from tests.support.operator import StandIn, batch
from tests.support.sweeps import Watched, grid
from tests.support.waiting import eventually
from tests.support.workers import StandInWorker

TWO = {"count": 2, "trialsEach": 1}


def two_workers(kube, operator, values=(1, 2)):
    sweep = Watched(kube, grid(values, workers=TWO))
    workers = [StandInWorker(sweep, operator, number) for number in range(2)]
    for worker in workers:
        worker.talk_until(lambda worker=worker: worker.held)
    return sweep, *workers


def test_a_worker_can_take_and_report_only_its_own_trials(kube, operator):
    sweep, first, second = two_workers(kube, operator)
    (own,), (theirs,) = first.held, second.held
    first.held[theirs] = Account(Batch(0, [Report({"accuracy": 99})]), 0)
    first.set(own, [0.1])

    stale = first.update()
    assert list(first.post().json()[0]) == [own]
    assert first.post(stale).status_code == 409
    assert operator.post(first.pod.token, batch(0, [99])).status_code == 404
    bystander = StandIn(Watched(kube, grid(name="other")), operator).start()
    bystander.report(1)
    assert operator.post(bystander.token, first.update().encode(), WORK_PATH).status_code == 404

    second.set(theirs, [0.2], code=0)
    second.talk_until(lambda: True)
    assert sweep.await_trial(1, phase="Succeeded")["curve"]["values"] == [0.2]
    eventually(lambda: [job["metadata"]["labels"]["sweepjob.dev/worker"] for job in sweep.owned("Job")] == ["0"])


def test_after_a_restart_nothing_is_handed_out_that_a_silent_worker_may_hold(kube, operator):
    sweep, first, second = two_workers(kube, operator, [1, 2, 3])
    (finished,), (hidden,) = first.held, second.held
    first.set(finished, [0.1], code=0)
    operator.stop()
    operator.start()
    operator.await_leadership()

    first.talk_until(lambda: first.held and finished not in first.held)
    assert list(first.held) == [f"{sweep.trial_name(2)}-1"]
    assert sweep.trial(0)["phase"] == "Succeeded"

    second.set(hidden, [0.2], code=0)
    second.talk_until(lambda: True)
    sweep.await_trial(1, phase="Succeeded", attempt=1)


def test_cancelling_does_not_wait_for_a_worker_that_cannot_be_reached(kube, operator):
    sweep = Watched(kube, grid(workers={"count": 1}))
    StandInWorker(sweep, operator).talk_until(lambda: sweep.trial()["phase"] == "Running")
    sweep.edit(cancel=True)

    sweep.await_end("Cancelled")
    assert sweep.owned("Job") == []


def test_a_lost_node_costs_its_trial_nothing_and_a_worker_that_cannot_begin_fails_one(kube, operator):
    sweep = Watched(kube, grid(workers={"count": 1}))
    worker = StandInWorker(sweep, operator)
    worker.talk_until(lambda: sweep.trial()["phase"] == "Running")

    disruption = {"type": "DisruptionTarget", "status": "True", "reason": "TerminationByKubelet"}
    worker.pod.exit(137, conditions=[disruption])
    sweep.await_trial(phase="Pending", attempt=2, failures=0)
    eventually(lambda: not kube.exists("Pod", worker.pod.name))
    StandInWorker(sweep, operator).pod.exit(1)

    assert "Its worker exited with code 1" in sweep.await_end("Failed")["message"]
